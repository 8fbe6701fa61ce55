"""What the `boosted` encoder reads: trees and linear probes, fitted once for each data set and saved as text.

Each validation part has a few members, none of which has seen that part's labels. A member also leaves out one fold
of the training rows, and is the one that scores them. Any other row gets the mean of the part's members.
"""

import base64
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.base.estimators import estimator_bytes, estimator_from_bytes, estimator_outputs
from trainables.base.lightgbm_api import BinnedRows, Booster, grow
from trainables.base.process import side_by_side
from trainables.base.saving import write_whole
from trainables.base.weights import at
from trainables.data.dataset import Dataset, World
from trainables.shape import InputOrder
from trainables.trees.folds import NO_FOLD, row_folds, unseen_folds
from trainables.trees.label import MOST_ROUNDS, label_settings
from trainables.trees.probes import GroupProbes, linear_probes
from trainables.trees.user_estimator import UserEstimator, estimator_inputs

PATIENCE = 20  # rounds without a gain on the left-out fold


class Member(BaseModel):
    """A booster and probes that have not seen the labels of `fold`, nor those of the part that they serve."""

    fold: int
    model: int  # its position in `Trees.models`
    rounds: int | None = None  # how many of the booster's rounds it uses; None is all
    probes: list[list[float]]  # [features + 1, probes]


class Trees(BaseModel):
    """The boosters, and each part's members.

    Under cross-fitting the folds are the parts. A booster trained without parts a and b then serves twice: as a's
    member for fold b, and as b's member for fold a. Each stops on its own fold. If the data has a `--scores`
    column, there are no boosters, and that column stands in for their score. If the space names an estimator, its
    fits stand in for the boosters, and leave out the same folds.
    """

    models: list[str]  # LightGBM's text, or an estimator's bytes in base 64
    estimator: UserEstimator | None = None
    input_order: InputOrder | None = None  # in which the estimator was fitted
    parts: list[list[Member]]
    group_probes: list[GroupProbes] = []  # one beside each booster, if the data has such probes and a method reads them

    @classmethod
    def fit(cls, data: Dataset, with_groups: bool = True, estimator: UserEstimator | None = None) -> "Trees":
        """Fit every part's members on the training rows."""
        shape, train, fold = data.shape, data.index("train"), row_folds(data)
        unseen = [unseen_folds(shape, part) for part in range(shape.parts)]
        boosters = sorted({folds for members in unseen for folds in members.values()})
        grown = [] if shape.given_scores or estimator else _grow_all(data, fold[train], boosters)
        fitted: list[list[Member]] = []
        for part, members in enumerate(unseen):
            probes = linear_probes(data, data.index("train", part), fold, list(members))
            fitted.append([])
            for (held, folds), weights in zip(members.items(), probes, strict=True):
                model = boosters.index(folds)
                rounds = grown[model][1][held] if grown else None
                fitted[-1].append(Member(fold=held, model=model, rounds=rounds, probes=weights))
        models = [text for text, _ in grown]
        if estimator:
            models = [_fit_estimator(estimator, data, train[~np.isin(fold[train], folds)]) for folds in boosters]
        trees = cls(
            models=models, estimator=estimator, input_order=shape.input_order if estimator else None, parts=fitted
        )
        return trees.with_group_probes(data) if with_groups else trees

    @cached_property
    def estimators(self) -> list[Any]:
        """The fits of the user's estimator, if there is one. Loading them runs its code."""
        if self.estimator is None:
            return []
        return [estimator_from_bytes(base64.b64decode(text), self.estimator.package) for text in self.models]

    def with_group_probes(self, data: Dataset) -> "Trees":
        """These trees, and for each booster the group probes that have seen the same rows, if such data has any."""
        if self.group_probes or not data.shape.group_probes:
            return self
        fold, train, members = row_folds(data), data.index("train"), [m for part in self.parts for m in part]
        unseen = [[m.fold for m in members if m.model == model] for model in sorted({m.model for m in members})]
        probes = side_by_side(lambda folds: GroupProbes.fit(data, train[~np.isin(fold[train], folds)]), unseen)
        return self.model_copy(update={"group_probes": probes})

    def for_first_part(self) -> "Trees":
        """Only what the first seed reads, which is all that a shipped model needs."""
        used = sorted({member.model for member in self.parts[0]})
        return Trees(
            models=[self.models[model] for model in used] if self.models else [],
            estimator=self.estimator,
            input_order=self.input_order,
            parts=[[member.model_copy(update={"model": used.index(member.model)}) for member in self.parts[0]]],
            group_probes=[self.group_probes[model] for model in used] if self.group_probes else [],
        )

    @cached_property
    def _boosters(self) -> list[Booster]:
        return [] if self.estimator else [Booster(text) for text in self.models]

    def scored(self, world: World, fold: Array | None = None) -> World:
        """The world with the trees' score and the probes. `fold` is that of each training row, or else `NO_FOLD`."""
        fold = np.full(len(world.x), NO_FOLD) if fold is None else fold
        boosters = self._boosters
        outputs, probes = boosters[0].outputs if boosters else 1, len(self.parts[0][0].probes[0])
        if self.estimator:
            outputs = estimator_outputs(self.estimators[0], estimator_inputs(world.x[:1], self.input_order)).shape[1]
        probes += len(self.group_probes[0].centre) if self.group_probes else 0
        found = np.zeros((len(self.parts), len(fold), outputs + probes))
        for model in sorted({member.model for members in self.parts for member in members}):
            uses = [(part, m) for part, members in enumerate(self.parts) for m in members if m.model == model]
            served = np.isin(fold, [NO_FOLD, *(member.fold for _, member in uses)])
            rows = slice(None) if served.all() else served  # a slice copies nothing
            x = world.x[rows]
            score, rounds_done = np.zeros((len(x), outputs)), 0
            if self.estimator:
                score = estimator_outputs(self.estimators[model], estimator_inputs(x, self.input_order))
            of_groups = [self.group_probes[model](x)] if self.group_probes else []
            for part, member in sorted(uses, key=lambda use: use[1].rounds or 0):  # so no round is computed twice
                rounds = min(member.rounds or MOST_ROUNDS, boosters[model].rounds) if boosters else 0
                if rounds > rounds_done:
                    more = boosters[model].raw_scores(x, rounds_done, rounds - rounds_done)
                    score, rounds_done = score + more, rounds
                weights = np.array(member.probes, np.float32)
                share = np.where(fold[rows] == member.fold, 1, 1 / len(self.parts[part]))
                found[part, rows] += share[:, None] * np.hstack([score, x @ weights[:-1] + weights[-1], *of_groups])
        prior, probed = np.split(found.astype(np.float32), [outputs], axis=2)
        if not self.models:
            assert world.given is not None
            prior[:] = world.given[:, None]
        return replace(world, prior=prior, probes=probed)

    def attach(self, data: Dataset) -> Dataset:
        """The data with the trees' outputs in each of its worlds."""
        fold = row_folds(data)
        worlds = {kind: [self.scored(w, fold) for w in worlds] for kind, worlds in data.counterfactuals.items()}
        return replace(data, world=self.scored(data.world, fold), counterfactuals=worlds)


def with_trees(
    data: Dataset, file: Path | None = None, with_groups: bool = True, estimator: UserEstimator | None = None
) -> Dataset:
    """The data with the trees' outputs. What `file` holds is read from it; the rest is fitted, and saved there."""
    stored = Trees.model_validate_json(file.read_bytes()) if file and file.exists() else None
    trees = stored or Trees.fit(data, with_groups=False, estimator=estimator)
    if with_groups:
        trees = trees.with_group_probes(data)
    if file and trees is not stored:
        write_whole(file, trees.model_dump_json())
    return trees.attach(data)


def _fit_estimator(estimator: UserEstimator, data: Dataset, rows: Array) -> str:
    """The estimator fitted on these rows, as text."""
    shape, y = data.shape, data.y[rows]
    if shape.classes and len(np.unique(y)) < shape.classes:
        raise BadInput(f"boosted: a class of the label is too rare to fit '{estimator.estimator}' out of fold")
    target = y if shape.classes else (y - shape.label_mean) / shape.label_scale
    try:
        x = estimator_inputs(data.world.x[rows], shape.input_order)
        model = estimator.fitted(x, target, at(data.weights, rows), seed=0)
    except Exception as error:
        raise BadInput(f"boosted: cannot fit '{estimator.estimator}': {type(error).__name__}: {error}") from error
    return base64.b64encode(estimator_bytes(model)).decode()


def _grow_all(data: Dataset, fold: Array, boosters: list[tuple[int, ...]]) -> list[tuple[str, dict[int, int]]]:
    """The boosters that leave out each of these pairs of folds. `fold` is that of each training row."""
    shape, train = data.shape, data.index("train")
    settings = label_settings(shape.task, shape.outputs, shape.train_rows, shape.features)
    y = (data.y[train] - shape.label_mean) / shape.label_scale
    rows = BinnedRows.of(data.world.x[train], y, settings, at(data.weights, train))
    return side_by_side(lambda unseen: _grow(rows, fold, unseen), boosters)


def _grow(rows: BinnedRows, fold: Array, unseen: tuple[int, ...]) -> tuple[str, dict[int, int]]:
    """A booster trained outside the `unseen` folds, and the best number of rounds by each of those folds alone."""
    train = rows.take(np.flatnonzero(~np.isin(fold, unseen)))
    text, best = grow(train, MOST_ROUNDS, [rows.take(np.flatnonzero(fold == held)) for held in unseen], PATIENCE)
    return text, dict(zip(unseen, best, strict=True))
