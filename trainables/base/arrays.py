"""Small NumPy pieces that data, metrics and reports share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
GOLDEN = (5**0.5 - 1) / 2  # the fractions of any run of its multiples are spread evenly, and in no order


def ratio(top: Array, bottom: Array | float) -> Array:
    """`top / bottom`, and NaN where `bottom` is 0: an undefined rate is never a number."""
    return top / np.where(bottom == 0, np.nan, bottom)


def mean_defined(values: Any, axis: int = 0) -> Array:
    """The mean of what is not NaN; NaN, without a warning, if there is nothing."""
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def quantiles(values: Array, levels: Array, weights: Array | None = None) -> Array:
    """As `np.quantile`, with each value repeated as often as its weight says."""
    if weights is None:
        return np.quantile(values, levels)
    order = np.argsort(values)
    ends = weights[order].cumsum()
    whole, share = np.divmod(levels * (ends[-1] - 1), 1)
    low, high = values[order[np.searchsorted(ends[:-1], [whole, whole + 1], side="right")]]
    return low + share * (high - low)


def quantile_bins(values: Array, bins: int, weights: Array | None = None) -> Array:
    """Bin numbers below `bins`, with about equal counts or weights. Equal values share a bin."""
    levels = np.arange(1, bins) / bins
    if weights is None:  # as np.quantile, which is slow for many
        edges = np.interp(levels * (len(values) - 1), np.arange(len(values)), np.sort(values))
    else:
        edges = quantiles(values, levels, weights)
    return np.searchsorted(edges, values, side="right")


def one_hot(codes: Array, size: int) -> Array:
    """[rows, size]; all zero where the code is −1."""
    return (codes[:, None] == np.arange(size)).astype(np.float32)


def intersect(groups: Array) -> Array:
    """One code for each combination of [rows, attributes] codes; −1 if any is unknown."""
    code = np.zeros(len(groups), np.int64)
    for column in groups.T:
        code = np.unique(code * (column.max() + 2) + column + 1, return_inverse=True)[1]
    return np.where((groups >= 0).all(1), code, -1)


def sigmoid(logit: Array) -> Array:
    """The probability of a logit, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logit / 2)


def in_blocks(array: Array) -> list[Array]:
    """Its rows, in blocks that fit a processor's cache. Several passes over a large array are quicker so."""
    return np.array_split(array, max(1, min(len(array), array.size >> 17)))
