"""Two whole fronts, compared at the same gap. Each fold matches them on validation, and its test rows measure them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from platform.fronts.methods import BOUNDS, Choice, PooledMethod


class Match(NamedTuple):
    """Each method's most accurate point whose `gap` is within `bound`, a share of the unconstrained model's."""

    gap: str
    bound: float
    ours: Choice
    theirs: Choice
    folds: tuple[int, int]  # in which each meets the bound. In any other it takes its fairest point


def matches(method: PooledMethod, rival: PooledMethod, gaps: list[str]) -> Iterator[Match]:
    """At the bounds that both meet in most folds. One is passed over if a point of it also serves at the next."""
    for gap in gaps:
        met = []
        for bound in BOUNDS:
            (ours, in_ours), (theirs, in_theirs) = method.within(bound, [gap]), rival.within(bound, [gap])
            if min(in_ours, in_theirs) > len(ours) / 2:
                met.append(Match(gap, bound, ours, theirs, (in_ours, in_theirs)))
        yield from (own for own, tighter in pairwise(met) if own.ours != tighter.ours and own.theirs != tighter.theirs)
        yield from met[-1:]
