"""From scores to decisions, by a threshold chosen on validation."""

from itertools import product

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.weights import at
from trainables.metrics.panel import Panel
from trainables.scoring.group_thresholds import ThresholdMixture, apply_mixtures, fit_mixtures
from trainables.scoring.rule import GAP_LABELS, Bound, Rule


def best_threshold(score: Array, val: Panel, rule: Rule, gap: float | None = None, metric: str = "eo_max") -> float:
    """Half-way between two neighbouring scores; a row is positive if its score is at least this.

    With `gap`, only thresholds that keep `metric` within it count. Flagging nobody or everybody always does.
    """
    if rule.cutoff is not None and gap is None:
        return rule.cutoff
    levels, ranks = np.unique(score.astype(np.float64), return_inverse=True)

    def flagged(rows: Array) -> Array:
        """The share of these rows that each threshold flags, from no alerts to all."""
        counts = np.r_[0, np.bincount(ranks[rows], at(val.weights, rows), len(levels))[::-1].cumsum()]
        return counts / (counts[-1] or 1)

    rates = flagged(val.y == 1), flagged(val.y == 0), val.positive_share
    merit = np.where(rule.shortfall(*rates) > 0, -np.inf, rule.merit(*rates).round(12))  # the first of equals wins
    if gap is not None:
        for codes, labels in product(val.groups.T, GAP_LABELS[metric]):
            own = np.where(np.isin(val.y, labels), codes, -1)
            measurable = np.flatnonzero(np.bincount(own[own >= 0]) >= val.min_group)
            if shares := [flagged(own == group) for group in measurable]:
                merit[np.ptp(shares, axis=0) > gap] = -np.inf
    return float(cuts_between(levels)[::-1][merit.argmax()])


def cuts_between(levels: Array) -> Array:
    """A threshold below these rising scores, one between each two, and one above them."""
    middle = levels[:-1] / 2 + levels[1:] / 2
    middle = np.where(middle > levels[:-1], middle, levels[1:])  # two floats may have none between them
    return np.r_[min(-1.0, 2 * levels[0]), middle, max(2.0, 2 * levels[-1])]


class Decider(BaseModel):
    """With two classes, one threshold or one mixture of them for each group. Otherwise the likeliest class."""

    threshold: float | None = None
    mixtures: list[ThresholdMixture] = []
    regression: bool = False

    @classmethod
    def fit(cls, score: Array, val: Panel, rule: Rule, bound: Bound | None) -> "Decider":
        """Choose on the validation rows' scores, by the rule and within any bound."""
        if val.classes != 2:
            return cls(regression=not val.classes)
        if bound and bound.by_group:
            common = best_threshold(score[:, 0], val, rule)
            return cls(threshold=common, mixtures=fit_mixtures(score[:, 0], val, rule, bound, common))
        if bound:
            return cls(threshold=best_threshold(score[:, 0], val, rule, bound.gap, bound.metric))
        return cls(threshold=best_threshold(score[:, 0], val, rule))

    def __call__(self, score: Array, groups: Array) -> Array:
        if self.threshold is None:
            return score[:, 0] if self.regression else score.argmax(1)
        if self.mixtures:
            return apply_mixtures(self.mixtures, score[:, 0].astype(np.float64), groups)
        return (score[:, 0].astype(np.float64) >= self.threshold).astype(np.int64)
