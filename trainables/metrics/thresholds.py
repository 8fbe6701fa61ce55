"""From scores to decisions, by a threshold chosen on validation."""

import numpy as np
from pydantic import BaseModel

from trainables.arrays import Array
from trainables.metrics.group_thresholds import Mixture, apply_mixtures, fit_mixtures
from trainables.metrics.panel import Panel
from trainables.metrics.rule import Rule


def best_threshold(score: Array, y: Array, rule: Rule) -> float:
    """Half-way between two neighbouring scores; a row is positive if its score is at least this."""
    levels, ranks = np.unique(score.astype(np.float64), return_inverse=True)
    cuts = np.r_[2.0, ((levels[1:] + levels[:-1]) / 2)[::-1], -1.0]  # from no alerts to all
    alerts, hits = (np.r_[0, np.bincount(ranks, weights)[::-1].cumsum()] for weights in (None, y))
    merit = {
        "f1": 2 * hits / np.maximum(alerts + hits[-1], 1),
        "accuracy": 2 * hits - alerts,
        "sensitivity": hits >= rule.level * hits[-1],
        "alert_rate": np.where(alerts <= rule.level * len(y), alerts, -1),
    }[rule.goal]
    return float(cuts[merit.argmax()])


class Decider(BaseModel):
    """With two classes, one threshold or one mixture of them for each group. Otherwise the likeliest class."""

    threshold: float | None = None
    mixtures: list[Mixture] = []
    regression: bool = False

    @classmethod
    def fit(cls, score: Array, val: Panel, rule: Rule, gap: float | None) -> "Decider":
        if val.classes != 2:
            return cls(regression=not val.classes)
        threshold = best_threshold(score[:, 0], val.y, rule)
        mixtures = [] if gap is None else fit_mixtures(score[:, 0], val, rule, gap, threshold)
        return cls(threshold=threshold, mixtures=mixtures)

    def __call__(self, score: Array, groups: Array) -> Array:
        if self.threshold is None:
            return score[:, 0] if self.regression else score.argmax(1)
        if self.mixtures:
            return apply_mixtures(self.mixtures, score[:, 0].astype(np.float64), groups)
        return (score[:, 0].astype(np.float64) >= self.threshold).astype(np.int64)
