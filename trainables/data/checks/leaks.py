"""Columns that give away the label, or stand in for an attribute. Only training rows are looked at."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantile_bins, ratio
from trainables.base.errors import BadInput
from trainables.data.checks.joint_leaks import columns_that_give_away, ranks
from trainables.data.checks.readout import read_out
from trainables.data.cohort import Cohort
from trainables.data.reading.table import Column, column_key
from trainables.data.series import Events
from trainables.data.spec import EVERY_FEATURE
from trainables.shape import TRAIN

GIVEAWAY = 0.96  # balanced accuracy, or explained variance, of one column alone
MOST_ROWS = 40_000


@dataclass(frozen=True)
class Leak:
    """Columns that predict the label too well to be true."""

    columns: tuple[str, ...]
    skill: float
    trees_measure: str | None = None  # what `skill` is, if it took boosted trees to find the leak

    def message(self) -> str:
        """What was found, and the ways to go on."""
        name = self.columns[0]
        if self.trees_measure is None:
            return (
                f"column '{name}' gives away the label by itself ({self.skill:.1%} on training rows). Remove it with "
                f"--drop '{name}', or pass --keep '{name}' if it really is known at prediction time"
            )
        quoted = [f"'{column}'" for column in self.columns]
        return (
            f"boosted trees predict the label almost perfectly (out-of-fold {self.trees_measure} {self.skill:.3f}), "
            f"from {', '.join(quoted)}. Use --drop on a column that is known only after the outcome. If all are "
            f"known at prediction time, pass --keep '{EVERY_FEATURE}'"
        )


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


def _class_skill(column: Column, target: Array) -> float:
    """The balanced accuracy of a look-up table on this column, fitted on half of the rows, on the other half."""
    target = target.astype(np.int64)
    classes = target.max() + 1
    bins = _bins(column, max(_bin_count(len(target)), classes))
    size, fit = bins.max() + 1, np.arange(len(target)) % 2 == 0
    counts = np.bincount(bins[fit] * classes + target[fit], minlength=size * classes).reshape(size, classes)
    right = (counts / counts.sum(0).clip(1)).argmax(1)[bins[~fit]] == target[~fit]
    recalls = ratio(np.bincount(target[~fit], right, classes), np.bincount(target[~fit], minlength=classes))
    learnable = counts.sum(0) > 0
    skill = float(mean_defined(recalls[learnable])) if (~np.isnan(recalls[learnable])).sum() > 1 else 0.5
    if classes == 2 and column.kind != "text" and not column.missing.any() and len(target) >= 100:
        skill = max(skill, _best_cut(column.values, target))
    return skill


def _number_skill(column: Column, target: Array, target_ranks: Array) -> float:
    """The share of a numeric label's variance, or of that of its ranks, that this column explains.

    A few huge values hold most of a skewed label's variance, so only the ranks show every monotone copy of it.
    """
    bins, fit = _bins(column, _bin_count(len(target))), np.arange(len(target)) % 2 == 0
    size, skills = bins.max() + 1, []
    for values in (target, target_ranks):
        means = ratio(np.bincount(bins[fit], values[fit], size), np.bincount(bins[fit], minlength=size))
        errors = values[~fit] - np.nan_to_num(means, nan=values.mean())[bins[~fit]]
        skills.append(1 - np.mean(errors**2) / (values.var() or 1))
    present = ~column.missing
    if column.kind != "text" and present.sum() >= max(20, len(target) / 10):
        pair = ranks(column.values[present]), target_ranks if present.all() else ranks(target[present])
        if np.ptp(pair[0]) and np.ptp(pair[1]):
            skills.append(np.corrcoef(*pair)[0, 1] ** 2)
    return float(max(skills))


def _bin_count(rows: int) -> int:
    return int(np.clip(rows // 20, 2, 100))


def _best_cut(values: Array, target: Array) -> float:
    """The balanced accuracy of the best single threshold, which coarse bins would blur."""
    codes = np.unique(values, return_inverse=True)[1]
    below = [np.bincount(codes, target == label).cumsum() / max((target == label).sum(), 1) for label in (0, 1)]
    return float(0.5 + np.abs(below[0] - below[1]).max() / 2) if min(np.bincount(target)) >= 20 else 0.5


def _training_rows(cohort: Cohort) -> Array:
    return np.random.default_rng(0).permutation(np.flatnonzero(cohort.split == TRAIN))[:MOST_ROWS]


def _columns(cohort: Cohort, rows: Array) -> dict[str, Column]:
    """Static columns, and each series by its last value."""
    columns = dict(cohort.features)
    if events := cohort.events:
        order = np.argsort(events.time, kind="stable")
        columns |= {name: _last_in_order(events, column, order) for name, column in events.channels.items()}
    return {name: column.take(rows) for name, column in columns.items()}


def _last_in_order(events: Events, column: Column, order: Array) -> Column:
    last = np.full(events.person.max() + 1, -1 if column.kind == "text" else np.nan)
    seen = order[~column.missing[order]]
    last[events.person[seen]] = column.values[seen]
    return Column(column.kind, last, column.levels)


def _series_summaries(events: Events, rows: Array) -> Iterator[tuple[str, Column]]:
    """What else a model sees of each series: its first value, its number of values and their mean."""
    backwards, people = np.argsort(-events.time, kind="stable"), events.person.max() + 1
    for name, column in events.channels.items():
        seen = ~column.missing
        counts = np.bincount(events.person, seen, people)
        yield name, _last_in_order(events, column, backwards).take(rows)
        yield name, Column("number", counts[rows])
        if column.kind != "text":
            means = ratio(np.bincount(events.person[seen], column.values[seen], people), counts)
            yield name, Column("number", means[rows])


def find_leaks(cohort: Cohort) -> list[Leak]:
    """The columns that give away the label alone, and any others that do so together. `keep` excuses a column."""
    rows = _training_rows(cohort)
    y, task = cohort.y[rows], cohort.label.task
    if len(rows) < 20 or np.ptp(y) == 0 or cohort.spec.stored_columns or EVERY_FEATURE in cohort.spec.keep:
        return []
    columns, kept = _columns(cohort, rows), set(map(column_key, [*cohort.spec.keep, *cohort.source.known_leaks]))
    y_ranks, leaks, classes = ranks(y), [], task != "regression"
    columns = {n: read_out(c, y if classes else y_ranks, cohort.person[rows], classes) for n, c in columns.items()}
    for name, column in columns.items():
        skill = _number_skill(column, y, y_ranks) if task == "regression" else _class_skill(column, y)
        if skill >= GIVEAWAY:
            leaks.append(Leak((name,), round(skill, 3)))
    alone = {leak.columns[0] for leak in leaks}
    if alone & kept or cohort.source.hourly:
        return [leak for leak in leaks if not kept.issuperset(leak.columns)]
    inputs = [*columns.items(), *(_series_summaries(cohort.events, rows) if cohort.events else ())]
    others = [(name, column) for name, column in inputs if name not in alone]
    found = columns_that_give_away(others, y, cohort.person[rows], task) if others else None
    if found is None or kept.issuperset(found.names):
        return leaks
    return [*leaks, Leak(found.names, round(found.skill, 3), "explained variance" if task == "regression" else "AUROC")]


def refuse_leaks(cohort: Cohort) -> None:
    """Raise `BadInput` if columns give away the label."""
    if leaks := find_leaks(cohort):
        several = len(leaks) > 1 and not leaks[-1].trees_measure
        at_once = f". To keep them all, pass --keep '{EVERY_FEATURE}'" if several else ""
        raise BadInput("; ".join(leak.message() for leak in leaks) + at_once)


def find_proxies(cohort: Cohort, most: int = 3) -> dict[str, dict[str, float]]:
    """For each attribute, the columns that best predict it alone, with their balanced accuracy."""
    rows = _training_rows(cohort)
    columns, proxies = _columns(cohort, rows), {}
    for attribute, groups in zip(cohort.attributes, cohort.groups[rows].T, strict=True):
        known = groups >= 0
        person, groups = cohort.person[rows][known], groups[known]
        skills = {
            name: _class_skill(read_out(column.take(known), groups, person, classes=True), groups)
            for name, column in columns.items()
            if len(groups) >= 20
        }
        strongest = sorted(skills, key=lambda name: -skills[name])[:most]
        proxies[attribute.name] = {name: round(skills[name], 3) for name in strongest}
    return proxies
