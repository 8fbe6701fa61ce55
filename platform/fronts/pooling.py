"""The folds of one data set, pooled. Each fold chooses on its own rows, and their test rows are then measured together.

A gap is taken from the summed counts, since a mean of the folds' gaps would keep all their noise as bias.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from platform.fronts.intervals import Bootstrap, Estimate, Samples, difference, each_seed
from trainables.base.arrays import Array, ratio
from trainables.metrics.names import is_metric, metric
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import Split


def is_mean_over_folds(name: str) -> bool:
    """Whether a metric is averaged, and not pooled: it ranks the rows of one model, or it has no noise floor."""
    return name in ("auroc", "auprc") or (is_metric(name) and metric(name).kind == "graph")


@dataclass(frozen=True)
class Pooled:
    """The test figures of one model from each fold."""

    samples: Samples
    by_fold: dict[str, Array]  # [folds]: each fold's own value
    without_fold: dict[str, Array]  # [folds]: the pooled value when that fold is left out

    def value(self, name: str) -> float:
        """The pooled value, averaged over seeds."""
        return float(self.samples[name][:, 0].mean())

    def spread(self, name: str) -> float:
        """The standard deviation of the folds' own values; NaN unless two folds have one."""
        values = self.by_fold[name][~np.isnan(self.by_fold[name])]
        return float(values.std(ddof=1)) if len(values) > 1 else math.nan


class FoldPool:
    """The test rows of several folds as one set of rows, on which people are resampled as their own fold does."""

    def __init__(self, bootstraps: Sequence[Bootstrap], test_share: float, by_rows: bool = False) -> None:
        """`test_share` is one over the number of folds that the data has. `by_rows` weighs a mean by their sizes."""
        panels = [bootstrap.panel for bootstrap in bootstraps]
        self.folds, self.test_share = len(panels), test_share
        self._weights = np.array([own.tally.total(len(own.y))[0] if by_rows else 1 for own in panels])
        panel = Panel.joined(panels)
        self.bootstrap = bootstraps[0]
        if self.folds > 1:
            self.bootstrap = Bootstrap.with_draws(panel, np.concatenate([each.draws for each in bootstraps]))
        fold = np.repeat(np.arange(self.folds), [len(own.y) for own in panels])
        kept = fold[:, None] != np.arange(-1, self.folds)  # all the rows, and then all but each fold's
        self._leaving_out = panel.resampled(kept)

    @property
    def panel(self) -> Panel:
        """All the test rows."""
        return self.bootstrap.panel

    @staticmethod
    def scores(splits: Sequence[Split]) -> list[Scores]:
        """For each seed, its output on all the test rows, from each fold's test split."""
        each = list(zip(*(split.seeds.values() for split in splits), strict=False))
        joined = {tuple(map(id, seed)): seed for seed in each}  # seeds that share their scores still do so when pooled
        pooled = {key: Scores.joined(seed) for key, seed in joined.items()}
        return [pooled[tuple(map(id, seed))] for seed in each]

    def pool(self, seeds: Sequence[Scores], samples: Sequence[Samples], dependence: bool = True) -> Pooled:
        """From the `scores` and each fold's own samples. Without scores, every metric is a mean over the folds."""
        by_fold = {name: np.array([own[name][:, 0].mean() for own in samples]) for name in samples[0]}
        if self.folds == 1:
            return Pooled(samples[0], by_fold, by_fold)
        pooled = self.bootstrap.samples(seeds, dependence=dependence) if seeds else {}
        measured = each_seed(lambda scores: self._leaving_out.measure(scores, dependence), seeds)
        without_fold = {name: np.mean([found[name][1:] for found in measured], 0) for name in pooled}
        for name in filter(is_mean_over_folds, by_fold) if seeds else by_fold:
            pooled[name] = _mean(np.array([own[name][: len(seeds) or 1] for own in samples]), self._weights)
            without_fold[name] = _mean(by_fold[name], self._weights * (1 - np.eye(self.folds)))
        return Pooled(pooled, by_fold, without_fold)

    def difference(self, a: Pooled, b: Pooled, name: str) -> Estimate:
        """a − b in one metric."""
        found = difference(a.samples[name], b.samples[name])
        return self.across_folds(found, a.without_fold[name] - b.without_fold[name])

    def across_folds(self, found: Estimate, without_fold: Array) -> Estimate:
        """A difference with the error of Nadeau and Bengio's corrected t-test. With one fold, it keeps its own.

        Folds share training rows, so the variance of their mean is not 1/k of theirs, but about 1/k + test/train of
        it. What a fold adds to a pooled figure is its jackknife pseudo-value, which for a mean is its own value.
        """
        if self.folds == 1:
            return found
        pseudo_spread = (self.folds - 1) * without_fold.std(ddof=1)
        factor = 1 / self.folds + self.test_share / (1 - self.test_share)
        return found._replace(error=float(pseudo_spread * math.sqrt(factor)), freedom=self.folds - 1)


def _mean(values: Array, weights: Array) -> Array:
    """Over the folds, which are the first axis of `values` and the last of `weights`. A site may have no value."""
    return ratio(np.tensordot(weights, np.nan_to_num(values), 1), np.tensordot(weights, ~np.isnan(values), 1))
