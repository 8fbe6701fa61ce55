"""Boosted trees for the label. They work on plain arrays, and are saved as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.base.lightgbm_api import REPEATABLE, BinnedRows, Booster, grow
from trainables.base.process import threads_for
from trainables.base.weights import at
from trainables.shape import Shape, Task

LARGE_ROWS, VERY_LARGE_ROWS = 10_000, 100_000
MOST_ROUNDS = 400
MOST_LABEL_ROWS = 200_000  # for one part's trees; the parts' samples differ
MOST_ROWS = 50_000  # for the groups, the bins and stopping, where more cost time and change little

Labelled = tuple[Array, Array, Array | None]  # some rows' features, labels and weights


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


def sample(rows: Array, most: int) -> Array:
    """At `most` this many of the rows, always the same ones, in rising order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


class LabelTrees:
    """One set of trees for the label."""

    def __init__(self, text: str) -> None:
        self.text, self.booster = text, Booster(text)

    @classmethod
    def fit(cls, train: Labelled, stop: Labelled, shape: Shape) -> "LabelTrees":
        """Learn from `train`, or a sample if its rows are very many, until the loss on `stop` stops falling."""
        binned = _binned(train, MOST_LABEL_ROWS, shape)
        return cls(grow(binned, MOST_ROUNDS, [_binned(stop, MOST_ROWS, shape, binned)], patience=8)[0])

    @classmethod
    def refit(cls, train: Labelled, members: Sequence["LabelTrees"], shape: Shape) -> "LabelTrees":
        """Learn from all the members' rows, for as many rounds as they took on average."""
        rounds = round(np.mean([member.booster.rounds for member in members]))
        return cls(grow(_binned(train, MOST_LABEL_ROWS, shape), rounds)[0])

    def logits(self, x: Array) -> Array:
        """[rows, outputs]; for a numeric label, its value."""
        return self.booster.raw_scores(x)


def _tree_settings(shape: Shape) -> dict[str, Any]:
    rows = min(shape.train_rows, MOST_LABEL_ROWS)
    settings = label_settings(shape.task, shape.outputs, rows, shape.features)
    if rows > LARGE_ROWS:  # a third of the time, for about the same accuracy
        settings |= {"learning_rate": 0.25, "lambda_l2": 5.0, "bin_construct_sample_cnt": MOST_ROWS}
    if rows > VERY_LARGE_ROWS:  # and half of that
        settings |= {"learning_rate": 0.3, "num_leaves": 48}
    return settings | {"num_threads": threads_for(rows)}  # by columns, the trees do not depend on it


def _binned(labelled: Labelled, most: int, shape: Shape, bins: BinnedRows | None = None) -> BinnedRows:
    x, y, weights = labelled
    rows = sample(np.arange(len(x)), most) if len(x) > most else slice(None)
    return BinnedRows.of(x[rows], y[rows], _tree_settings(shape), at(weights, rows), bins)
