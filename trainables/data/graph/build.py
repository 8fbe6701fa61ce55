"""The observed graph and its counterfactuals."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from trainables.base.arrays import Array
from trainables.data.cohort import Cohort, linked
from trainables.data.dataset import World
from trainables.data.graph.counterfactuals import rotations, shift
from trainables.data.graph.neighbours import knn_edges, similar_pairs
from trainables.data.recipe import Recipe
from trainables.shape import TRAIN


def connect(world: World, edges: Array | None) -> tuple[World, Array]:
    """The world with its edges (nearest neighbours if None) and similar pairs; and the withheld pairs."""
    edges = knn_edges(world.x) if edges is None else edges
    pairs, withheld = similar_pairs(world.x, edges)
    return replace(world, edges=edges, pairs=pairs), withheld


def build_graph(cohort: Cohort, recipe: Recipe, world: World) -> tuple[World, Array, dict[str, list[World]]]:
    """Each counterfactual is connected afresh, as a model would connect it if it came as a new file."""
    moves = list(rotations(world.groups, [len(attribute.groups) for attribute in cohort.attributes]))
    train = cohort.split == TRAIN
    jobs = [(world, cohort.edges)]
    for place, groups in moves:
        x = shift(world.x, world.groups[:, place], groups[:, place], train, recipe.ordered)
        jobs.append((World(x, groups), cohort.edges))
    twin = cohort.source.twin if cohort.spec.edges is None and cohort.spec.sensitive == ["group"] else None
    if twin:
        x = recipe.inputs({feature.name: feature.read(twin.table) for feature in recipe.features}, None)
        jobs.append((World(x, moves[0][1]), linked(twin, None, None)))
    with ThreadPoolExecutor(4) as pool:
        (world, withheld), *others = pool.map(lambda job: connect(*job), jobs)
    counterfactuals = {
        "shift": [other for other, _ in others[: len(moves)]],
        "flip": [replace(world, groups=groups) for _, groups in moves],
    }
    return world, withheld, counterfactuals | ({"true": [others[-1][0]]} if twin else {})
