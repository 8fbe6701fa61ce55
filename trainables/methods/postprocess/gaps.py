"""Gaps between groups' rates, written as linear functions of how many rows are flagged in each cell."""

from itertools import permutations

import numpy as np

from trainables.base.arrays import Array
from trainables.metrics.panel import Panel
from trainables.scoring.rule import GAP_LABELS


class CellCounts:
    """Rows counted by label and group. Under each label, the last cell holds all its rows, of whatever group.

    Args:
        panel: The rows' labels and groups.
        sizes: How many groups each attribute has.
    """

    def __init__(self, panel: Panel, sizes: list[int]) -> None:
        self.panel, self.sizes = panel, sizes
        # An unknown group (−1) gets the code 0 under its label, and is dropped after counting.
        self._codes = [panel.y * (size + 1) + codes + 1 for codes, size in zip(panel.groups.T, sizes, strict=True)]
        self.totals = self.count(np.ones(len(panel.y), bool))

    def count(self, flagged: Array) -> Array:
        """[2, groups + 1]: how many rows of each cell are flagged."""
        rows = np.flatnonzero(flagged)
        tables = [
            np.bincount(codes[rows], minlength=2 * (size + 1)).reshape(2, -1)[:, 1:]
            for codes, size in zip(self._codes, self.sizes, strict=True)
        ]
        return np.column_stack([*tables, np.bincount(self.panel.y[rows], minlength=2)])

    def rate(self, labels: list[int], group: int = -1) -> Array:
        """The weights that turn flattened counts into the share flagged among these labels, in a group or in all."""
        weights = np.zeros(self.totals.shape)
        weights[labels, group] = 1 / self.totals[labels, group].sum()
        return weights.ravel()

    def differences(self, metric: str) -> Array:
        """[pairs, cells]: weights for the differences in rate, of which a gap such as `dp.sex` is the largest.

        As in the reported metric, a group with too few rows has no rate.
        """
        gap, _, only = metric.partition(".")
        rows = [np.zeros(self.totals.size)]
        for attribute, size, end in zip(self.panel.attributes, self.sizes, np.cumsum(self.sizes), strict=True):
            if only in ("", attribute):
                for labels in GAP_LABELS[gap]:
                    counts = self.totals[labels].sum(0)
                    measured = [group for group in range(end - size, end) if counts[group] >= self.panel.min_group]
                    rates = [self.rate(labels, group) for group in measured]
                    rows += [first - second for first, second in permutations(rates, 2)]
        return np.array(rows[1:] or rows)
