"""Nearest-neighbour edges and similar pairs, in time about linear in the nodes and edges."""

import numpy as np
from scipy import sparse

from trainables.base.arrays import Array
from trainables.data.graph.edges import tidy
from trainables.data.graph.nearest import nearest
from trainables.data.spec import CURRENT_SEARCH, NeighbourSearch

NEIGHBOURS = 5
PAIRS_PER_NODE = 10
CANDIDATES = 24  # nearest nodes by structure among which, with the edges, similar pairs are looked for
HOP_WEIGHT = 0.1  # λ_g, against distances scaled to one unit per feature
BLOCK = 8192  # pairs that are compared at once


def _nearest_pairs(points: Array, count: int, search: NeighbourSearch) -> Array:
    found = nearest(points, count, search)
    return tidy(np.stack([np.repeat(np.arange(len(found)), found.shape[1]), found.ravel()]), len(points))


def knn_edges(x: Array, search: NeighbourSearch = CURRENT_SEARCH) -> Array:
    """[2, edges]: each node linked to its five nearest by features."""
    return _nearest_pairs(x, NEIGHBOURS, search)


def adjacency(edges: Array, nodes: int) -> sparse.csr_array:
    """Symmetric, with a self-loop on every node."""
    (low, high), loops = edges.astype(np.int32), np.arange(nodes, dtype=np.int32)
    rows, columns = np.concatenate([high, loops, low]), np.concatenate([low, loops, high])  # each row comes sorted
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (nodes, nodes))


def similar_pairs(x: Array, edges: Array, search: NeighbourSearch = CURRENT_SEARCH) -> tuple[Array, Array]:
    """The pairs with the smallest `‖S_i − S_j‖ + λ_g·min(hops, 3)`: the methods' half, and the withheld half.

    S is the neighbourhood's mean of the features and the log degree, standardised. A pair (i, j) is handled
    as the one number i·nodes + j.
    """
    nodes, links = len(x), adjacency(edges, len(x))
    degree = np.diff(links.indptr).astype(np.float32)[:, None]
    s = np.hstack([links @ x / degree, np.log(degree)])
    s = (s - s.mean(0)) / ((s.std(0) + 1e-6) * np.float32(np.sqrt(s.shape[1])))
    keys, linked = _candidates(edges, _nearest_pairs(s, CANDIDATES, search), nodes)
    if not len(keys):
        return edges, edges  # a single node has no pair
    distance = np.empty(len(keys), np.float32)
    for start in range(0, len(keys), BLOCK):
        block = slice(start, start + BLOCK)
        i, j = np.divmod(keys[block], nodes)
        hops = np.where(linked[block], 1, 3)
        distance[block] = np.linalg.norm(s.take(i, 0) - s.take(j, 0), axis=1) + HOP_WEIGHT * hops

    # Only pairs that could make the cut at two hops need their neighbours compared.
    wanted = min(PAIRS_PER_NODE * nodes // 2, len(distance))
    unsure = np.flatnonzero(~linked & (distance - HOP_WEIGHT <= np.partition(distance, wanted - 1)[wanted - 1]))
    for start in range(0, len(unsure), BLOCK):
        places = unsure[start : start + BLOCK]
        i, j = np.divmod(keys[places], nodes)
        distance[places] -= HOP_WEIGHT * (np.diff((links[i] * links[j]).indptr) > 0)
    pairs = np.stack(np.divmod(keys[_smallest(distance, wanted)], nodes))
    usable = _coin(pairs)
    return pairs[:, usable], pairs[:, ~usable]


def _candidates(edges: Array, near: Array, nodes: int) -> tuple[Array, Array]:
    """The pairs that are in either list, sorted; and which of them are edges."""
    tagged = np.concatenate([2 * (edges[0] * nodes + edges[1]), 2 * (near[0] * nodes + near[1]) + 1])
    tagged.sort()  # of a pair that is in both, the edge comes first
    keys, linked = tagged >> 1, tagged & 1 == 0
    del tagged
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    return keys[first], linked[first]


def _smallest(values: Array, count: int) -> Array:
    """A mask of the `count` smallest values. Among equal values, the earlier are taken."""
    cut = np.partition(values, count - 1)[count - 1]
    chosen = values < cut
    chosen[np.flatnonzero(values == cut)[: count - chosen.sum()]] = True
    return chosen


def _coin(pairs: Array) -> Array:
    """A fair coin that depends on the pair alone, so a withheld pair is withheld in every counterfactual."""
    key = ((pairs[0] << 32) + pairs[1]).astype(np.uint64)
    for _ in range(2):
        key = (key ^ (key >> 31)) * np.uint64(0x9E3779B97F4A7C15)
    return key >> 63 == 1
