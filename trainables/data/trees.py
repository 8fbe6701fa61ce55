"""What the `boosted` encoder reads: trees and linear probes, fitted once per data set and saved as text."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array, one_hot
from trainables.base.process import import_lightgbm
from trainables.data.dataset import Dataset, World

FOLDS = 4
MOST_ROUNDS = 400
RIDGE = 0.02  # for each row


class Trees(BaseModel):
    """One model for each fold. A training row is scored by the one that has not seen it; others by all."""

    models: list[str]
    probes: list[list[list[float]]]  # [folds, features + 1, probes]

    @classmethod
    def fit(cls, data: Dataset) -> "Trees":
        lightgbm = import_lightgbm()
        shape, train, fold = data.shape, data.index("train"), _folds(data)
        y = (data.y[train] - shape.label_mean) / shape.label_scale
        large, wide = shape.train_rows > 10_000, shape.features > 150
        settings: dict[str, Any] = {
            "objective": shape.task,
            "num_class": shape.outputs,
            "learning_rate": 0.12 if large else 0.07,
            "num_leaves": 24 if large else 8,
            "min_data_in_leaf": min(20, max(2, shape.train_rows // 50)),
            "feature_fraction": 0.15 if wide else 0.6,
            "max_bin": 31 if wide else 255,
            "lambda_l2": 1.0 if large else 10.0,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,  # the folds run side by side
            "verbose": -1,
        }
        rows = lightgbm.Dataset(data.world.x[train], y, params=settings).construct()

        def grow(held: int) -> str:
            fit, out = (rows.subset(np.flatnonzero(mask).tolist()) for mask in (fold != held, fold == held))
            stop = lightgbm.early_stopping(20, verbose=False)
            return lightgbm.train(settings, fit, MOST_ROUNDS, [out], callbacks=[stop]).model_to_string()

        with ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool:
            return cls(models=list(pool.map(grow, range(FOLDS))), probes=_fit_probes(data, fold))

    def scored(self, world: World, fold: Array | None = None) -> World:
        """The world with the trees' score and the probes. `fold` is −1 for rows outside training."""
        lightgbm = import_lightgbm()
        fold = np.full(len(world.x), -1) if fold is None else fold
        share, total = np.where(fold < 0, 1 / FOLDS, 1.0)[:, None], None
        for held, (text, probes) in enumerate(zip(self.models, np.array(self.probes, np.float32), strict=True)):
            rows = (fold < 0) | (fold == held)
            x = world.x if rows.all() else world.x[rows]
            scores = lightgbm.Booster(model_str=text).predict(x, raw_score=True)
            found = np.hstack([np.reshape(scores, (len(x), -1)), x @ probes[:-1] + probes[-1]])
            total = np.zeros((len(fold), found.shape[1])) if total is None else total
            total[rows] += found
        prior, probed = np.hsplit((total * share).astype(np.float32), [-probes.shape[1]])
        return replace(world, prior=prior, probes=probed)

    def attach(self, data: Dataset) -> Dataset:
        fold = np.full(len(data.y), -1)
        fold[data.index("train")] = _folds(data)
        worlds = {kind: [self.scored(w, fold) for w in worlds] for kind, worlds in data.counterfactuals.items()}
        return replace(data, world=self.scored(data.world, fold), counterfactuals=worlds)


def _fit_probes(data: Dataset, fold: Array) -> list[list[list[float]]]:
    """Ridge regressions of the groups, any continuous attributes and the label on the features.

    They span the directions in which moving a score changes its dependence on the attribute. Each is scaled
    to unit variance.
    """
    shape, train = data.shape, data.index("train")
    groups = [
        one_hot(codes, size)[:, int(size == 2) :]
        for codes, size in zip(data.world.groups[train].T, shape.groups, strict=True)
    ]
    label = one_hot(data.y[train], shape.classes)[:, -shape.outputs :] if shape.classes else data.y[train, None]
    targets = np.hstack([*groups, data.covariates[train], label])
    targets, x = (targets - targets.mean(0)).astype(np.float32), data.world.x[train]
    center = x.mean(0)
    x -= center
    parts = [(x[fold == held], targets[fold == held]) for held in range(FOLDS)]
    grams, crosses = np.array([a.T @ a for a, _ in parts], float), np.array([a.T @ b for a, b in parts], float)
    ridge = RIDGE * len(x) * np.eye(x.shape[1])
    weights = np.linalg.solve(grams.sum(0) - grams + ridge, crosses.sum(0) - crosses)
    weights /= (x @ np.float32(weights.mean(0))).std(0) + 1e-9
    return np.concatenate([weights, -center[None] @ weights], 1).tolist()


def _folds(data: Dataset) -> Array:
    """By person, so that an out-of-fold score has not seen that person's other rows."""
    people, index = np.unique(data.person[data.index("train")], return_inverse=True)
    return np.random.default_rng(0).permutation(len(people))[index] % FOLDS
