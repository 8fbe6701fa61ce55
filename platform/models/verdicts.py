"""Whether a constraint holds on rows that had no part in choosing the model."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from platform.fronts.intervals import Interval
from platform.models.constraints import Constraint
from platform.reporting.table import Cell, Number, ReportTable

MOST_FACTOR = 100  # an estimate of the rows needed is not given beyond this many times the rows at hand


@dataclass(frozen=True)
class Verdict:
    """A constraint is met if its metric's whole 95% interval complies, and broken if none of it does."""

    constraint: Constraint
    interval: Interval
    outcome: Literal["met", "broken", "too few rows to tell"]
    rows: int
    rows_needed: int | None = None  # to tell, if the true value is as it seems; None if that cannot be said

    @property
    def text(self) -> str:
        """The outcome, with the rows that would be needed."""
        if self.outcome != "too few rows to tell":
            return self.outcome
        if math.isnan(self.interval.value):
            return f"{self.outcome}; it needs two groups with min_group rows of each label"
        if self.rows_needed is None:
            return f"{self.outcome}; over {MOST_FACTOR * self.rows:,} rows would be needed"
        return f"{self.outcome}; about {self.rows_needed:,} rows would be needed"

    def __str__(self) -> str:
        return f"{self.constraint}: {self.text}. It is {Number(*self.interval)} on {self.rows:,} rows"


def judge(constraint: Constraint, interval: Interval, floor: float, rows: int) -> Verdict:
    """The verdict on one constraint.

    Args:
        constraint: What was asked.
        interval: Of its metric. For a gap, the lower limit must be corrected for noise, as `metric_interval` does.
        floor: The gap that noise alone gives on this many rows; 0 for a metric of accuracy.
        rows: How many rows were measured.
    """
    value, low, high = interval
    if math.isnan(value + low + high):
        return Verdict(constraint, interval, "too few rows to tell", rows)
    if constraint.met(low) == constraint.met(high):
        return Verdict(constraint, interval, "met" if constraint.met(low) else "broken", rows)
    # Noise adds to a gap as variances add. The interval closes in on the true value as the root of the rows.
    likely = math.sqrt(max(value**2 - floor**2, 0))
    reach = high - likely if likely < constraint.limit else likely - low
    distance = abs(constraint.limit - likely)
    if reach**2 >= MOST_FACTOR * distance**2:
        return Verdict(constraint, interval, "too few rows to tell", rows)
    needed = max(rows * (reach / distance) ** 2, rows + 1)
    unit = 10 ** max(int(math.log10(needed)) - 1, 0)
    return Verdict(constraint, interval, "too few rows to tell", rows, math.ceil(needed / unit) * unit)


def judge_all(
    constraints: Iterable[Constraint], intervals: Mapping[str, Interval], floors: Mapping[str, float], rows: int
) -> list[Verdict]:
    """A verdict for each constraint. One whose metric these rows cannot give has too few rows."""
    unmeasured = Interval(math.nan, math.nan, math.nan)
    return [judge(c, intervals.get(c.metric, unmeasured), floors.get(c.metric, 0.0), rows) for c in constraints]


def verdicts_table(verdicts: Iterable[Verdict], caption: str) -> ReportTable:
    """For the card and for the page of `evaluate`."""
    rows: list[list[Cell]] = [[str(v.constraint), Number(*v.interval), v.text] for v in verdicts]
    caption += " A constraint is met if the whole 95% interval complies, and broken if none of it does."
    return ReportTable("constraints", "Constraints", caption, ["Constraint", "Value", "Verdict"], rows)
