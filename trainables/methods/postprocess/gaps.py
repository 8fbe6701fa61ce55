"""Gaps between groups' rates, written as linear functions of how many rows are flagged in each cell."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from trainables.base.arrays import Array
from trainables.base.weights import at
from trainables.metrics.names import RATIOS, WORST_GROUP
from trainables.metrics.panel import Panel
from trainables.scoring.rule import GAP_LABELS

_OF_ROWS_PASSED = ("pass_ratio", "min_specificity")  # their rates are of the rows that are not flagged
LEAST_RATE = 0.01  # by which a ratio's slopes are divided


class GapTerms(NamedTuple):
    """A metric's distance from its ideal is the largest of some fractions, each linear above and below.

    For rates a and b, they are (a − b) / 1 for a difference, (a − b) / a for a ratio, and (1 − a) / 1 for the worst
    group's rate. Each array is [fractions, cells + 1]: a weight for each cell's count, and then a constant.
    """

    top: Array
    bottom: Array

    def values(self, counts: Array) -> Array:
        """[fractions]. A ratio of nothing to nothing is undefined, and so meets no bound."""
        top, bottom = (part @ np.r_[counts, 1] for part in self)
        return np.where(bottom > 1e-12, top / np.maximum(bottom, 1e-12), 1)

    def linear(self, counts: Array, limits: Array) -> tuple[Array, Array]:
        """Each fraction's bound as a linear one: its slopes [fractions, cells], and its excess at these counts."""
        scale = np.maximum(self.bottom @ np.r_[counts, 1], LEAST_RATE)
        weights = (self.top - limits[:, None] * self.bottom) / scale[:, None]
        return weights[:, :-1], weights @ np.r_[counts, 1]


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
        everyone = np.ones(len(panel.y), bool)
        self.totals, self._people = self.count(everyone), self.count(everyone, weighted=False)

    def count(self, flagged: Array, weighted: bool = True) -> Array:
        """[2, groups + 1]: the summed weight of each cell's flagged rows, or their number."""
        rows = np.flatnonzero(flagged)
        weights = at(self.panel.weights, rows) if weighted else None
        tables = [
            np.bincount(codes[rows], weights, 2 * (size + 1)).reshape(2, -1)[:, 1:]
            for codes, size in zip(self._codes, self.sizes, strict=True)
        ]
        return np.column_stack([*tables, np.bincount(self.panel.y[rows], weights, 2)])

    def rate(self, labels: list[int], group: int = -1) -> Array:
        """The weights that turn flattened counts into the share flagged among these labels, in a group or in all."""
        weights = np.zeros(self.totals.shape)
        weights[labels, group] = 1 / self.totals[labels, group].sum()
        return weights.ravel()

    def terms(self, metric: str) -> GapTerms:
        """Those of a metric such as `dp.sex`. As in the reported metric, a group with too few rows has no rate."""
        gap, _, only = metric.partition(".")
        one = np.r_[np.zeros(self.totals.size), 1]
        found = []
        for attribute, size, end in zip(self.panel.attributes, self.sizes, np.cumsum(self.sizes), strict=True):
            for labels in GAP_LABELS[gap] if only in ("", attribute) else ():
                counts = self._people[labels].sum(0)
                measured = [group for group in range(end - size, end) if counts[group] >= self.panel.min_group]
                rates = [np.r_[self.rate(labels, group), 0] for group in measured]
                if gap in _OF_ROWS_PASSED:
                    rates = [one - rate for rate in rates]
                if gap in WORST_GROUP:
                    found += [(one - rate, one) for rate in rates]
                else:
                    found += [(high - low, high if gap in RATIOS else one) for high, low in permutations(rates, 2)]
        return GapTerms(*np.swapaxes(found or [(0 * one, one)], 0, 1))
