"""How far back β may average. Past rows lower a density's noise, but their lag can undo the penalty."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.methods.cicfm.settings import CicfmSettings

MOST_ROWS = 64
Count = TypeVar("Count", float, "Tensor")


def remembered_rows(fresh: Count) -> Count:
    """How many past rows a cell may keep, if a batch brings it `fresh` new ones.

    A cell that gets a row or two keeps nearly `MOST_ROWS`. One that gets hundreds needs no past, and keeps a few.
    """
    return MOST_ROWS**2 / (MOST_ROWS + fresh)


def kept_share(settings: "CicfmSettings", held: "Tensor", fresh: "Tensor") -> "Tensor":
    """The share of its `held` rows that each cell keeps when a batch brings it `fresh` ones."""
    allowed = remembered_rows(fresh)
    return settings.density_beta * allowed / held.maximum(allowed)
