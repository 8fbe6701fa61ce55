"""The observed graph and its counterfactuals. A counterfactual shares every array that it leaves as it is."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from trainables.base.arrays import Array
from trainables.data.cohort import Cohort, linked
from trainables.data.dataset import World
from trainables.data.graph.counterfactuals import rotations, shift
from trainables.data.graph.neighbours import knn_edges, similar_pairs
from trainables.data.recipe import Recipe
from trainables.data.spec import NeighbourSearch
from trainables.shape import TRAIN

MOST_THREADS = 4  # worlds that are connected at once; each holds its own candidate pairs


def connect(world: World, edges: Array | None, search: NeighbourSearch) -> tuple[World, Array]:
    """The world with its edges (nearest neighbours if None) and similar pairs; and the withheld pairs."""
    edges = knn_edges(world.x, search) if edges is None else edges
    pairs, withheld = similar_pairs(world.x, edges, search)
    return replace(world, edges=edges, pairs=pairs), withheld


def build_graph(cohort: Cohort, recipe: Recipe, world: World) -> tuple[World, Array, dict[str, list[World]]]:
    """The connected world, its withheld pairs, and the worlds of each kind of counterfactual.

    A counterfactual with other features is connected afresh, as a model would connect it if it came as a new file.
    """
    search = recipe.neighbour_search
    moves = list(rotations(world.groups, [len(attribute.groups) for attribute in cohort.attributes]))
    twin = cohort.source.twin if cohort.spec.edges is None and cohort.spec.sensitive == ["group"] else None

    def shifted(attribute: int, groups: Array) -> World | None:
        x = shift(world.x, world.groups[:, attribute], groups[:, attribute], cohort.split == TRAIN, recipe.ordered)
        return None if np.array_equal(x, world.x) else connect(World(x, groups), cohort.edges, search)[0]

    # The matrix products are small, so one thread for each world is quicker than several for each product.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        observed = pool.submit(connect, world, cohort.edges, search)
        shifts = [pool.submit(shifted, attribute, groups) for attribute, groups in moves]
        exact = {}
        if twin:
            x = recipe.inputs({feature.name: feature.read(twin.table) for feature in recipe.features}, None)
            exact["true"] = [pool.submit(connect, World(x, moves[0][1]), linked(twin, None, None), search).result()[0]]
    connected, withheld = observed.result()
    flips = [replace(connected, groups=groups) for _, groups in moves]
    moved = [job.result() or flip for job, flip in zip(shifts, flips, strict=True)]
    return connected, withheld, {"shift": moved, "flip": flips} | exact
