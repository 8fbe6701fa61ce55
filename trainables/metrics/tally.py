"""Sums of rows by cell. Every metric is a function of such sums, so one code serves estimate and bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, quantile_bins
from trainables.base.weights import at, or_ones

BOOTSTRAP_BINS = 128


@dataclass(frozen=True)
class Tally:
    """Adds up rows, each as often as its weight says: exactly, or once for each replicate of a resampling."""

    weights: Array | None = None  # [rows]: how much of the population each row stands for; None is 1 each
    draws: Array | None = None  # float32 [rows, replicates]: how often each replicate drew each row
    is_bootstrap: bool = False  # the first replicate is the rows as they are, and the others resample them

    def __call__(self, cell: Array, size: int, values: Array | None = None) -> Array:
        """[size, replicates]: the count, or the sum of `values`, in each cell."""
        values = self.weights if values is None else self._weighted(values)
        if self.draws is None:
            return np.bincount(cell, values, size).astype(np.float64)[:, None]
        from scipy import sparse  # only reports need it

        entries = np.ones(len(cell), np.float32) if values is None else values.astype(np.float32)
        return sparse.csc_array((entries, cell, np.arange(len(cell) + 1)), (size, len(cell))) @ self.draws

    def mean(self, values: Array) -> Array:
        """[..., replicates] from [..., rows]. Each call reads all the draws, so stack values into one call."""
        return self._sum(self._weighted(values)) / self.total(values.shape[-1])

    def total(self, rows: int) -> Array:
        """[replicates]: the summed weight of all the rows, of which there are `rows`."""
        return np.full(1, rows) if self.weights is None and self.draws is None else self._totals

    def each(self, function: Callable[[Array, Array], float], rows: int) -> Array:
        """[replicates]: a function of the rows that each drew, as often as it drew them, and of their weights."""
        weights = or_ones(self.weights, rows)
        counts = np.ones((1, rows), np.int8) if self.draws is None else self.draws.T.astype(np.int8, order="C")
        drawn = (np.repeat(np.arange(rows), own) for own in counts)
        return np.array([function(own, weights[own]) for own in drawn])

    def constant(self, value: float) -> Array:
        """[replicates]: this value in each."""
        return np.full(1 if self.draws is None else self.draws.shape[1], value)

    def of(self, rows: Array) -> "Tally":
        """The tally of some of the rows."""
        return Tally(at(self.weights, rows), at(self.draws, rows), self.is_bootstrap)

    def row_weight(self, cell: Array, size: int) -> Array:
        """[size]: the mean weight of each cell's rows; 1 if it has none."""
        if self.weights is None:
            return np.ones(size)
        rows = np.bincount(cell, minlength=size)
        return np.where(rows > 0, np.bincount(cell, self.weights, size) / rows.clip(1), 1)

    def doubting_empty_cells(self, counts: Array, row_weight: Array) -> Array:
        """In a bootstrap, an empty cell gets one row that counts twice or not at all. Its rate would else seem sure.

        `counts` is [groups, decisions, replicates], and `row_weight` is what a row of each group weighs.
        """
        if not self.is_bootstrap:
            return counts
        drawn = np.random.default_rng(0).choice([0.0, 2.0], counts.shape) * (counts[..., :1] == 0)
        drawn[..., 0] = 0
        return counts + drawn * row_weight[:, None, None]

    def ranks(self, score: Array) -> Array:
        """Exact ranks; or, for a resampling, which only needs each replicate's deviation, quantile bins."""
        if self.draws is None or len(score) <= BOOTSTRAP_BINS:
            return np.unique(score, return_inverse=True)[1]
        return quantile_bins(score, BOOTSTRAP_BINS)

    def _weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def _sum(self, values: Array) -> Array:
        if self.draws is None:
            return values.sum(-1, dtype=np.float64)[..., None]
        return (values.astype(np.float32, copy=False) @ self.draws).astype(float)

    @cached_property
    def _totals(self) -> Array:
        if self.weights is None and self.draws is not None:
            return self.draws.sum(0).clip(1e-9)
        return self._sum(np.asarray(self.weights)).clip(1e-9)
