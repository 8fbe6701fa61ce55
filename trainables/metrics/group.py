"""Gaps between the groups of one attribute, for one class against the rest."""

import numpy as np

from trainables.base.arrays import Array, mean_defined, ratio
from trainables.metrics.accuracy import auroc, calibration_excess
from trainables.metrics.tally import Tally

SAKL_BINS = 10


def pairwise_gap(rates: Array) -> Array:
    """The mean absolute difference over pairs of groups (axis 0) whose rate is defined."""
    if len(rates) == 2:
        return np.abs(rates[0] - rates[1])
    # In rising order, each rate is the larger one of `place` pairs and the smaller one of the rest.
    defined = (~np.isnan(rates)).sum(0)
    place = np.arange(len(rates)).reshape(-1, *[1] * (rates.ndim - 1))
    total = np.nansum(np.sort(rates, 0) * (2 * place - defined + 1), 0)
    return ratio(total.clip(0), defined * (defined - 1) / 2)


def lowest(rates: Array) -> Array:
    """The lowest rate over groups (axis 0); NaN with fewer than two groups."""
    return np.fmin.reduce(rates) if len(rates) > 1 else np.full(rates.shape[1:], np.nan)


def largest_gap(rates: Array) -> Array:
    """The highest rate less the lowest."""
    return -lowest(-rates) - lowest(rates)


def smallest_ratio(rates: Array) -> Array:
    """The lowest rate over the highest; NaN if all are 0."""
    return ratio(lowest(rates), -lowest(-rates))


class Groups:
    """One attribute's rows. A group with fewer than `fewest` rows of a label has no rate for that label.

    Place 0 on a table's group axis is "unknown", which is in no gap; group g is at place g + 1.
    """

    def __init__(self, tally: Tally, y: Array, groups: Array, fewest: int) -> None:
        self.tally = tally
        self.size = int(groups.max(initial=-1)) + 2
        self._place = groups + 1
        self._cell = y * self.size + self._place
        counts = np.bincount(self._cell, minlength=2 * self.size).reshape(2, -1)
        counts[:, 0] = 0
        self.by_label, self.overall = counts >= max(fewest, 1), counts.sum(0) >= max(fewest, 1)
        self.row_weight = tally.row_weight(self._cell, 2 * self.size).reshape(2, -1)  # by label and group
        self._any_row_weight = tally.row_weight(self._place, self.size)

    def table(self, bins: Array, size: int) -> Array:
        """Counts [label, group, bin, replicate], from each row's bin below `size`."""
        return self.tally(self._cell * size + bins, 2 * self.size * size).reshape(2, self.size, size, -1)

    def decision_gaps(self, table: Array) -> dict[str, Array]:
        """The gaps in decisions, from counts [label, group, decision, ...]."""
        by_label = table.sum(2)
        fpr, tpr = (ratio(table[y, :, 1], by_label[y])[self.by_label[y]] for y in (0, 1))
        sizes, wrong = by_label.sum(0), table[0, :, 1] + table[1, :, 0]
        error = wrong.sum(0) / sizes.sum(0)
        deviation = np.abs(ratio(wrong, sizes)[self.overall] - error) / np.maximum(error, 1 - error)
        tpr_gap, fpr_gap = largest_gap(tpr), largest_gap(fpr)
        return {
            "eo": (pairwise_gap(fpr) + pairwise_gap(tpr)) / 2,
            "eo_max": np.fmax(tpr_gap, fpr_gap),
            "tpr_gap": tpr_gap,
            "fpr_gap": fpr_gap,
            "dp": largest_gap(ratio(table[:, :, 1].sum(0), sizes)[self.overall]),
            "eddi": mean_defined(deviation) if len(deviation) > 1 else error * np.nan,
        } | self._lowest_rates(table)

    def _lowest_rates(self, table: Array) -> dict[str, Array]:
        """The worst group's rates, alone and over the best group's."""
        strata = [*zip(table, self.row_weight, self.by_label, strict=True)]
        strata.append((table.sum(0), self._any_row_weight, self.overall))
        counts = [self.tally.doubting_empty_cells(own[kept], one[kept]).swapaxes(0, 1) for own, one, kept in strata]
        (tnr, fpr), (_, tpr), (passed, flagged) = (ratio(own, own.sum(0)) for own in counts)
        return {
            "dp_ratio": smallest_ratio(flagged),
            "pass_ratio": smallest_ratio(passed),
            "eo_ratio": np.fmin(smallest_ratio(tpr), smallest_ratio(fpr)),
            "min_sensitivity": lowest(tpr),
            "min_specificity": lowest(tnr),
        }

    def min_auroc(self, table: Array) -> Array:
        """From counts [label, group, rank of the score, replicate]."""
        return lowest(auroc(table[:, self.by_label.all(0)].swapaxes(1, 2)))

    def calibration_gap(self, y: Array, score: Array) -> Array:
        """The most by which two groups differ in expected less observed positives per row, in any range of scores."""
        measured = self.by_label.all(0)
        excess = calibration_excess(self.tally, y, score, self._place, self.size)[measured]
        below = ratio(excess, self.tally(self._place, self.size)[measured, None]).cumsum(1)
        start, end = np.triu_indices(below.shape[1], 1)
        return largest_gap(np.concatenate([below, below[:, end] - below[:, start]], 1)).max(0)

    def ks_distance(self, table: Array) -> Array:
        """`eo_ks`, from counts [label, group, rank of the score, replicate]."""
        distances = []
        for counts, measured in zip(table, self.by_label, strict=True):
            below = counts[measured].cumsum(1)
            cdf = ratio(below, below[:, -1:])
            pairs = [np.abs(cdf[i + 1 :] - cdf[i]).max(1) for i in range(len(cdf) - 1)]
            distances.append(mean_defined(np.concatenate([np.empty((0, table.shape[-1])), *pairs])))
        return mean_defined(distances)

    def sakl(self, table: Array) -> Array:
        """The mean KL divergence over ordered pairs of groups, from counts [label, group, bin, replicate]."""
        smoothed = table.sum(0, dtype=np.float64)[self.overall] + 1
        p = smoothed / smoothed.sum(1, keepdims=True)
        logs = np.log(p)
        total = (len(p) * (p * logs).sum(0) - p.sum(0) * logs.sum(0)).sum(0)
        return ratio(total.clip(0), len(p) * (len(p) - 1))
