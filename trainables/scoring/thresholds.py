"""From scores to decisions, by a threshold chosen on validation."""

from itertools import product

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.metrics.panel import Panel
from trainables.scoring.group_thresholds import ThresholdMixture, apply_mixtures, fit_mixtures
from trainables.scoring.rule import GAP_LABELS, Bound, Rule


def best_threshold(score: Array, val: Panel, rule: Rule, gap: float | None = None, metric: str = "eo_max") -> float:
    """Half-way between two neighbouring scores; a row is positive if its score is at least this.

    With `gap`, only thresholds that keep `metric` within it count. Flagging nobody or everybody always does.
    """
    if rule.goal == "probability" and gap is None:
        return rule.level
    levels, ranks = np.unique(score.astype(np.float64), return_inverse=True)
    cuts = np.r_[2.0, ((levels[1:] + levels[:-1]) / 2)[::-1], -1.0]  # from no alerts to all

    def flagged(rows: Array | slice) -> Array:
        return np.r_[0, np.bincount(ranks[rows], minlength=len(levels))[::-1].cumsum()]

    alerts, hits = flagged(slice(None)), flagged(val.y == 1)
    merit = _merit(rule, hits, alerts - hits)
    if gap is not None:
        for codes, labels in product(val.groups.T, GAP_LABELS[metric]):
            own = np.where(np.isin(val.y, labels), codes, -1)
            measurable = np.flatnonzero(np.bincount(own[own >= 0]) >= val.min_group)
            if counts := [flagged(own == group) for group in measurable]:
                merit[np.ptp([count / count[-1] for count in counts], axis=0) > gap] = -np.inf
    return float(cuts[merit.argmax()])


def _merit(rule: Rule, hits: Array, false_alerts: Array) -> Array:
    """How well each threshold serves the rule. They run from no alerts to all, and the first of the best is taken."""
    positives, negatives, alerts = hits[-1], false_alerts[-1], hits + false_alerts
    if costs := rule.error_costs(positives / (positives + negatives)):
        return costs[0] * hits - costs[1] * false_alerts
    if rule.goal == "f1":
        return 2 * hits / np.maximum(alerts + positives, 1)
    if rule.goal == "sensitivity":
        return (hits >= rule.level * positives).astype(float)
    if rule.goal == "specificity":
        return np.where(false_alerts <= (1 - rule.level) * negatives + 1e-9, hits, -1.0)
    return np.where(alerts <= rule.level * alerts[-1], alerts, -1.0)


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
