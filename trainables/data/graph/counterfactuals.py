"""Other values of the attribute, and the features that would go with them."""

from collections.abc import Iterator

import numpy as np

from trainables.base.arrays import Array

MOST_ROTATIONS = 3


def rotations(groups: Array, sizes: list[int]) -> Iterator[tuple[int, Array]]:
    """For each attribute, copies of `groups` in which every node has moved on to another of its groups."""
    for place, size in enumerate(sizes):
        for step in np.unique(np.linspace(1, size - 1, MOST_ROTATIONS).round().astype(int)):
            moved = groups.copy()
            moved[:, place] = np.where(groups[:, place] < 0, -1, (groups[:, place] + step) % size)
            yield place, moved


def shift(x: Array, before: Array, after: Array, train: Array, ordered: Array) -> Array:
    """Move each ordered feature to the same quantile in the new group. This assumes that ranks are kept."""
    shifted = x.copy()
    for group in np.unique(before[before >= 0]):
        rows = np.flatnonzero(before == group)
        source, target = (np.flatnonzero(train & (before == g)) for g in (group, after[rows[0]]))
        if len(source) and len(target):
            for feature in np.flatnonzero(ordered):
                column = x[:, feature]
                shifted[rows, feature] = _same_quantile(column[rows], np.sort(column[source]), np.sort(column[target]))
    return shifted


def _same_quantile(values: Array, source: Array, target: Array) -> Array:
    """For each value, the entry of `target` whose rank it has in `source`. Both are sorted."""
    distinct, place = np.unique(values, return_inverse=True)  # sorted values are several times quicker to look up
    below, through = (np.searchsorted(source, distinct, side) for side in ("left", "right"))
    rank = (below + through) / 2 / len(source)  # ties take their middle rank
    return target[np.minimum((rank * len(target)).astype(int), len(target) - 1)][place]
