"""Boosted trees for the label and for the groups. They work on plain arrays, and are saved as text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.lightgbm_api import BinnedRows, Forest, grow
from trainables.shape import Shape, Task

# One thread each, since several sets of trees grow side by side.
REPEATABLE: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
BY_ROW = {"force_col_wise": False, "force_row_wise": True}  # quicker on long tables
LARGE_ROWS = 10_000
MOST_ROUNDS = 400
MOST_LABEL_ROWS = 200_000  # for one part's trees; the parts' samples differ
MOST_ROWS = 50_000  # for the groups, the bins and stopping, where more cost time and change little
GROUP_ROUNDS = 25


def label_settings(task: Task, outputs: int, rows: int, features: int) -> dict[str, Any]:
    """LightGBM's settings for the label, which follow the size of the training data."""
    large, wide = rows > LARGE_ROWS, features > 150
    return REPEATABLE | {
        "objective": task,
        "num_class": outputs,
        "learning_rate": 0.12 if large else 0.07,
        "num_leaves": 24 if large else 8,
        "min_data_in_leaf": min(20, max(2, rows // 50)),
        "feature_fraction": 0.15 if wide else 0.6,
        "max_bin": 31 if wide else 255,
        "lambda_l2": 1.0 if large else 10.0,
    }


def _sample(rows: Array, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


class LabelTrees:
    """One set of trees for the label."""

    def __init__(self, text: str) -> None:
        self.text, self.booster = text, Forest(text)

    @classmethod
    def fit(cls, x: Array, y: Array, stop_x: Array, stop_y: Array, shape: Shape) -> "LabelTrees":
        """Learn from `x` and `y`, or a sample if they are very many, until the loss on the others stops falling."""
        settings, stop_rows = _tree_settings(shape), _sample(np.arange(len(stop_x)), MOST_ROWS)
        train = _binned(x, y, settings)
        stop = BinnedRows.of(stop_x[stop_rows], stop_y[stop_rows], settings, train)
        return cls(grow(train, MOST_ROUNDS, [stop], patience=8)[0])

    @classmethod
    def refit(cls, x: Array, y: Array, members: Sequence["LabelTrees"], shape: Shape) -> "LabelTrees":
        """Learn from all the members' rows, for as many rounds as they took on average."""
        rounds = round(np.mean([member.booster.rounds for member in members]))
        return cls(grow(_binned(x, y, _tree_settings(shape)), rounds)[0])

    def logits(self, x: Array) -> Array:
        """[rows, outputs]; for a numeric label, its value."""
        return self.booster.raw_scores(x)


def _tree_settings(shape: Shape) -> dict[str, Any]:
    rows = min(shape.train_rows, MOST_LABEL_ROWS)
    settings = label_settings(shape.task, shape.outputs, rows, shape.features)
    if rows > LARGE_ROWS:  # a third of the time, for about the same accuracy
        settings |= BY_ROW | {"learning_rate": 0.25, "lambda_l2": 5.0, "bin_construct_sample_cnt": MOST_ROWS}
    return settings


def _binned(x: Array, y: Array, settings: dict[str, Any]) -> BinnedRows:
    rows = _sample(np.arange(len(x)), MOST_LABEL_ROWS) if len(x) > MOST_LABEL_ROWS else slice(None)
    return BinnedRows.of(x[rows], y[rows], settings)


class GroupTrees(BaseModel):
    """P(group | features, label) for each attribute. The label is one more column, so it can be supposed."""

    models: list[str]  # one for each attribute
    sizes: list[int]  # how many groups each attribute has

    @classmethod
    def fit(cls, x: Array, y: Array, groups: Array, sizes: list[int], among: Array | None = None) -> "GroupTrees":
        """Learn from the rows `among`, or from all. Their labels are 0 or 1.

        `groups` is [rows, attributes], with −1 where it is unknown.
        """
        among, models = np.arange(len(x)) if among is None else among, []
        for codes, size in zip(groups.T, sizes, strict=True):
            rows = _sample(among[codes[among] >= 0], MOST_ROWS)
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
            examples = BinnedRows.of(np.column_stack([x[rows], y[rows].astype(x.dtype)]), codes[rows], settings)
            models.append(grow(examples, GROUP_ROUNDS)[0])
        return cls(models=models, sizes=sizes)

    @cached_property
    def _boosters(self) -> list[Forest]:
        return [Forest(text) for text in self.models]

    def probabilities(self, x: Array, threads: int = 1) -> Array:
        """[rows, 2, groups]: under the label 0 and then 1, the probability of each group of each attribute.

        With 0 `threads`, all cores are used.
        """
        found = np.empty((len(x), 2, sum(self.sizes)), np.float32)
        supposed = np.column_stack([x, np.zeros(len(x), x.dtype)])
        for trees, size, end in zip(self._boosters, self.sizes, np.cumsum(self.sizes), strict=True):
            for label in (0, 1):
                supposed[:, -1] = label
                logits = trees.raw_scores(supposed, threads=threads).T
                logits = np.vstack([np.zeros(len(x)), logits]) if size == 2 else logits
                odds = np.exp(logits - logits.max(0))
                found[:, label, end - size : end] = (odds / odds.sum(0)).T
        return found
