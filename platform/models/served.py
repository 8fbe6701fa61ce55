"""Whom one model serves worse: the groups whose own figures lie behind another group's by more than noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from scipy.special import ndtri

from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import ALPHA, Interval
from platform.fronts.privacy import Sharing
from platform.reporting.table import Number, digits_for
from platform.reporting.words import spoken
from trainables.base.errors import and_list
from trainables.metrics.names import metric

# By the number of classes, up to three: the figures that are compared, and what a worse one means.
FAULTS = {
    0: {"mae": "makes larger errors", "coverage": "gives intervals that miss more often"},
    2: {
        "sensitivity": "misses more of the positives",
        "specificity": "wrongly flags more of the negatives",
        "auroc": "ranks people less well",
    },
    3: {"sensitivity": "gets the classes wrong more often", "auroc": "ranks people less well"},
}
MOST_NAMED = 5  # groups in one sentence
WIDE = 0.1  # a shortfall of this size is mentioned even if it could be chance


@dataclass(frozen=True)
class _Shortfall:
    figure: GroupFigure
    best: GroupFigure  # of the group that is most surely served well
    size: float  # a difference of two rates, or a share of the larger error
    errors: float  # how many standard errors that is


def served_worse(found: Mapping[GroupFigure, Interval], classes: int, sharing: Sharing) -> list[str]:
    """A sentence for each attribute and figure in which some groups fall behind, the widest difference first.

    The chance that any such claim is false is under ALPHA, by Bonferroni's correction for every pair of groups.
    """
    faults, rivals = FAULTS[min(classes, 3)], dict[tuple[str, str], dict[GroupFigure, Interval]]()
    for figure, interval in found.items():
        if figure.metric in faults and not math.isnan(sum(interval)):
            rivals.setdefault((figure.attribute, figure.metric), {})[figure] = interval
    pairs = sum(len(own) * (len(own) - 1) for own in rivals.values())
    if not pairs:
        return []

    def comparison(own: list[_Shortfall]) -> str:
        best, name = own[0].best, own[0].best.metric
        digits = digits_for([found[own[0].figure].value])

        def value(figure: GroupFigure) -> Number:
            return Number(sharing.figure(name, found[figure].value, of_group=True), digits=digits)

        named = [f"{own[0].figure.group} ({spoken(name)} {value(own[0].figure)})"]
        named += [f"{each.figure.group} ({value(each.figure)})" for each in own[1:MOST_NAMED]]
        named += [f"{len(own) - MOST_NAMED} more in the table"] if own[MOST_NAMED:] else []
        return (
            f"{faults[name]} where {best.attribute} is {and_list(named, 'or')} "
            f"than where it is {best.group} ({value(best)})"
        )

    shortfalls = sorted((each for own in rivals.values() for each in _shortfalls(own)), key=lambda each: -each.size)
    real, unsure = dict[GroupFigure, list[_Shortfall]](), list[_Shortfall]()
    for each in shortfalls:
        (real.setdefault(each.best, []) if each.errors > ndtri(1 - ALPHA / pairs) else unsure).append(each)
    sentences = [f"The model {comparison(own)}." for own in real.values()]
    sentences = sentences or ["No group that could be measured is served worse by more than chance could explain."]
    if unsure and (not real or unsure[0].size >= WIDE):
        sentences.append(
            f"On these rows it {'also ' if real else ''}{comparison(unsure[:1])}, but that could be chance."
        )
    return sentences


def _shortfalls(found: Mapping[GroupFigure, Interval]) -> list[_Shortfall]:
    """In one figure of one attribute. A difference's error comes from the two limits that face each other."""
    name = next(iter(found)).metric
    if name == "mae":
        found = {figure: Interval(-value, -high, -low) for figure, (value, low, high) in found.items()}
    best = max(found, key=lambda figure: found[figure].low)
    top, shortfalls = found[best], []
    for figure, own in found.items():
        reach = max(math.hypot(own.high - own.value, top.value - top.low), 1e-12)
        # An interval that covers as often as it says has no fault, though another group's covers more often still.
        needed = min(top.value, metric(name).target or math.inf)
        if (gap := needed - own.value) > 0:
            size = gap / -own.value if name == "mae" else gap
            shortfalls.append(_Shortfall(figure, best, size, ndtri(1 - ALPHA / 2) * gap / reach))
    return shortfalls
