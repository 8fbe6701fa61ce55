"""The constraints of `--where`."""

import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from trainables.base.errors import BadInput, unknown
from trainables.metrics.names import from_ideal, is_own, metric, sign

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class Constraint:
    """A bound on one metric, such as `eo_max<=0.05`."""

    metric: str
    comparison: str
    limit: float

    @property
    def direction(self) -> int:
        """1 if a higher value is worse, and −1 if a lower one is."""
        return 1 if "<" in self.comparison else -1

    def met(self, value: Any) -> Any:
        """Whether a number complies, or each number of an array. NaN never does."""
        return _COMPARISONS[self.comparison](value, self.limit)

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.limit:g}"


def largest_gaps(constraints: Iterable[Constraint]) -> dict[str, float]:
    """How far from its ideal each metric may lie. Raises `BadInput` for a constraint that asks for unfairness."""
    found: dict[str, float] = {}
    for constraint in constraints:
        name, gap = constraint.metric, from_ideal(constraint.metric, constraint.limit)
        if constraint.direction != sign(name) or gap < 0:
            kind = "lower bounds of 1 or less" if metric(name).maximise else "upper bounds of 0 or more"
            raise BadInput(f"on {name}, where takes {kind}, and not '{constraint}'")
        found[name] = min(gap, found.get(name, math.inf))
    return found


def parse_constraints(texts: str | Iterable[str] | None, metrics: list[str]) -> list[Constraint]:
    """Each text is one comparison, or several joined by `,` or `and`."""
    found = []
    for text in [texts] if isinstance(texts, str) else texts or ():
        for part in re.split(r"(?<=[\d.]) ?(?:,|and |&&?) ?(?=[^\W\d])", " ".join(text.split())):
            match = re.fullmatch(r"(.+?) ?([<>]=?) ?([^<>=]+)", part.replace("≤", "<=").replace("≥", ">="))
            try:
                limit = float(match[3]) if match else math.nan
            except ValueError:
                limit = math.nan
            if match is None or not math.isfinite(limit):
                raise BadInput(f"--where takes a comparison such as 'eo_max<=0.05', not '{part[:80]}'")
            if (name := match[1] if is_own(match[1]) else match[1].casefold()) not in metrics:
                raise unknown("metric", name, metrics)
            found.append(Constraint(name, match[2], limit))
    return found
