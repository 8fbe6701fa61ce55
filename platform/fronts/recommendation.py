"""The one model that a run recommends: the report's answer names it, and `pick` exports it."""

from collections.abc import Sequence

from platform.fronts.fold import FoldFronts, Point
from trainables.base.errors import and_list
from trainables.metrics.names import WORST_GROUP, gaps_among, is_own, metric


def untested_gaps(objectives: Sequence[str]) -> list[str]:
    """Those that the tests for disparities do not cover, such as a graph's and a worst group's."""
    gaps = gaps_among(objectives)
    others = [name for name in gaps if metric(name).kind == "graph" or metric(name).needs == "regression"]
    return [
        name for name in gaps if name in others or is_own(name) or name.startswith((*WORST_GROUP, "calibration_gap"))
    ]


def recommended(fold: FoldFronts) -> tuple[Point, str]:
    """The leading method's knee, or its reference if that has nothing to cure; and the reason, in words.

    Only validation has a say. The fold must have a useful trial.
    """
    reference = fold.leaders_reference
    if not (reference.trial.useless or untested_gaps(fold.objectives) or fold.disparities.real):
        return reference, "which shows no disparity on validation"
    useful = [entry for entry in [*fold.ranking, fold.baseline.entry, *fold.entries] if entry.front]
    entry = min(useful, key=lambda entry: entry.knee.is_randomised)
    reason = f"the knee of {and_list(fold.objectives)}"
    if entry is not useful[0]:
        reason += f", since {useful[0].name} randomises its decisions and is taken only by name"
    return Point(entry, entry.knee), reason
