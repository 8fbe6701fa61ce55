"""The ranges that a setting can be searched over."""

import math
from dataclasses import dataclass
from typing import Any

from trainables.base.errors import BadInput, unknown

GRID_POINTS = 5  # values that the grid sampler takes from a continuous range


@dataclass(frozen=True)
class Range:
    """`uniform`, `log` or `int` between two ends, both included, or a `choice` of values."""

    kind: str
    values: tuple[Any, ...]

    @classmethod
    def parse(cls, given: dict[str, Any]) -> "Range":
        """From a mapping such as `{"log": [0.1, 30]}`."""
        if len(given) != 1:
            raise BadInput("a range has one key, as in {log: [0.1, 30]}")
        ((kind, values),) = given.items()
        if kind not in ("uniform", "log", "int", "choice"):
            raise unknown("range", kind, ("uniform", "log", "int", "choice"))
        if not isinstance(values, list | tuple) or any(isinstance(v, list | dict) for v in values):
            raise BadInput(f"'{kind}' takes a list of plain values, as in {{{kind}: [1, 2]}}")
        if kind == "choice":
            if not values:
                raise BadInput("the range is empty: 'choice' has no values")
            return cls(kind, tuple(dict.fromkeys(values)))
        numbers = (int,) if kind == "int" else (int, float)
        if len(values) != 2 or not all(type(v) in numbers and abs(v) < 1e15 for v in values):
            wanted = "whole numbers" if kind == "int" else "numbers"
            raise BadInput(f"'{kind}' takes two finite {wanted}, low and high")
        if values[0] >= values[1]:
            raise BadInput(f"the range is empty: {values[0]} is not below {values[1]}")
        if kind == "log" and values[0] <= 0:
            raise BadInput("a 'log' range must lie above 0")
        return cls(kind, tuple(values))

    @property
    def size(self) -> float:
        """How many values it has; infinite for a continuous range."""
        if self.kind == "int":
            return self.values[1] - self.values[0] + 1
        return len(self.values) if self.kind == "choice" else math.inf

    def at(self, share: float) -> Any:
        """The value `share` of the way through the range."""
        if self.kind == "choice":
            return self.values[round(share * (len(self.values) - 1))]
        low, high = self.values
        value = low * (high / low) ** share if self.kind == "log" else low + (high - low) * share
        return round(value) if self.kind == "int" else min(max(float(f"{value:.6g}"), low), high)

    def share_of(self, value: Any) -> float:
        """How far through the range a value lies: the inverse of `at`."""
        if self.kind == "choice":
            return self.values.index(value) / max(len(self.values) - 1, 1)
        low, high = self.values
        return math.log(value / low) / math.log(high / low) if self.kind == "log" else (value - low) / (high - low)

    @property
    def is_ordered(self) -> bool:
        """Whether neighbouring values are alike: true of numbers, and of a choice of rising numbers."""
        numbers = all(type(value) in (int, float) for value in self.values)
        return numbers and list(self.values) == sorted(self.values)

    def holds(self, value: Any) -> bool:
        """Whether the value is in the range."""
        if self.kind == "choice":
            return value in self.values
        return value is not None and self.values[0] <= value <= self.values[1]

    @property
    def grid_size(self) -> int:
        """How many values the grid sampler takes from it."""
        return GRID_POINTS if self.size == math.inf else int(self.size)

    def grid_point(self, index: int) -> Any:
        """One of those values."""
        return self.at(index / max(self.grid_size - 1, 1))
