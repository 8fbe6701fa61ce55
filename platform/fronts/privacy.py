"""Counts that may be shared: none under `min_group` is shown, and none can be had by subtraction."""

from collections.abc import Iterable
from dataclasses import dataclass

from trainables.base.arrays import Array


@dataclass(frozen=True)
class SharedCount:
    """A count of rows, or only a ceiling for it."""

    most: int
    exact: bool = True

    def __str__(self) -> str:
        return str(self.most) if self.exact else f"<{self.most + 1}"


def shared_counts(counts: Array, min_group: int) -> list[SharedCount]:
    """What may be shown of the groups' `counts` of one label in one split, whose total is taken to be known.

    Each small count becomes a ceiling. The first large one becomes a ceiling too: its sum with the small ones,
    which the total gives away in any case. Subtracting the exact counts from the total then leaves only that sum.
    """
    small = [place for place, count in enumerate(counts) if count < min_group]
    shown = [SharedCount(int(count)) for count in counts]
    if not small:
        return shown
    cover = [place for place, count in enumerate(counts) if count >= min_group][:1]
    together = int(counts[small + cover].sum())
    if not cover or together < 2 * min_group:  # the ceilings would then leave too few possibilities
        return [SharedCount(max(int(counts.sum()), min_group - 1), exact=False) for _ in counts]
    for place in small:
        shown[place] = SharedCount(min_group - 1, exact=False)
    for place in cover:
        shown[place] = SharedCount(together, exact=False)
    return shown


def shared_sum(counts: Iterable[SharedCount]) -> SharedCount:
    """The sum of counts, which tells no more than they do."""
    counts = list(counts)
    return SharedCount(sum(count.most for count in counts), all(count.exact for count in counts))
