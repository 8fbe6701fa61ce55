"""The change from one model to another, with its one interval and its one verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import ALPHA, Estimate, Interval, difference
from trainables.base.arrays import Array
from trainables.metrics.names import as_cost, metric

Key = TypeVar("Key")

GROUP_HARMS = ("sensitivity", "specificity", "auroc", "rmse")  # of a group's own figures, those that can harm it
OTHER_HARMS = (
    "accuracy",
    "tpr_gap",
    "fpr_gap",
    "eo_joint",
    "eo_ks",
    "dp",
    "sakl",
    "snd",
    "cpd",
    "eddi_cont",
    "calibration_gap",
)
FEW_DEGREES = 5  # of freedom. With fewer, the seeds or folds are too few to rule a large change out
SLIGHT = 0.005  # a change that is not worth a doubt. For a metric without bounds, twice this share of its value


@dataclass(frozen=True)
class Change:
    """A metric of one model, the same of another, and their paired difference."""

    metric: str
    before: float
    after: float
    difference: Estimate

    @property
    def interval(self) -> Interval:
        """The difference with its 95% limits, which stay within what the metric's range allows."""
        return self.difference.of_metric(self.metric).interval

    @property
    def real(self) -> bool:
        """Whether the interval excludes zero."""
        return self.difference.p < ALPHA

    @property
    def unsure(self) -> bool:
        """Whether the change is neither slight nor noise of the rows, and only too few seeds or folds leave it open."""
        found, slight = self.difference, SLIGHT * (1 if metric(self.metric).bounded else 2 * abs(self.before))
        return not self.real and found.freedom < FEW_DEGREES and abs(found.value) > max(2 * found.row_error, slight)

    @property
    def is_loss(self) -> bool:
        """Whether it is for the worse, and either real or unsure."""
        return (self.real or self.unsure) and as_cost(self.metric, self.after) > as_cost(self.metric, self.before)

    @property
    def verdict(self) -> str:
        """As the tables and the page word it."""
        direction = "worse" if self.is_loss else "better"
        return direction if self.real else f"may be {direction}" if self.unsure else "not distinguishable"


def changes(before: Mapping[GroupFigure, Array], after: Mapping[GroupFigure, Array]) -> dict[GroupFigure, Change]:
    """Of every group's figure that both models have, from their samples on the same bootstrap."""
    return {
        key: Change(key.metric, float(before[key][:, 0].mean()), float(own[:, 0].mean()), difference(own, before[key]))
        for key, own in after.items()
        if key in before
    }


def other_harms(found: Mapping[str, Change], besides: list[str]) -> dict[str, Change]:
    """Of the changes in all the metrics, those to look through for a harm. A gap is taken for each attribute."""
    names = [name for name in found if name.partition(".")[0] in OTHER_HARMS]
    by_attribute = {name.partition(".")[0] for name in names if "." in name}
    if "eo_ks" in names:
        names = [name for name in names if metric(name).kind != "dependence"]  # `eo_ks` says the same
    return {name: found[name] for name in names if name not in by_attribute and name not in besides}


def losses(found: Mapping[Key, Change], certain: bool) -> dict[Key, Change]:
    """Either the losses that stand when the number of changes is allowed for, or the others."""
    lost = {key: change for key, change in found.items() if change.is_loss}
    return {key: c for key, c in lost.items() if (c.real and c.difference.p / 2 * len(found) < ALPHA) == certain}
