"""Sums of rows by cell. Every metric is a function of such sums, so one code serves estimate and bootstrap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, quantile_bins

BOOTSTRAP_BINS = 128


@dataclass(frozen=True)
class Tally:
    """Adds up rows: once each, or with a weight for each replicate of a bootstrap."""

    weights: Array | None = None  # float32 [rows, replicates]; None counts each row once

    def __call__(self, cell: Array, size: int, values: Array | None = None) -> Array:
        """[size, replicates]: the count, or the sum of `values`, in each cell."""
        if self.weights is None:
            return np.bincount(cell, values, size).astype(np.float64)[:, None]
        from scipy import sparse  # only reports need it

        entries = np.ones(len(cell), np.float32) if values is None else values.astype(np.float32)
        return sparse.csc_array((entries, cell, np.arange(len(cell) + 1)), (size, len(cell))) @ self.weights

    def mean(self, values: Array) -> Array:
        """[..., replicates] from [..., rows]. Each call reads all the weights, so stack values into one call."""
        if self.weights is None:
            return values.mean(-1, dtype=np.float64)[..., None]
        return (values.astype(np.float32, copy=False) @ self.weights).astype(float) / self.totals

    @cached_property
    def totals(self) -> Array:
        """[replicates]: the summed weights; 1 if there are none."""
        return np.ones(1) if self.weights is None else self.weights.sum(0).clip(1e-9)

    def total(self, rows: int) -> Array:
        """[replicates]: the summed weight of all the rows, of which there are `rows`."""
        return np.full(1, rows) if self.weights is None else self.totals

    def of(self, rows: Array) -> "Tally":
        """The tally of some of the rows."""
        return self if self.weights is None else Tally(self.weights[rows])

    def ranks(self, score: Array) -> Array:
        """Exact ranks; or, for a bootstrap, which only needs each replicate's deviation, quantile bins."""
        if self.weights is None or len(score) <= BOOTSTRAP_BINS:
            return np.unique(score, return_inverse=True)[1]
        return quantile_bins(score, BOOTSTRAP_BINS)
