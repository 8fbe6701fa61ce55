"""Stopping a long trial half-way, when a finished one is plainly better in every objective."""

from collections.abc import Mapping
from dataclasses import dataclass

from trainables.metrics.names import as_cost, from_ideal, metric

ACCURACY_MARGIN = 0.02  # for a metric between 0 and 1; for any other, this share of the rival's value
GAP_MARGIN = 0.25  # the rival's gap must be smaller by this share


@dataclass(frozen=True)
class Rival:
    """A finished trial's objectives, on the validation rows of the first seed."""

    name: str
    objectives: dict[str, float]

    def plainly_beats(self, measured: Mapping[str, float]) -> bool:
        """Whether it leads by a margin in every objective. A fairer trial is never beaten, however inaccurate."""
        for name, value in self.objectives.items():
            if metric(name).kind == "accuracy":
                margin = ACCURACY_MARGIN * (1 if metric(name).bounded else abs(value))
            else:
                margin = GAP_MARGIN * from_ideal(name, measured[name])
            if not as_cost(name, measured[name]) - as_cost(name, value) > margin:
                return False
        return True
