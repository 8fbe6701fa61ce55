"""Which settings matter."""

from collections.abc import Sequence

import numpy as np

from platform.store.records import Trial
from trainables.base.arrays import Array, quantile_bins


def _codes(values: list[object]) -> Array:
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 6 and all(isinstance(value, int | float) for value in values):
        return quantile_bins(np.array(values, float), int(np.clip(len(values) // 6, 2, 10)))
    return np.array([distinct.index(value) for value in values])


def importance(trials: Sequence[Trial], key: str, objective: str) -> float:
    """The share of the objective's rank variance on validation that this setting explains alone (ε²)."""
    trials = [trial for trial in trials if np.isfinite(trial.mean("val", objective))]
    codes = np.unique(_codes([trial.settings[key] for trial in trials]), return_inverse=True)[1]
    values = np.array([trial.mean("val", objective) for trial in trials])
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    if len(trials) <= len(set(codes)) or not ranks.var():
        return 0.0
    within = ((ranks - (np.bincount(codes, ranks) / np.bincount(codes))[codes]) ** 2).sum()
    return float(max(0, 1 - within / (len(ranks) - codes.max() - 1) / ranks.var(ddof=1)))
