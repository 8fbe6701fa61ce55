"""Small boosted trees that infer the groups. They work on plain arrays, and are saved as text."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.lightgbm_api import REPEATABLE, BinnedRows, Booster, grow
from trainables.base.weights import at
from trainables.trees.label import LARGE_ROWS, MOST_ROWS, sample

BY_ROW = {"force_col_wise": False, "force_row_wise": True}  # quicker on long tables
GROUP_ROUNDS = 25


class GroupTrees(BaseModel):
    """P(group | features, label) for each attribute. The label is one more column, so it can be supposed."""

    models: list[str]  # one for each attribute
    sizes: list[int]  # how many groups each attribute has

    @classmethod
    def fit(
        cls,
        x: Array,
        y: Array,
        groups: Array,
        sizes: list[int],
        among: Array | None = None,
        weights: Array | None = None,
    ) -> "GroupTrees":
        """Learn from the rows `among`, or from all. Their labels are 0 or 1.

        `groups` is [rows, attributes], with −1 where it is unknown.
        """
        among, models = np.arange(len(x)) if among is None else among, []
        for codes, size in zip(groups.T, sizes, strict=True):
            rows = sample(among[codes[among] >= 0], MOST_ROWS)
            large = len(rows) > LARGE_ROWS
            settings = (
                REPEATABLE
                | BY_ROW
                | {
                    "objective": "binary" if size == 2 else "multiclass",
                    "num_class": 1 if size == 2 else size,
                    "learning_rate": 0.3 if large else 0.15,
                    "num_leaves": 24 if large else 6,
                    "lambda_l2": 10.0,
                    "max_bin": 63,
                }
            )
            inputs = np.column_stack([x[rows], y[rows].astype(x.dtype)])
            examples = BinnedRows.of(inputs, codes[rows], settings, at(weights, rows))
            models.append(grow(examples, GROUP_ROUNDS)[0])
        return cls(models=models, sizes=sizes)

    @cached_property
    def _boosters(self) -> list[Booster]:
        return [Booster(text) for text in self.models]

    def probabilities(self, x: Array) -> Array:
        """[rows, 2, groups]: under the label 0 and then 1, the probability of each group of each attribute."""
        found = np.empty((len(x), 2, sum(self.sizes)), np.float32)
        supposed = np.column_stack([x, np.zeros(len(x), x.dtype)])
        for trees, size, end in zip(self._boosters, self.sizes, np.cumsum(self.sizes), strict=True):
            for label in (0, 1):
                supposed[:, -1] = label
                logits = trees.raw_scores(supposed).T
                logits = np.vstack([np.zeros(len(x)), logits]) if size == 2 else logits
                odds = np.exp(logits - logits.max(0))
                found[:, label, end - size : end] = (odds / odds.sum(0)).T
        return found
