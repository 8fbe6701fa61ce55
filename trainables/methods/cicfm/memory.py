"""How far back β may average. Past rows lower a density's noise, but their lag can undo the penalty."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

MOST_ROWS = 64
Count = TypeVar("Count", float, "Tensor")


def remembered_rows(fresh: Count) -> Count:
    """How many past rows a cell may keep, if a batch brings it `fresh` new ones.

    A cell that gets a row or two keeps nearly `MOST_ROWS`. One that gets hundreds needs no past, and keeps a few.
    """
    return MOST_ROWS**2 / (MOST_ROWS + fresh)
