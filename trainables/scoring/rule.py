"""How a threshold is chosen: the `threshold` key of a space, and any bound that a method adds."""

import math
from dataclasses import dataclass

from trainables.base.errors import BadInput


@dataclass(frozen=True)
class Rule:
    """Maximise `f1` or `accuracy`, or fix `sensitivity` or `alert_rate` at `level`."""

    goal: str
    level: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Rule":
        goal, _, level = (part.strip() for part in text.partition(":"))
        if goal in ("f1", "accuracy") and not level:
            return cls(goal)
        try:
            number = float(level)
        except ValueError:
            number = math.nan
        if goal in ("sensitivity", "alert_rate") and 0 < number < 1:
            return cls(goal, number)
        raise BadInput(
            f"'{text[:80]}' is no rule. Use f1, accuracy, or a share such as sensitivity:0.8 or alert_rate:0.1"
        )


@dataclass(frozen=True)
class Bound:
    """Keep `eo_max` on validation within `gap`: by one threshold for all, or by each group's own."""

    gap: float
    by_group: bool = False
