"""Columns that give away the label only together, as a date of death does with a date of discharge.

A rough model in NumPy screens a small sample first. It takes a few hundredths of a second, and clears nearly all
honest data. Only when it predicts very well is LightGBM imported, to measure how well out of fold.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trainables.base.arrays import Array, quantile_bins
from trainables.base.lightgbm_api import REPEATABLE, load_library
from trainables.data.reading.table import Column
from trainables.shape import Task

# Each is an AUROC, or for a numeric label the share of the variance of its ranks that is explained.
TOO_GOOD = 0.995
SUSPICIOUS = {"binary": 0.93, "multiclass": 0.93, "regression": 0.85}
FEWEST_PER_CLASS = 20  # with fewer rows, a perfect ranking may be luck
SCREEN_ROWS, SCREEN_CELLS, SCREEN_BINS, SCREEN_TREES, SCREEN_DEPTH = 3000, 120_000, 16, 12, 4
FOLDS = 4
NAMED_SHARE = 0.9  # of the trees' gain, which the named columns account for


class Giveaway(NamedTuple):
    """The columns that the trees lean on, the most used first, and how well the trees predict."""

    names: tuple[str, ...]
    skill: float


def ranks(values: Array) -> Array:
    """Ranks as shares between 0 and 1. Equal values have equal ranks."""
    return pd.Series(values).rank(pct=True).to_numpy()


def columns_that_give_away(inputs: list[tuple[str, Column]], y: Array, person: Array, task: Task) -> Giveaway | None:
    """What boosted trees lean on, if they predict `y` almost perfectly. The rows must be in a random order."""
    columns = [column for _, column in inputs]
    if task == "regression":
        y = target = ranks(y)
    else:
        y = y.astype(np.int64)
        target = (y == np.bincount(y).argmax()).astype(float)
        if min(target.sum(), len(y) - target.sum()) < FEWEST_PER_CLASS:
            return None
    if _screen(columns, target, task) < SUSPICIOUS[task]:
        return None
    skill, gains = _out_of_fold(columns, y, pd.factorize(person)[0] % FOLDS, task)
    if skill < TOO_GOOD:
        return None
    shares: Counter[str] = Counter()
    for (name, _), share in zip(inputs, gains / gains.sum(), strict=True):
        shares[name] += share
    names, in_order = zip(*shares.most_common(), strict=True)
    return Giveaway(names[: np.searchsorted(np.cumsum(in_order), NAMED_SHARE) + 1], skill)


def _skill(score: Array, y: Array, task: Task) -> float:
    if task == "regression":
        return float(1 - np.mean((score - y) ** 2) / (y.var() or 1))
    if score.ndim == 2:
        return float(np.mean([_skill(score[:, label], y == label, task) for label in np.unique(y)]))
    if y.all() or not y.any():
        return 0.5
    rank, positive = ranks(score), y.astype(bool)
    return float(0.5 + rank[positive].mean() - rank[~positive].mean())


def _screen(columns: list[Column], target: Array, task: Task) -> float:
    """The skill on a third of a sample of boosted trees that ask the same questions on all their branches."""
    size = int(np.clip(SCREEN_CELLS // len(columns), 600, SCREEN_ROWS))
    if task == "regression":
        rows = np.arange(min(size, len(target)))
    else:
        rows = np.concatenate([np.flatnonzero(target == label)[: size // 2] for label in (0, 1)])
    target, fit = target[rows], np.arange(len(rows)) % 3 > 0
    bins = np.stack([_ordered_bins(column.take(rows), target, fit) for column in columns], 1)
    width = SCREEN_BINS + 1
    cells, score = bins[fit] + width * np.arange(len(columns)), np.full(len(rows), target[fit].mean())
    for _ in range(SCREEN_TREES):
        residual, leaf = (target - score)[fit], np.zeros(len(rows), np.int64)
        for depth in range(SCREEN_DEPTH):
            shape = (2**depth, len(columns), width)
            cell = (cells + leaf[fit, None] * len(columns) * width).ravel()
            sums = np.bincount(cell, residual.repeat(len(columns)), np.prod(shape)).reshape(shape).cumsum(2)
            counts = np.bincount(cell, minlength=np.prod(shape)).reshape(shape).cumsum(2)
            gain = sums**2 / (counts + 1) + (sums[..., -1:] - sums) ** 2 / (counts[..., -1:] - counts + 1)
            column, cut = np.unravel_index(gain.sum(0).argmax(), shape[1:])
            leaf = 2 * leaf + (bins[:, column] > cut)
        leaves = 2**SCREEN_DEPTH
        score += 0.7 * (np.bincount(leaf[fit], residual, leaves) / (np.bincount(leaf[fit], minlength=leaves) + 1))[leaf]
    return _skill(score[~fit], target[~fit], task)


def _ordered_bins(column: Column, target: Array, fit: Array) -> Array:
    """Quantile bins from 1, and 0 for a missing number. Categories are ordered by their mean target."""
    values = column.values
    if column.kind == "text":
        codes, size = values + 1, values.max() + 2
        excess = np.bincount(codes[fit], target[fit] - target.mean(), size)
        values = (excess / (np.bincount(codes[fit], minlength=size) + 5))[codes]  # rare categories stay near 0
    bins, present = np.zeros(len(values), np.int64), ~np.isnan(values)
    levels, codes = np.unique(values[present], return_inverse=True)
    bins[present] = 1 + (codes if len(levels) <= SCREEN_BINS else quantile_bins(values[present], SCREEN_BINS))
    return bins


def _out_of_fold(columns: list[Column], y: Array, fold: Array, task: Task) -> tuple[float, Array]:
    """The mean skill over the folds, and each column's gain. It stops as soon as the mean cannot be too good."""
    load_library()
    import lightgbm

    x = np.stack([np.where(column.missing, np.nan, column.values) for column in columns], 1)
    settings: dict[str, Any] = REPEATABLE | {
        "objective": task,
        "num_class": y.max() + 1 if task == "multiclass" else 1,
        "learning_rate": 0.15,
        "num_leaves": 16,
        "min_data_in_leaf": 5,
        "lambda_l2": 1.0,
    }
    categories = [place for place, column in enumerate(columns) if column.kind == "text"]
    rows = lightgbm.Dataset(x, y, params=settings, categorical_feature=categories).construct()
    shortfall, gains = 0.0, np.zeros(len(columns))
    for held in range(FOLDS):
        fit, out = (rows.subset(np.flatnonzero(mask).tolist()) for mask in (fold != held, fold == held))
        stop = lightgbm.early_stopping(10, verbose=False, min_delta=1e-5 if task == "regression" else 1e-3)
        trees = lightgbm.train(settings, fit, 300, [out], callbacks=[stop])
        shortfall += (1 - _skill(np.asarray(trees.predict(x[fold == held])), y[fold == held], task)) / FOLDS
        gains += trees.feature_importance("gain")
        if 1 - shortfall < TOO_GOOD:
            break
    return 1 - shortfall, gains
