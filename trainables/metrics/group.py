"""Gaps between the groups of one attribute, for one class against the rest."""

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantile_bins, ratio
from trainables.metrics.tally import Tally

SAKL_BINS = 10


def pairwise_gap(rates: Array) -> Array:
    """The mean absolute difference over pairs of groups (axis 0) whose rate is defined."""
    i, j = np.triu_indices(len(rates), 1)
    return mean_defined(np.abs(rates[i] - rates[j]))


def largest_gap(rates: Array) -> Array:
    if len(rates) < 2:
        return np.full(rates.shape[1:], np.nan)
    return np.fmax.reduce(rates) - np.fmin.reduce(rates)


class Groups:
    """One attribute's rows. A group with fewer than `fewest` rows of a label has no rate for that label."""

    def __init__(self, tally: Tally, y: Array, groups: Array, fewest: int) -> None:
        self.tally, self.y = tally, y
        self.size = int(groups.max()) + 2
        self.code = groups + 1  # 0 is unknown, which is in no gap
        counts = np.bincount(y * self.size + self.code, minlength=2 * self.size).reshape(2, -1)
        counts[:, 0] = 0
        self.by_label, self.overall = counts >= fewest, counts.sum(0) >= fewest

    def _table(self, bins: Array, size: int) -> Array:
        """[label, group, bin, replicate]."""
        cell = (self.y * self.size + self.code) * size + bins
        return self.tally(cell, 2 * self.size * size).reshape(2, self.size, size, -1)

    def decision_gaps(self, decision: Array) -> dict[str, Array]:
        table = self._table(decision, 2)
        rates = [ratio(table[y, :, 1], table[y].sum(1))[self.by_label[y]] for y in (0, 1)]
        sizes, wrong = table.sum((0, 2)), table[0, :, 1] + table[1, :, 0]
        error = wrong.sum(0) / sizes.sum(0)
        deviation = np.abs(ratio(wrong, sizes)[self.overall] - error) / np.maximum(error, 1 - error)
        return {
            "eo": (pairwise_gap(rates[0]) + pairwise_gap(rates[1])) / 2,
            "eo_max": np.fmax(largest_gap(rates[0]), largest_gap(rates[1])),
            "dp": largest_gap(ratio(table[:, :, 1].sum(0), sizes)[self.overall]),
            "eddi": mean_defined(deviation) if len(deviation) > 1 else error * np.nan,
        }

    def score_gaps(self, score: Array, ranks: Array) -> dict[str, Array]:
        if self.size * (ranks.max() + 1) > 1 << 22:  # many groups of many rows: 1/4096 is close enough
            ranks = quantile_bins(score, 4096)
        distances = []
        for table, measured in zip(self._table(ranks, ranks.max() + 1), self.by_label, strict=True):
            below = table[measured].cumsum(1)
            cdf = ratio(below, below[:, -1:])
            pairs = [np.abs(cdf[i + 1 :] - cdf[i]).max(1) for i in range(len(cdf))]
            distances.append(mean_defined(np.concatenate([np.empty((0, table.shape[-1])), *pairs])))

        smoothed = self._table(quantile_bins(score, SAKL_BINS), SAKL_BINS).sum(0)[self.overall] + 1
        p = smoothed / smoothed.sum(1, keepdims=True)
        # Σ_i Σ_j KL(p_i ‖ p_j), over ordered pairs
        total = (len(p) * (p * np.log(p)).sum(0) - p.sum(0) * np.log(p).sum(0)).sum(0)
        sakl = ratio(total.clip(0), len(p) * (len(p) - 1))
        if np.ptp(score) == 0:  # smoothing alone would show a gap between groups of unequal size
            sakl = sakl * 0
        return {"eo_ks": mean_defined(distances), "sakl": sakl}
