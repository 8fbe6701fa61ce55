"""The constraints of `--where`."""

import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass

from trainables.base.errors import BadInput, unknown

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class Constraint:
    metric: str
    comparison: str
    limit: float

    def met(self, value: float) -> bool:
        return _COMPARISONS[self.comparison](value, self.limit)

    def shortfall(self, value: float) -> float:
        return 0.0 if self.met(value) else math.inf if math.isnan(value) else abs(value - self.limit)

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.limit:g}"


def parse_constraints(texts: Iterable[str], metrics: list[str]) -> list[Constraint]:
    """Each text is one comparison, or several joined by `,` or `and`."""
    found = []
    for text in texts:
        for part in re.split(r"(?<=[\d.]) ?(?:,|and |&&?) ?(?=[^\W\d])", " ".join(text.split())):
            match = re.fullmatch(r"(.+?) ?([<>]=?) ?([^<>=]+)", part.replace("≤", "<=").replace("≥", ">="))
            try:
                limit = float(match[3]) if match else math.nan
            except ValueError:
                limit = math.nan
            if match is None or not math.isfinite(limit):
                raise BadInput(f"--where takes a comparison such as 'eo<=0.05', not '{part[:80]}'")
            if (name := match[1].casefold()) not in metrics:
                raise unknown("metric", name, metrics)
            found.append(Constraint(name, match[2], limit))
    return found
