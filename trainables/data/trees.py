"""The boosted trees of the `boosted` encoder: fitted once per data set, and saved as text."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.arrays import Array
from trainables.data.dataset import Dataset, World

FOLDS = 4
MOST_ROUNDS = 400


class Trees(BaseModel):
    """One model for each fold. A training row is scored by the one that has not seen it; others by all."""

    models: list[str]

    @classmethod
    def fit(cls, data: Dataset) -> "Trees":
        import lightgbm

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
            return cls(models=list(pool.map(grow, range(FOLDS))))

    def score(self, x: Array, fold: Array | None = None) -> Array:
        """[rows, outputs] logits, or standardised values. `fold` is −1 for rows outside training."""
        import lightgbm

        fold = np.full(len(x), -1) if fold is None else fold
        share, total = np.where(fold < 0, 1 / len(self.models), 1.0)[:, None], None
        for held, text in enumerate(self.models):
            rows = (fold < 0) | (fold == held)
            scores = lightgbm.Booster(model_str=text).predict(x if rows.all() else x[rows], raw_score=True)
            scores = np.reshape(scores, (rows.sum(), -1))
            total = np.zeros((len(x), scores.shape[1])) if total is None else total
            total[rows] += scores
        return (total * share).astype(np.float32)

    def attach(self, data: Dataset) -> Dataset:
        """The dataset with the trees' score in every world."""
        fold = np.full(len(data.y), -1)
        fold[data.index("train")] = _folds(data)

        def scored(world: World) -> World:
            return replace(world, prior=self.score(world.x, fold))

        worlds = {kind: list(map(scored, worlds)) for kind, worlds in data.counterfactuals.items()}
        return replace(data, world=scored(data.world), counterfactuals=worlds)


def _folds(data: Dataset) -> Array:
    """By person, so that an out-of-fold score has not seen that person's other rows."""
    people, index = np.unique(data.person[data.index("train")], return_inverse=True)
    return np.random.default_rng(0).permutation(len(people))[index] % FOLDS
