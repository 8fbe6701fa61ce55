"""From a cohort to a dataset: check it, fit the preprocessing, and build the graph if one is wanted."""

from typing import Any

import numpy as np

from trainables.base.arrays import Array, intersect
from trainables.base.errors import BadInput, within
from trainables.base.weights import around_one, at, effective_rows
from trainables.data.checks.census import require_measurable_groups
from trainables.data.checks.leaks import refuse_leaks
from trainables.data.cohort import Cohort
from trainables.data.dataset import Dataset, World
from trainables.data.input_order import input_order
from trainables.data.recipe import Recipe
from trainables.data.source import origin
from trainables.shape import TRAIN, UNLABELLED, Shape


def prepare(cohort: Cohort, graph: bool = False) -> tuple[Dataset, Recipe]:
    """The arrays that trials train on, and the preprocessing that made them. A leak or too few rows is `BadInput`."""
    with within(origin(cohort.spec)):
        require_measurable_groups(cohort)
        refuse_leaks(cohort)
        recipe = Recipe.fit(cohort)
        graph = graph and (cohort.knn or cohort.edges is not None)
        if graph and recipe.grid:
            raise BadInput("a graph's nodes cannot be series. Leave out --edges or --time")
        if graph and cohort.given:
            raise BadInput("--scores cannot go with graph methods or metrics, which must score changed graphs")
    series = recipe.series(cohort.source.hourly or cohort.events)
    world, scale = World(recipe.inputs(cohort.features, series), cohort.groups, series), None
    if given := cohort.given:
        scale = given.scale(cohort.y, cohort.split, cohort.weights)
        world = given.column.added_to(world, np.nan_to_num(given.scores), scale, cohort.features)
    withheld, counterfactuals = None, dict[str, list[World]]()
    if graph:
        from trainables.data.graph.build import build_graph  # SciPy's sparse matrices are slow to import

        world, withheld, counterfactuals = build_graph(cohort, recipe, world)

    train, regression = cohort.split == TRAIN, cohort.label.task == "regression"
    spare_y = cohort.given.spare_y if cohort.given else np.full(len(train), np.nan)
    in_a_split = np.where(cohort.split == UNLABELLED, np.nan, cohort.y)
    y = np.nan_to_num(np.fmax(in_a_split, spare_y)).astype(np.float64 if regression else np.int64)
    classes = np.zeros(len(y), np.int64) if regression else y
    weights = at(cohort.weights, train)
    cells, cell_counts = _cells(cohort.groups, classes, train, weights, cohort.spec.min_group)
    mean = float(np.average(y[train], weights=weights)) if regression else 0.0
    covariates = np.zeros((len(y), len(cohort.source.covariates)))
    for place, name in enumerate(cohort.source.covariates):
        covariates[:, place] = cohort.source.table.numbers(name).values
    hours, channels = (0, 0) if series is None else series.shape[1:]
    shape = Shape(
        task=cohort.label.task,
        features=world.x.shape[1],
        static=len(recipe.ordered),
        hours=hours,
        channels=channels,
        groups=[len(attribute.groups) for attribute in cohort.attributes],
        covariates=covariates.shape[1],
        class_counts=[] if regression else _whole(np.bincount(y[train], weights, len(cohort.label.classes))),
        cell_counts=_whole(cell_counts),
        label_mean=mean,
        label_scale=float(np.sqrt(np.average((y[train] - mean) ** 2, weights=weights)) or 1) if regression else 1.0,
        train_rows=min(int((train & (cohort.part != part)).sum()) for part in range(cohort.parts)),
        graph=graph,
        counterfactuals=list(counterfactuals),
        parts=cohort.parts,
        given_scores=cohort.given is not None,
        nodes=0 if world.edges is None else len(world.x),
        edges=0 if world.edges is None else world.edges.shape[1],
        input_order=input_order(recipe, cohort.source.table, cohort.roles),
        score_scale=scale,
        effective_counts=None if weights is None else _whole(effective_rows(classes[train], weights)),
    )
    names = {attribute.name: attribute.groups for attribute in cohort.attributes}
    dataset = Dataset(
        shape=shape,
        world=world,
        y=y,
        split=cohort.split,
        part=cohort.part,
        rows=cohort.rows,
        person=cohort.person,
        cells=cells,
        covariates=covariates,
        attributes=names,
        min_group=cohort.spec.min_group,
        spare=np.flatnonzero(~np.isnan(spare_y)),
        weights=cohort.weights,
        withheld=withheld,
        counterfactuals=counterfactuals,
    )
    return dataset, recipe


def _whole(counts: Array) -> list[Any]:
    return np.ceil(counts).astype(int).tolist()


def _cells(groups: Array, classes: Array, train: Array, weights: Array | None, fewest: int) -> tuple[Array, Array]:
    """The partitions that a penalty works on, and the rows that an epoch draws by [partition, class, group]."""
    cells = groups
    if groups.shape[1] > 1:
        joint = intersect(groups)
        sizes = np.bincount(joint[train & (joint >= 0)], minlength=joint.max() + 1)
        large = np.flatnonzero(sizes >= max(10 * fewest, train.sum() / 50))
        cells = np.column_stack([groups, np.where(np.isin(joint, large), np.searchsorted(large, joint), -1)])
    size = (classes[train].max() + 1, cells.max() + 2)  # unknown (−1) comes first
    places = [np.ravel_multi_index((classes[train], codes + 1), size) for codes in cells[train].T]
    people, counts = (
        np.array([np.bincount(cell, own, size[0] * size[1]).reshape(size)[:, 1:] for cell in places])
        for own in (None, around_one(weights))
    )
    return cells, np.where(people >= fewest, counts, 0)
