"""How good the predicted distributions of a numeric label are, judged by ten of their quantiles."""

import numpy as np

from trainables.base.arrays import Array

LEVELS = (np.arange(10) + 0.5) / 10  # the first and the last are the ends of the 90% interval


def distribution_terms(y: Array, quantiles: Array | None) -> dict[str, Array]:
    """Each row's CRPS, whether its 90% interval holds the label, and that interval's width; NaN without quantiles.

    `quantiles` is [rows, levels]. CRPS is twice the integral of the pinball loss over levels, by the midpoint rule.
    """
    if quantiles is None:
        return dict.fromkeys(("crps", "coverage", "interval_width"), np.full(len(y), np.nan))
    error = y[:, None] - quantiles
    # A label that many rows share can be the very end of an interval. Averaging seeds must not round it out.
    low, label, high = (values.astype(np.float32) for values in (quantiles[:, 0], y, quantiles[:, -1]))
    return {
        "crps": 2 * (error * (LEVELS - (error < 0))).mean(1),
        "coverage": ((low <= label) & (label <= high)).astype(np.float64),
        "interval_width": quantiles[:, -1] - quantiles[:, 0],
    }
