"""Boosted trees that infer the groups from the features. They work on plain arrays, and are saved as text."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array

REPEATABLE: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
MOST_GROUP_ROWS = 50_000  # more rows cost time, and hardly change so few trees
GROUP_ROUNDS = 25


class GroupTrees(BaseModel):
    """P(group | features, label) for each attribute. The label is one more column, so it can be supposed."""

    models: list[str]  # one for each attribute
    sizes: list[int]  # how many groups each attribute has

    @classmethod
    def fit(cls, x: Array, y: Array, groups: Array, sizes: list[int]) -> "GroupTrees":
        """Learn from rows with a label of 0 or 1. `groups` is [rows, attributes], with −1 where it is unknown."""
        import lightgbm  # slow to import

        models = []
        for codes, size in zip(groups.T, sizes, strict=True):
            rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))[:MOST_GROUP_ROWS]
            rows.sort()
            large = len(rows) > 10_000
            settings = REPEATABLE | {
                "objective": "binary" if size == 2 else "multiclass",
                "num_class": 1 if size == 2 else size,
                "learning_rate": 0.3 if large else 0.15,
                "num_leaves": 24 if large else 6,
                "lambda_l2": 10.0,
                "max_bin": 63,
            }
            examples = lightgbm.Dataset(np.column_stack([x[rows], y[rows].astype(x.dtype)]), codes[rows])
            models.append(lightgbm.train(settings, examples, GROUP_ROUNDS).model_to_string())
        return cls(models=models, sizes=sizes)

    def probabilities(self, x: Array) -> Array:
        """[rows, 2, groups]: under the label 0 and then 1, the probability of each group of each attribute."""
        import lightgbm

        found = np.empty((len(x), 2, sum(self.sizes)), np.float32)
        supposed = np.column_stack([x, np.zeros(len(x), x.dtype)])
        for text, size, end in zip(self.models, self.sizes, np.cumsum(self.sizes), strict=True):
            trees = lightgbm.Booster(model_str=text)
            for label in (0, 1):
                supposed[:, -1] = label
                p = trees.predict(supposed, num_threads=1)
                found[:, label, end - size : end] = np.column_stack([1 - p, p]) if size == 2 else p
        return found
