"""How a threshold is chosen: the `threshold` key of a space, and any bound that a method adds.

Every rule weighs missed cases against false alerts, and may hold one rate at a level. The threshold search, the
groups' thresholds, the post-processor and `pick` know a rule only by `error_costs`, `held`, `merit` and `cutoff`.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from trainables.base.errors import BadInput
from trainables.shape import Shape

if TYPE_CHECKING:  # a space is checked without NumPy
    from trainables.base.arrays import Array

# For each metric that can be bounded, the labels among which each of its rates is taken.
GAP_LABELS = {"eo_max": [[0], [1]], "tpr_gap": [[1]], "fpr_gap": [[0]], "dp": [[0, 1]]}
GAP_LABELS |= {"dp_ratio": [[0, 1]], "pass_ratio": [[0, 1]], "eo_ratio": [[0], [1]]}
GAP_LABELS |= {"min_sensitivity": [[1]], "min_specificity": [[0]]}


class HeldRate(NamedTuple):
    """Among the rows with these `labels`, the share that is flagged stays at or above `share`, or at or below it."""

    labels: list[int]
    share: float
    at_least: bool


class _Goal(NamedTuple):
    metric: str  # the reported metric that says best how well a model serves it
    costs: Callable[[float, float], tuple[float, float]] | None  # from the level and the share of positives
    levels: tuple[float, float] | None = None  # between which its level lies, if it takes one
    held: Callable[[float], HeldRate] | None = None


_GOALS = {
    "accuracy": _Goal("accuracy", lambda _, share: (1, 1)),
    "balanced_accuracy": _Goal("balanced_accuracy", lambda _, share: (1 - share, share)),
    "f1": _Goal("f1", None),
    "cost_ratio": _Goal("cost", lambda ratio, _: (ratio, 1), (0, math.inf)),
    "cutoff": _Goal("balanced_accuracy", lambda risk, _: (1 - risk, risk), (-math.inf, math.inf)),
    "sensitivity": _Goal("specificity", lambda *_: (0, 1), (0, 1), lambda level: HeldRate([1], level, True)),
    "specificity": _Goal("sensitivity", lambda *_: (1, 0), (0, 1), lambda level: HeldRate([0], 1 - level, False)),
    # Of decisions that find as many cases, those that use more of the allowed alerts are taken.
    "alert_rate": _Goal("sensitivity", lambda *_: (1, -1e-4), (0, 1), lambda level: HeldRate([0, 1], level, False)),
}


@dataclass(frozen=True)
class Rule:
    """What a threshold is chosen for, on validation rows.

    | `goal` | The threshold |
    |---|---|
    | `balanced_accuracy`, `accuracy`, `f1` | maximises it |
    | `sensitivity`, `specificity` | keeps it at `level` or above |
    | `alert_rate` | flags at most the share `level` |
    | `cost_ratio` | costs least, when a missed case costs `level` false alerts |
    | `cutoff` | is `level` itself: a calibrated probability, or with `--scores` a value of that column |
    """

    goal: str
    level: float = 0.0

    @classmethod
    def parse(cls, text: str | float) -> "Rule":
        """From `f1`, `0.5`, `sensitivity:0.8` or `cost_ratio:5`."""
        goal, _, level = (part.strip() for part in str(text).partition(":"))
        if goal in _GOALS and _GOALS[goal].levels is None and not level:
            return cls(goal)
        if not level:
            goal, level = "cutoff", goal
        try:
            number = float(level)
        except ValueError:
            number = math.nan
        if goal in _GOALS and (levels := _GOALS[goal].levels) and levels[0] < number < levels[1]:
            return cls(goal, number)
        raise BadInput(
            f"'{str(text)[:80]}' is no rule. Use balanced_accuracy, accuracy, f1, a cut-off such as 0.5, a share "
            "such as sensitivity:0.8, specificity:0.9 or alert_rate:0.1, or cost_ratio:5"
        )

    def __str__(self) -> str:
        if self.cutoff is not None:
            return repr(self.cutoff).removesuffix(".0")
        return f"{self.goal}:{self.level:.15g}" if _GOALS[self.goal].levels else self.goal

    @property
    def cutoff(self) -> float | None:
        """The threshold itself, if the rule states one."""
        return self.level if self.goal == "cutoff" else None

    @property
    def cost_ratio(self) -> float | None:
        """What a missed case costs in false alerts, if the rule states it. Only then is `cost` measured."""
        return self.level if self.goal == "cost_ratio" else None

    def suited(self, objectives: Sequence[str]) -> list[str]:
        """The objectives that were chosen for another rule. Accuracy would make the cheapest model look the worst."""
        unsuited = ("accuracy", "balanced_accuracy") if self.cost_ratio else ("cost",)
        return list(dict.fromkeys(self.metric if name in unsuited else name for name in objectives))

    def for_risks(self, shape: Shape) -> "Rule":
        """The rule for a calibrated model of such data. A cut-off of the `--scores` column becomes the risk there.

        Raises `BadInput` if the cut-off lies outside the scores.
        """
        if self.cutoff is None:
            return self
        if (scale := shape.score_scale) is None:
            if not 0 < self.cutoff < 1:
                raise BadInput(f"{self} is no probability. Another cut-off needs your own model's --scores")
            return self
        if not scale.edges[0] <= self.cutoff <= scale.edges[-1]:
            raise BadInput(
                f"a cut-off of {self} gives nearly everyone one decision, since your scores run from about "
                f"{scale.edges[0]:.4g} to {scale.edges[-1]:.4g}"
            )
        return Rule(self.goal, 1 / (1 + math.exp(-scale.logits[bisect_right(scale.edges, self.cutoff)])))

    @property
    def held(self) -> HeldRate | None:
        """The rate that the rule holds at its level, if there is one."""
        held = _GOALS[self.goal].held
        return held(self.level) if held else None

    @property
    def has_fixed_costs(self) -> bool:
        """False for F1, under which an error's cost depends on the F1 that has been reached."""
        return _GOALS[self.goal].costs is not None

    def error_costs(self, positive_share: float, merit: float = 0.5) -> tuple[float, float]:
        """What a missed case and a false alert cost, near decisions that have this `merit`."""
        costs = _GOALS[self.goal].costs
        return costs(self.level, positive_share) if costs else (2 - merit, merit)

    @property
    def metric(self) -> str:
        """The reported metric that says best how well a model serves this rule."""
        return _GOALS[self.goal].metric

    @property
    def aim(self) -> str:
        """What `merit` ranks by, in words."""
        if self.metric == self.goal:
            return f"best {self.goal.replace('_', ' ')}"
        return f"best {self.metric} at {self}" if self.held else f"lowest cost under the rule {self}"

    def merit(self, tpr: "Array", fpr: "Array", positive_share: float) -> "Array":
        """How well decisions with these rates serve the rule, if they keep its level. Higher is better.

        A difference in merit is one in the rule's metric, or else a share of the cost of deciding everyone wrongly.
        """
        hits, false_alerts = tpr * positive_share, fpr * (1 - positive_share)
        if not self.has_fixed_costs:
            return 2 * hits / (hits + false_alerts + positive_share)
        miss, false_alert = self.error_costs(positive_share)
        return (miss * hits - false_alert * false_alerts) / (miss * positive_share + false_alert * (1 - positive_share))

    def shortfall(self, tpr: "Array", fpr: "Array", positive_share: float) -> "Array":
        """By how much decisions with these rates miss the rule's level; 0 if they keep it, or if it has none."""
        if (held := self.held) is None:
            return 0 * tpr
        rates, shares = (fpr, tpr), (1 - positive_share, positive_share)
        flagged = sum(rates[y] * shares[y] for y in held.labels) / sum(shares[y] for y in held.labels)
        return ((held.share - flagged if held.at_least else flagged - held.share) - 1e-9 + 0 * tpr).clip(0)


DEFAULT_RULE = Rule("balanced_accuracy")
AUTO = "auto"  # stands for the `automatic_rule`
FEWEST_FOUND = 0.1


def automatic_rule(logit: "Array", y: "Array", weights: "Array | None") -> tuple[Rule, str | None]:
    """Accuracy, unless it would find few of the cases; and then a note. `logit` is a calibrated held-out one."""
    cases = y if weights is None else y * weights
    found = float(cases[logit > 0].sum() / cases.sum())
    if found >= FEWEST_FOUND:
        return Rule("accuracy"), None
    return DEFAULT_RULE, f"the most accurate decisions find only {found:.0%} of the cases, so balanced accuracy is used"


@dataclass(frozen=True)
class Bound:
    """Keep `metric` on validation within `gap`, by one threshold for all; or `eo_max`, by each group's own."""

    gap: float  # for a ratio or a worst group's rate, how far it may lie below 1
    by_group: bool = False
    by_lot: bool = False  # a group's rows may be shared out among several thresholds
    metric: str = "eo_max"  # one of `GAP_LABELS`
