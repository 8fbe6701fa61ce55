"""One model beside the model that it is to improve on, and what a report's answer is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from platform.fronts.disparities import Disparities
from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import ALPHA, Estimate, difference
from platform.fronts.privacy import Sharing
from trainables.base.arrays import Array
from trainables.metrics.names import is_metric, metric, sign
from trainables.scoring.rule import Rule

Key = TypeVar("Key")

GROUP_HARMS = ("sensitivity", "specificity", "auroc", "rmse")  # of a group's own figures, those that can harm it
OTHER_HARMS = ("accuracy", "tpr_gap", "fpr_gap", "eo_joint", "eo_ks", "dp", "sakl", "snd", "cpd", "eddi_cont")


@dataclass(frozen=True)
class Change:
    """A figure of the reference model, the same of the other model, and their paired difference."""

    before: float
    after: float
    difference: Estimate
    chosen_among: int = 1  # methods, if the rows that measure the change also helped to choose the method
    real_on_these_rows: bool = False  # by the bootstrap of a study's people, whatever its folds say

    @property
    def real(self) -> bool:
        """Whether the change is beyond noise, taken alone."""
        return self.difference.p * self.chosen_among < ALPHA


def changes(before: Mapping[Key, Array], after: Mapping[Key, Array]) -> dict[Key, Change]:
    """Of every figure that both models have, from their samples on the same bootstrap."""
    return {
        key: Change(float(before[key][:, 0].mean()), float(samples[:, 0].mean()), difference(samples, before[key]))
        for key, samples in after.items()
        if key in before
    }


@dataclass(frozen=True)
class Harm:
    """A figure that got worse: a gap, the accuracy, or one group's own rate."""

    figure: str | GroupFigure
    change: Change
    certain: bool  # beyond noise even when the number of such figures is allowed for


@dataclass(frozen=True)
class Comparison:
    """Every change from the reference model to another, on the same test rows and seeds."""

    overall: dict[str, Change]
    groups: dict[GroupFigure, Change]

    def harms(self, besides: list[str]) -> list[Harm]:
        """What got worse beyond noise, other than the metrics `besides`: gaps, then groups, the largest first."""
        names = [name for name in self.overall if is_metric(name) and name.partition(".")[0] in OTHER_HARMS]
        by_attribute = {name.partition(".")[0] for name in names if "." in name}
        if "eo_ks" in names:
            names = [name for name in names if metric(name).kind != "dependence"]  # `eo_ks` says the same
        overall = {n: self.overall[n] for n in names if n not in by_attribute and n not in besides}
        groups = {figure: change for figure, change in self.groups.items() if figure.metric in GROUP_HARMS}
        return _worse(overall) + _worse(groups)


def _worse(found: Mapping[str, Change] | Mapping[GroupFigure, Change]) -> list[Harm]:
    harms = []
    for figure, change in found.items():
        name = figure if isinstance(figure, str) else figure.metric
        if change.real and sign(name) * change.difference.value > 0:
            harms.append(Harm(figure, change, certain=change.difference.p / 2 * len(found) < ALPHA))
    return sorted(harms, key=lambda harm: -abs(harm.change.difference.value))


@dataclass(frozen=True)
class Outline:
    """Which two models a headline compares, on which data and by which standards."""

    data_name: str
    objectives: list[str]
    rule: Rule
    classes: list[str]
    reference: str  # the model that the leader is compared with
    is_unconstrained: bool  # whether the reference ignores fairness; if not, it is only the most accurate trial
    leader: str | None  # None if there is no fairer model to set beside the reference
    reads_attribute: bool  # of the leader
    moves_threshold: bool  # whether the leader's threshold is fitted to a bound on the gap
    unlike: list[str]  # the settings, besides the penalty, in which the two differ
    unranked: list[str]  # methods that mixed objectives cannot judge


@dataclass(frozen=True)
class Finding(Outline):
    """What one data set shows. Its figures are test figures, of models that validation chose."""

    figures: dict[str, float]  # of the reference
    disparities: Disparities  # of the reference
    comparison: Comparison | None  # None without a leader
    sharing: Sharing
