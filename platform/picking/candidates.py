"""The models that one trial can give: its shipped model, with its own threshold or with another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from platform.fronts.intervals import Bootstrap, Interval, metric_interval
from platform.store.records import Trial
from trainables.base.arrays import Array
from trainables.metrics.names import is_own, metric
from trainables.metrics.panel import Scores
from trainables.scoring.rule import Bound
from trainables.scoring.splits import Split
from trainables.scoring.thresholds import Decider, cuts_between


@dataclass(frozen=True)
class Candidate:
    """One model that could be shipped."""

    trial: Trial
    decider: Decider
    bound: Bound | None = None  # under which the rule set its threshold
    moved: bool = False  # its threshold was set by no rule, but to meet constraints

    def scores(self, split: Split) -> Scores:
        """Its output on one split of the trial's stored rows."""
        return replace(split.shipped, decision=self.decider(split.shipped.score, split.panel.groups))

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
        panel, stored = self.val.panel, self.own.trial.results.on("val")[0]
        values = panel.decision_metrics(self.own_scores.decision)
        if len(self.thresholds):
            moved = panel.threshold_metrics(self.own_scores.score[:, 0], self.thresholds)
            values = {name: np.r_[own, moved[name]] for name, own in values.items()}
        if any(is_own(name) and metric(name).reads == "decisions" for name in self.metrics):
            each = [panel.own_metrics(self.candidate(place).scores(self.val)) for place in range(len(self))]
            values |= {name: np.concatenate([found[name] for found in each]) for name in each[0]}
        return values | {name: np.full(len(self), stored[name]) for name in self.metrics if name not in values}


def threshold_grid(score: Array, steps: int) -> Array:
    """Thresholds that flag evenly spaced shares of the rows. Each lies half-way between two scores."""
    levels = np.unique(score.astype(np.float64))
    above = np.unique(np.searchsorted(levels, np.quantile(score, np.arange(1, steps) / steps, method="higher")))
    return cuts_between(levels)[above[above > 0]]
