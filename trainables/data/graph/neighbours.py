"""Nearest neighbours and similar pairs, in time about linear in the nodes."""

from typing import Any

import numpy as np
from scipy import sparse
from usearch.index import Index

from trainables.base.arrays import Array
from trainables.data.graph.edges import tidy

EXACT_UP_TO = 8192  # nodes; larger graphs use an HNSW index
NEIGHBOURS = 5
PAIRS_PER_NODE = 10
CANDIDATES = 24  # nearest nodes by structure among which, with the edges, similar pairs are looked for
HOP_WEIGHT = 0.1  # λ_g, against distances scaled to one unit per feature


def nearest(points: Array, count: int) -> Array:
    """[2, nodes × count]: each node, and a near one. Some may be the node itself."""
    nodes, count = len(points), min(count + 1, len(points))
    if nodes <= EXACT_UP_TO:
        exact = points.astype(np.float64)
        lengths = (exact**2).sum(1)
        blocks = np.array_split(exact, nodes // 256 + 1)
        found = np.vstack([np.argpartition(lengths - 2 * b @ exact.T, count - 1)[:, :count] for b in blocks])
    else:
        index = Index(ndim=points.shape[1], metric="l2sq", dtype="f32", expansion_add=48, expansion_search=48)
        index.add(np.arange(nodes), points, threads=1)  # one thread builds the same index every time
        matches: Any = index.search(points, count)
        found = np.where(np.arange(count) < matches.counts[:, None], matches.keys, np.arange(nodes)[:, None])
    return np.stack([np.repeat(np.arange(nodes), count), found.ravel().astype(np.int64)])


def knn_edges(x: Array) -> Array:
    return tidy(nearest(x, NEIGHBOURS), len(x))


def adjacency(edges: Array, nodes: int) -> sparse.csr_array:
    """Symmetric, with a self-loop on every node."""
    loops = np.arange(nodes)
    rows, columns = np.r_[edges[0], edges[1], loops], np.r_[edges[1], edges[0], loops]
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (nodes, nodes))


def similar_pairs(x: Array, edges: Array) -> tuple[Array, Array]:
    """The pairs with the smallest `‖S_i − S_j‖ + λ_g·min(hops, 3)`: the methods' half, and the withheld half.

    S is the neighbourhood's mean of the features and the log degree, standardised.
    """
    nodes, links = len(x), adjacency(edges, len(x))
    degree = np.diff(links.indptr).astype(np.float32)[:, None]
    s = np.hstack([links @ x / degree, np.log(degree)])
    s = (s - s.mean(0)) / ((s.std(0) + 1e-6) * np.float32(np.sqrt(s.shape[1])))
    pairs = tidy(np.hstack([nearest(s, CANDIDATES), edges]), nodes)
    blocks = np.array_split(pairs, pairs.shape[1] // 20_000 + 1, axis=1)
    distance = np.concatenate([np.linalg.norm(s[i] - s[j], axis=1) for i, j in blocks])
    linked = np.isin(pairs[0] * nodes + pairs[1], edges[0] * nodes + edges[1], assume_unique=True)
    distance += HOP_WEIGHT * np.where(linked, 1, 3)

    # Only pairs that could make the cut at two hops need their neighbours compared.
    wanted = min(PAIRS_PER_NODE * nodes // 2, len(distance))
    unsure = np.flatnonzero(~linked & (distance - HOP_WEIGHT <= np.partition(distance, wanted - 1)[wanted - 1]))
    for block in np.array_split(unsure, len(unsure) // 20_000 + 1):
        distance[block] -= HOP_WEIGHT * ((links[pairs[0, block]] * links[pairs[1, block]]).sum(1) > 0)
    pairs = pairs[:, np.sort(np.argsort(distance, kind="stable")[:wanted])]
    usable = _coin(pairs)
    return pairs[:, usable], pairs[:, ~usable]


def _coin(pairs: Array) -> Array:
    """A fair coin that depends on the pair alone, so a withheld pair is withheld in every counterfactual."""
    key = ((pairs[0] << 32) + pairs[1]).astype(np.uint64)
    for _ in range(2):
        key = (key ^ (key >> 31)) * np.uint64(0x9E3779B97F4A7C15)
    return key >> 63 == 1
