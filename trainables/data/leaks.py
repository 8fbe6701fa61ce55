"""Columns that give away the label, or stand in for an attribute. Only training rows are looked at."""

from collections.abc import Iterator

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantile_bins, ratio
from trainables.base.errors import BadInput
from trainables.data.cohort import Cohort
from trainables.data.reading.table import Column, column_key
from trainables.shape import TRAIN

GIVEAWAY = 0.96  # balanced accuracy, or explained variance, of one column alone
MOST_ROWS = 40_000


def _bins(column: Column, count: int) -> Array:
    """Categories, or quantile bins of a number. Being missing is a bin too."""
    bins, present = np.zeros(len(column.values), np.int64), ~column.missing
    values = column.values[present]
    levels, codes = np.unique(values, return_inverse=True)
    if column.kind != "text" and len(levels) > count:
        # Bins open on either side, so that a value which many rows share gets one of its own.
        codes = quantile_bins(values, count) + count - quantile_bins(-values, count)
    bins[present] = codes + 1
    return bins


def _skill(column: Column, target: Array, regression: bool = False) -> float:
    """How well a look-up table on this column, fitted on half of the rows, predicts the other half."""
    bins = _bins(column, int(np.clip(len(target) // 20, 2, 100)))
    size, fit = bins.max() + 1, np.arange(len(target)) % 2 == 0
    if regression:
        means = ratio(np.bincount(bins[fit], target[fit], size), np.bincount(bins[fit], minlength=size))
        errors = target[~fit] - np.nan_to_num(means, nan=target.mean())[bins[~fit]]
        return float(1 - np.mean(errors**2) / (target.var() or 1))
    target = target.astype(np.int64)
    classes = target.max() + 1
    counts = np.bincount(bins[fit] * classes + target[fit], minlength=size * classes).reshape(size, classes)
    right = (counts / counts.sum(0).clip(1)).argmax(1)[bins[~fit]] == target[~fit]
    skill = float(mean_defined(ratio(np.bincount(target[~fit], right), np.bincount(target[~fit]))))
    if classes == 2 and column.kind != "text" and not column.missing.any() and len(target) >= 100:
        skill = max(skill, _best_cut(column.values, target))
    return skill


def _best_cut(values: Array, target: Array) -> float:
    """The balanced accuracy of the best single threshold, which coarse bins would blur."""
    codes = np.unique(values, return_inverse=True)[1]
    below = [np.bincount(codes, target == label).cumsum() / max((target == label).sum(), 1) for label in (0, 1)]
    return float(0.5 + np.abs(below[0] - below[1]).max() / 2) if min(np.bincount(target)) >= 20 else 0.5


def _sample(cohort: Cohort) -> tuple[Array, dict[str, Column]]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(cohort.split == TRAIN))[:MOST_ROWS]
    return rows, {name: column.take(rows) for name, column in _columns(cohort)}


def _columns(cohort: Cohort) -> Iterator[tuple[str, Column]]:
    """Static columns, and each series by its last value."""
    yield from cohort.features.items()
    if events := cohort.events:
        order = np.argsort(events.time, kind="stable")
        for name, column in events.channels.items():
            last = np.full(len(cohort.y), -1 if column.kind == "text" else np.nan)
            seen = order[~column.missing[order]]
            last[events.person[seen]] = column.values[seen]
            yield name, Column(column.kind, last, column.levels)


def find_leaks(cohort: Cohort) -> dict[str, float]:
    rows, columns = _sample(cohort)
    if len(rows) < 20 or np.ptp(cohort.y[rows]) == 0:
        return {}
    kept, regression = set(map(column_key, cohort.spec.keep)), cohort.label.task == "regression"
    skills = {name: _skill(c, cohort.y[rows], regression) for name, c in columns.items() if name not in kept}
    return {name: round(skill, 3) for name, skill in skills.items() if skill >= GIVEAWAY}


def leak_message(name: str, skill: float) -> str:
    return (
        f"column '{name}' gives away the label by itself ({skill:.1%} on training rows). Remove it with "
        f"--drop '{name}', or pass --keep '{name}' if it really is known at prediction time"
    )


def refuse_leaks(cohort: Cohort) -> None:
    if leaks := find_leaks(cohort):
        raise BadInput("; ".join(leak_message(name, skill) for name, skill in leaks.items()))


def find_proxies(cohort: Cohort, most: int = 3) -> dict[str, dict[str, float]]:
    """For each attribute, the columns that best predict it alone, with their balanced accuracy."""
    rows, columns = _sample(cohort)
    proxies = {}
    for attribute, groups in zip(cohort.attributes, cohort.groups[rows].T, strict=True):
        known = groups >= 0
        skills = {n: _skill(c.take(known), groups[known]) for n, c in columns.items() if known.sum() >= 20}
        strongest = sorted(skills, key=lambda name: -skills[name])[:most]
        proxies[attribute.name] = {name: round(skills[name], 3) for name in strongest}
    return proxies
