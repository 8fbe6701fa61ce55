"""A metric of your own: the net benefit of acting on a model's alerts, as in a decision curve."""

import numpy as np

from trainables.base.arrays import Array

RISK = 0.2  # at which acting on an alert is just worth its harm


def net_benefit(y: Array, score: Array, decision: Array, groups: dict[str, Array], weights: Array) -> float:
    """The cases found per row, less the false alerts at their worth in cases."""
    gain = np.where(y == 1, 1, -RISK / (1 - RISK))
    return float(np.average(decision * gain, weights=weights))


net_benefit.maximise = True  # type: ignore[attr-defined]
