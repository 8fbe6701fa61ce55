"""How a threshold is chosen: the `threshold` key of a space, and any bound that a method adds."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trainables.base.errors import BadInput

if TYPE_CHECKING:  # a space is checked without NumPy
    from trainables.base.arrays import Array

# For each gap, the labels among which each of its rates is taken.
GAP_LABELS = {"eo_max": [[0], [1]], "tpr_gap": [[1]], "fpr_gap": [[0]], "dp": [[0, 1]]}
_MAXIMISED = ("balanced_accuracy", "accuracy", "f1")
_HELD_AT_A_SHARE = ("sensitivity", "specificity", "alert_rate")


@dataclass(frozen=True)
class Rule:
    """What a threshold is chosen for, on validation rows.

    | `goal` | The threshold |
    |---|---|
    | `balanced_accuracy`, `accuracy`, `f1` | maximises it |
    | `sensitivity`, `specificity` | keeps it at `level` or above |
    | `alert_rate` | flags at most the share `level` |
    | `cost_ratio` | costs least, when a missed case costs `level` false alerts |
    | `probability` | is `level` itself |
    """

    goal: str
    level: float = 0.0

    @classmethod
    def parse(cls, text: str | float) -> "Rule":
        """From `f1`, `0.5`, `sensitivity:0.8` or `cost_ratio:5`."""
        goal, _, level = (part.strip() for part in str(text).partition(":"))
        if goal in _MAXIMISED and not level:
            return cls(goal)
        if not level:
            goal, level = "probability", goal
        try:
            number = float(level)
        except ValueError:
            number = math.nan
        if goal in (*_HELD_AT_A_SHARE, "probability") and 0 < number < 1:
            return cls(goal, number)
        if goal == "cost_ratio" and 0 < number < math.inf:
            return cls(goal, number)
        raise BadInput(
            f"'{str(text)[:80]}' is no rule. Use balanced_accuracy, accuracy, f1, a probability such as 0.5, a share "
            "such as sensitivity:0.8, specificity:0.9 or alert_rate:0.1, or cost_ratio:5"
        )

    def __str__(self) -> str:
        if self.goal == "probability":
            return str(self.level)
        return self.goal if self.goal in _MAXIMISED else f"{self.goal}:{self.level:.15g}"

    def error_costs(self, positive_share: float) -> tuple[float, float] | None:
        """What a missed case and a false alert cost under this rule; None if it is no sum of such costs."""
        return {
            "accuracy": (1.0, 1.0),
            "balanced_accuracy": (1 - positive_share, positive_share),
            "cost_ratio": (self.level, 1.0),
            "probability": (1 - self.level, self.level),
        }.get(self.goal)

    @property
    def metric(self) -> str:
        """The reported metric that says best how well a model serves this rule."""
        others = {"sensitivity": "specificity", "specificity": "sensitivity", "alert_rate": "sensitivity"}
        return self.goal if self.goal in _MAXIMISED else others.get(self.goal, "balanced_accuracy")

    @property
    def aim(self) -> str:
        """What `merit` ranks by, in words."""
        if self.goal in _MAXIMISED:
            return f"best {self.goal.replace('_', ' ')}"
        return (
            f"best {self.metric} at {self}" if self.goal in _HELD_AT_A_SHARE else f"lowest cost under the rule {self}"
        )

    def merit(self, tpr: "Array", fpr: "Array", positive_share: float) -> "Array":
        """How well decisions with these rates serve the rule, if they keep its level. Higher is better.

        A difference in merit is one in the rule's metric, or else a share of the cost of deciding everyone wrongly.
        """
        hits, false_alerts = tpr * positive_share, fpr * (1 - positive_share)
        if costs := self.error_costs(positive_share):
            return (costs[0] * hits - costs[1] * false_alerts) / (
                costs[0] * positive_share + costs[1] * (1 - positive_share)
            )
        if self.goal == "f1":
            return 2 * hits / (hits + false_alerts + positive_share)
        return -fpr if self.goal == "sensitivity" else tpr

    def shortfall(self, tpr: "Array", fpr: "Array", positive_share: float) -> "Array":
        """By how much decisions with these rates miss the rule's level; 0 if they keep it, or if it has none."""
        missed = {
            "sensitivity": self.level - tpr,
            "specificity": self.level - (1 - fpr),
            "alert_rate": tpr * positive_share + fpr * (1 - positive_share) - self.level,
        }.get(self.goal, 0 * tpr)
        return (missed - 1e-9).clip(0)


DEFAULT_RULE = Rule("balanced_accuracy")


@dataclass(frozen=True)
class Bound:
    """Keep `metric` on validation within `gap`, by one threshold for all; or `eo_max`, by each group's own."""

    gap: float
    by_group: bool = False
    by_lot: bool = False  # a group's rows may be shared out among several thresholds
    fit_unknown: bool = False  # unknown and small groups get a fitted rule, not the unconstrained threshold
    metric: str = "eo_max"  # one of `GAP_LABELS`
