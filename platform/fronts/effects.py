"""What each searched setting does, with the other settings held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from platform.fronts.intervals import Estimate
from platform.store.records import Trial
from trainables.base.arrays import Array

MOST_LEVELS = 5  # a number with more distinct values than this is fitted by a curve
SPARE_TRIALS = 5  # at least this many more trials than coefficients, to measure the noise


@dataclass(frozen=True)
class SettingEffect:
    """The change in one metric when one setting goes from `start` to `end`."""

    key: str
    start: Any
    end: Any
    change: Estimate


def sorted_values(values: Sequence[Any]) -> list[Any]:
    """A setting's distinct values: numbers in rising order, and then anything else by name."""
    return sorted(set(values), key=lambda value: (0, value) if isinstance(value, int | float) else (1, str(value)))


def varying_only(trials: Sequence[Trial], key: str, keys: Sequence[str], like: Trial) -> dict[Any, Trial]:
    """A trial for each value of `key`, among those whose other `keys` are all as in `like`."""
    others = [other for other in keys if other != key]
    alike = {t.settings[key]: t for t in trials if all(t.settings[other] == like.settings[other] for other in others)}
    return {value: alike[value] for value in sorted_values(list(alike))}


def setting_effects(trials: Sequence[Trial], keys: Sequence[str], name: str) -> list[SettingEffect]:
    """Each setting's effect on the metric `name` on validation, from one additive fit of all the settings.

    A search moves settings together, so a setting taken alone gets the credit for others; the joint fit does not.
    Each fold has its own level, and useless trials are left out.
    The error has two parts: the trials' scatter about the fit, and how much the effect varies over seeds.
    The list is empty if the trials are too few, or cannot tell the settings apart.
    """
    trials = [trial for trial in trials if np.isfinite([trial.mean("val", name), trial.mean("test", name)]).all()]
    trials = [trial for trial in trials if not trial.useless]
    moves: list[tuple[str, Any, Any]] = []
    folds = np.array([trial.fold for trial in trials])
    columns = [(folds == fold).astype(float) for fold in np.unique(folds)]
    first = len(columns)
    for key in keys if trials else ():
        start, ends = _columns([trial.settings[key] for trial in trials])
        moves += [(key, start, end) for end in ends]
        columns += ends.values()
    design, spare = np.transpose(columns), len(trials) - len(columns)
    if spare < SPARE_TRIALS or np.linalg.matrix_rank(design) < len(columns):
        return []
    solver, values = np.linalg.pinv(design), _drawn_in(np.array([trial.mean("val", name) for trial in trials]))
    effects = solver @ values
    scatter = ((values - design @ effects) ** 2).sum() / spare * (solver**2).sum(1)
    seeds = min(len(trial.values("test", name)) for trial in trials)
    by_seed = solver @ _drawn_in(np.array([trial.values("test", name)[:seeds] for trial in trials]))
    errors = np.sqrt(scatter + (by_seed.var(1, ddof=1) / seeds if seeds > 1 else 0))
    return [
        SettingEffect(*move, Estimate(float(effect), float(error), spare).of_metric(name))
        for move, effect, error in zip(moves, effects[first:], errors[first:], strict=True)
    ]


def _drawn_in(values: Array) -> Array:
    """With far outliers moved in to Tukey's outer fences, so that one collapsed trial does not decide the fit."""
    low, high = np.quantile(values, [0.25, 0.75])
    return values.clip(low - 3 * (high - low), high + 3 * (high - low)) if high > low else values


def _columns(values: list[Any]) -> tuple[Any, dict[Any, Array]]:
    """The first value; and for some others, a column whose coefficient is the effect of moving there from it."""
    levels = sorted_values(values)
    places = np.array([levels.index(value) for value in values])
    if len(levels) <= MOST_LEVELS or not all(isinstance(level, int | float) for level in levels):
        return levels[0], {level: (places == place).astype(float) for place, level in enumerate(levels) if place}
    # A parabola in the value's rank, written by its heights at the middle and at the end.
    middle, last = len(levels) // 2, len(levels) - 1
    return levels[0], {
        levels[middle]: places * (places - last) / (middle * (middle - last)),
        levels[last]: places * (places - middle) / (last * (last - middle)),
    }
