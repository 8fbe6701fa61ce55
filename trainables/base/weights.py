"""Row weights: how much of the population each row stands for. None stands for equal weights throughout."""

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput

WIDEST_RANGE = 1e6  # the heaviest row counts for this many at most, so that sums of squares fit 32 bits
DRAWS_PER_ROW = 4


def checked_weights(given: Array, used: Array, rows: Array) -> Array | None:
    """The weights in units of the lightest row, so that their scale changes nothing; None if they are all equal.

    Args:
        given: Each row's weight. A row of weight 0 is for the caller to leave out.
        used: A mask of the rows that need one. Any other row gets 1.
        rows: The input's row numbers, for messages.
    """
    for fault, found in {"missing": np.isnan(given), "infinite": np.isinf(given), "negative": given < 0}.items():
        if (found & used).any():
            raise BadInput(f"the weight in row {rows[(found & used).argmax()] + 1} is {fault}")
    counted = used & (given > 0)
    if not counted.any():
        raise BadInput("all the weights are zero")
    unit = max(given[counted].min(), given[counted].max() / WIDEST_RANGE)
    weights = np.where(counted, given / unit, 1).astype(np.float32).astype(np.float64)  # without the unit's rounding
    return None if (weights == 1).all() else weights


def at(weights: Array | None, rows: Array | slice) -> Array | None:
    """The weights of some of the rows."""
    return None if weights is None else weights[rows]


def or_ones(weights: Array | None, rows: int) -> Array:
    """For code that needs a weight for every row."""
    return np.ones(rows) if weights is None else weights


def around_one(weights: Array | None) -> Array | None:
    """With a mean of 1, for a fit whose regularisation goes by the number of rows."""
    return None if weights is None else weights / weights.mean()


def effective_rows(cell: Array, weights: Array | None, size: int = 0) -> Array:
    """For each cell, how many rows of equal weight would give a mean that is as precise (Kish 1965)."""
    if weights is None:
        return np.bincount(cell, minlength=size)
    return np.bincount(cell, weights, size) ** 2 / np.bincount(cell, weights**2, size).clip(1e-300)


def drawn(rows: Array, weights: Array | None, count: int | None = None, start: float = 0.5) -> Array:
    """These rows in their order, each repeated in proportion to its weight, for code that takes no weights.

    The draws are evenly spaced along the summed weights, so they add far less noise than independent ones would.

    Args:
        rows: Positions among `weights`.
        weights: Without any, the rows are returned as they are.
        count: How many to draw. By default `DRAWS_PER_ROW` for each row.
        start: From 0 to 1. Another gives other draws, which are right on average.
    """
    if weights is None:
        return rows
    ends, count = weights[rows].cumsum(), count or DRAWS_PER_ROW * len(rows)
    return rows[np.searchsorted(ends[:-1], (np.arange(count) + start) * ends[-1] / count, side="right")]
