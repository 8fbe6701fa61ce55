"""Each point's nearest points: exactly among a few thousand, and in time about n·log n among more."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trainables.base.arrays import GOLDEN, Array
from trainables.data.spec import CURRENT_SEARCH, NeighbourSearch

EXACT_UP_TO = 8192  # points
TREES, TREES_IF_WIDE = 10, 20
WIDE = 50  # columns, above which a split parts near points more often
LEAF_SIZE = 384  # points whose distances are all computed; such a block fits in a core's cache
SPLIT_SAMPLE = 128  # points from which a split's direction is found
TIE = 1e-6  # of a squared distance: far above its rounding, and too little to matter


def nearest(points: Array, count: int, search: NeighbourSearch = CURRENT_SEARCH) -> Array:
    """[points, count + 1]: the numbers of each point's nearest, in no order. The point itself is usually one."""
    count = min(count + 1, len(points))
    if len(points) <= EXACT_UP_TO:
        return _exactly(points, count, TIE if search == "fixed_ties" else 0.0)
    return _by_hnsw(points, count) if search == "hnsw" else _by_trees(points, count)


def _exactly(points: Array, count: int, tie: float) -> Array:
    """Each point is put farther by its own share of `tie`, or else the processor would choose among equally near."""
    exact = points.astype(np.float64)
    lengths = (exact**2).sum(1) + tie * (np.arange(len(points)) * GOLDEN % 1)
    blocks = np.array_split(exact, len(points) // 256 + 1)
    return np.vstack([np.argpartition(lengths - 2 * block @ exact.T, count - 1)[:, :count] for block in blocks])


def _by_hnsw(points: Array, count: int) -> Array:
    """Only for stored runs and models that were built on it, whose scores depend on the neighbours that it finds."""
    from usearch.index import Index

    own = np.arange(len(points))
    index = Index(ndim=points.shape[1], metric="l2sq", dtype="f32", expansion_add=48, expansion_search=48)
    index.add(own, points, threads=1)  # one thread builds the same index every time
    matches: Any = index.search(points, count)
    return np.where(np.arange(count) < matches.counts[:, None], matches.keys, own[:, None]).astype(np.int64)


def _by_trees(points: Array, count: int) -> Array:
    """Halve the points at random until each part is small, and compare all pairs within a part. Do so several times.

    A candidate is one 64-bit key: the bits of its squared distance, then its number. Such keys sort by distance.
    """
    best = np.full((len(points), count), np.iinfo(np.int64).max)
    place = np.full(len(points), -1, np.int32)  # of each point within the current leaf
    rng = np.random.default_rng(0)
    for tree in range(TREES_IF_WIDE if points.shape[1] > WIDE else TREES):
        for members, leaf in _leaves(np.arange(len(points)), points, math.ceil(len(points) / LEAF_SIZE), rng):
            distances = _squared_distances(leaf)
            if tree == 0:
                keys = _keys(distances, members)
                keys.partition(count - 1)
                best[members] = np.sort(keys[:, :count])
            else:
                place[members] = np.arange(len(members))
                best[members] = _improved(best[members], distances, members, place)
                place[members] = -1
    return best & 0xFFFFFFFF


def _leaves(members: Array, points: Array, leaves: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Parts of equal size, each as its points' numbers and the points."""
    if leaves == 1:
        yield members, points
        return
    sample = points[rng.integers(len(points), size=SPLIT_SAMPLE)]
    sample = sample - sample.mean(0)
    direction = sample.T @ (sample @ (sample[0] - sample[1]))  # random, and leaning to where the points spread most
    cut = len(members) * (leaves // 2) // leaves
    order = np.argpartition(points @ direction, cut)
    for side, share in ((order[:cut], leaves // 2), (order[cut:], leaves - leaves // 2)):
        yield from _leaves(members[side], points.take(side, 0), share, rng)


def _squared_distances(points: Array) -> Array:
    centred = points - points.mean(0)  # or float32 would lose small distances among far points
    lengths, ones = np.einsum("ij,ij->i", centred, centred), np.ones(len(points), np.float32)
    return np.column_stack([-2 * centred, lengths, ones]) @ np.column_stack([centred, ones, lengths]).T


def _keys(distances: Array, numbers: Array) -> Array:
    return (np.maximum(distances, 0).view(np.int32).astype(np.int64) << 32) | numbers


def _improved(best: Array, distances: Array, members: Array, place: Array) -> Array:
    """The sorted keys of a leaf's points, after taking in the members that are nearer than their farthest."""
    size, count = best.shape
    farthest = (best[:, -1] >> 32).astype(np.int32).view(np.float32)
    nearer = distances < farthest[:, None]
    known = place[best & 0xFFFFFFFF].ravel()
    inside = np.flatnonzero(known >= 0)
    nearer[inside // count, known[inside]] = False
    found = np.flatnonzero(nearer)
    if not len(found):
        return best
    row, column = np.divmod(found, size)
    counts = np.bincount(row, minlength=size)
    rank = np.arange(len(found)) - (counts.cumsum() - counts)[row]
    merged = np.full((size, count + counts.max()), np.iinfo(np.int64).max)
    merged[:, :count] = best
    merged[row, count + rank] = _keys(distances.ravel()[found], members[column])
    merged.sort()
    return merged[:, :count]
