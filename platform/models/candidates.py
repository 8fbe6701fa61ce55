"""The models that one trial can give: the mean of its seeds, with its own threshold or with another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from platform.fronts.intervals import Bootstrap, Interval, metric_interval
from platform.store.records import Trial
from trainables.base.arrays import Array
from trainables.metrics.names import needs_dependence
from trainables.metrics.panel import Scores
from trainables.scoring.predictions import Split
from trainables.scoring.rule import Bound
from trainables.scoring.thresholds import Decider


@dataclass(frozen=True)
class Candidate:
    """One model that could be shipped."""

    trial: Trial
    decider: Decider
    bound: Bound | None = None  # under which the rule set its threshold
    moved: bool = False  # its threshold was set by no rule, but to meet constraints

    def scores(self, split: Split) -> Scores:
        """Its output on one split of the trial's stored rows."""
        score = split.mean_score
        return Scores(score, self.decider(score, split.panel.groups), split.mean_changes, split.mean_quantiles)

    def intervals(self, split: Split) -> dict[str, Interval]:
        """Every metric on that split, with its 95% interval over people."""
        samples = Bootstrap(split.panel, split.person).samples([self.scores(split)])
        return {name: metric_interval(name, found) for name, found in samples.items()}


@dataclass(frozen=True)
class CandidateFamily:
    """One trial's candidates on validation. The first is `own`, and the others follow the rising `thresholds`."""

    own: Candidate
    val: Split
    thresholds: Array
    metrics: Sequence[str]  # those that the choice will need

    def __len__(self) -> int:
        return 1 + len(self.thresholds)

    def candidate(self, place: int) -> Candidate:
        """The candidate at this place."""
        if place == 0:
            return self.own
        return Candidate(self.own.trial, Decider(threshold=float(self.thresholds[place - 1])), moved=True)

    @cached_property
    def own_scores(self) -> Scores:
        """The first candidate's output."""
        return self.own.scores(self.val)

    @cached_property
    def values(self) -> dict[str, Array]:
        """Every metric of decisions, and those of `metrics` that judge scores, with an entry for each candidate."""
        panel = self.val.panel
        values = panel.decision_metrics(self.own_scores.decision)
        if len(self.thresholds):
            moved = panel.threshold_metrics(self.own_scores.score[:, 0], self.thresholds)
            values = {name: np.r_[own, moved[name]] for name, own in values.items()}
        of_scores = [name for name in self.metrics if name not in values]
        if len(self.val.seeds) == 1:  # the trial's figures are already those of the mean
            return values | {name: np.full(len(self), self.own.trial.mean("val", name)) for name in of_scores}
        measured = panel.score_metrics(self.own_scores, needs_dependence(of_scores)) if of_scores else {}
        return values | {name: np.repeat(measured[name], len(self)) for name in of_scores}


def threshold_grid(score: Array, steps: int) -> Array:
    """Thresholds that flag evenly spaced shares of the rows. Each lies half-way between two scores."""
    levels = np.unique(score.astype(np.float64))
    shares = np.arange(1, steps) / steps
    above = np.unique(np.searchsorted(levels, np.quantile(score, shares, method="higher")))
    above = above[above > 0]
    return (levels[above - 1] + levels[above]) / 2
