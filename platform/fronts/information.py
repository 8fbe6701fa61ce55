"""ξ = I(score; group | label): how much a model's held-out scores tell of the group, beyond what the label does."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from platform.fronts.intervals import Bootstrap, Interval, each_seed, gap_interval
from trainables.base.arrays import Array, intersect, quantile_bins
from trainables.metrics.dependence import LABEL_BINS
from trainables.metrics.floor import shuffle_within_labels
from trainables.metrics.panel import Scores
from trainables.metrics.tally import Tally

SCORE_BINS = 8
PERMUTATIONS = 30


def conditional_information(bootstrap: Bootstrap, seeds: Sequence[Scores]) -> Interval:
    """ξ in nats, with its 95% interval, from the counts of score bins by label and by intersection of groups.

    Counts show some information by chance. As much as they show with the groups permuted within labels is taken
    off, and what is left is never below zero. Bins lose a little, so the true ξ may be somewhat larger.
    """
    panel, rng = bootstrap.panel, np.random.default_rng(0)
    stratum = panel.y if panel.classes else quantile_bins(panel.y, LABEL_BINS)
    group = intersect(panel.groups)
    bins = each_seed(lambda scores: _score_bins(scores.score, stratum), seeds)
    chance = []
    for turn in range(PERMUTATIONS):
        permuted = group[shuffle_within_labels(panel.y, panel.classes, rng)]
        chance.append(_information(panel.tally, stratum, permuted, bins[turn % len(bins)]))
    tally = bootstrap.resampled.tally
    samples = np.array(each_seed(lambda own: _information(tally, stratum, group, own), bins))
    _, low, high = gap_interval(np.sqrt(samples))  # the root of an information behaves as a gap does
    floor = float(np.mean(chance))
    value = max(float(samples[:, 0].mean()) - floor, 0)
    return Interval(value, min(low**2, value), max(high**2 - floor, value))


def _score_bins(score: Array, stratum: Array) -> Array:
    """Quantile bins within each stratum; with several classes, of the true class's probability."""
    bins = np.zeros(len(score), np.int64)
    for label in np.unique(stratum):
        rows = stratum == label
        bins[rows] = quantile_bins(score[rows, label if score.shape[1] > 1 else 0], SCORE_BINS)
    return bins


def _information(tally: Tally, stratum: Array, group: Array, bins: Array) -> Array:
    """[replicates]: the conditional mutual information of the counts. Rows of an unknown group are left out."""
    shape = (stratum.max() + 1, group.max() + 2, SCORE_BINS)
    cell = np.ravel_multi_index((stratum, group + 1, bins), shape)
    counts = tally(cell, int(np.prod(shape))).reshape(*shape, -1)[:, 1:].astype(float)

    def n_log_n(summed: tuple[int, ...]) -> Array:
        margin = counts.sum(summed, keepdims=True)
        return xlogy(margin, margin).sum((0, 1, 2))

    total = n_log_n(()) + n_log_n((1, 2)) - n_log_n((1,)) - n_log_n((2,))
    return total.clip(0) / counts.sum((0, 1, 2)).clip(1)
