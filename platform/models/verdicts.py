"""Whether a constraint holds on rows that had no part in choosing the model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from platform.fronts.intervals import Interval
from platform.fronts.privacy import Sharing, panel_counts
from platform.reporting.table import Cell, Number, ReportTable
from trainables.base.errors import listing
from trainables.metrics.constraints import Constraint
from trainables.metrics.names import RATIOS, title
from trainables.metrics.panel import Panel
from trainables.metrics.unmeasured import GroupNames, judged_attributes, unmeasured

BOUNDS = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}
MOST_FACTOR = 100  # an estimate of the rows needed is not given beyond this many times the rows at hand


@dataclass(frozen=True)
class Verdict:
    """A constraint is met if its metric leaves nobody out, and its whole 95% interval complies."""

    constraint: Constraint
    interval: Interval
    outcome: Literal["met", "broken", "too few rows to tell", "not measured"]
    rows: int
    rows_needed: int | None = None  # to tell, if the true value is as it seems; None if that cannot be said
    attributes: list[str] = field(default_factory=list)  # whose groups were compared
    unmeasured: list[str] = field(default_factory=list)  # the groups and rates that had too few rows
    rest: str = ""  # the outcome without them

    @property
    def text(self) -> str:
        """The outcome, with who was not measured or the rows that would be needed."""
        return f"{self.outcome}, with {self._left_out}" if self.unmeasured else self.outcome + self._needed

    @property
    def _left_out(self) -> str:
        rest = "; among the rest it is broken" if self.rest == "broken" else ""
        return f"too few rows for {listing(self.unmeasured)}{rest}"

    @property
    def _needed(self) -> str:
        if self.outcome != "too few rows to tell" or math.isnan(self.interval.value):
            return ""
        count = f"over {MOST_FACTOR * self.rows:,}" if self.rows_needed is None else f"about {self.rows_needed:,}"
        return f"; {count} rows would be needed"

    @property
    def requirement(self) -> str:
        """The constraint in words."""
        constraint = self.constraint
        return f"{title(constraint.metric)} must be {BOUNDS[constraint.comparison]} {constraint.limit:g}"

    @property
    def grounds(self) -> str:
        """Two sentences on why the outcome is what it is."""
        if self.unmeasured:
            return f"There are {self._left_out}. {self._figure}."
        if math.isnan(self.interval.low):
            return f"{self._figure}."
        reason = {"met": "All of that 95% interval complies", "broken": "None of that 95% interval complies"}
        return f"{self._figure}. {reason.get(self.outcome, 'That 95% interval spans the bound')}{self._needed}."

    @property
    def _figure(self) -> str:
        by = f", by {listing(self.attributes)}" if self.attributes else ""
        subject = "Without them it" if self.unmeasured else "It"
        figure = "It has no value" if math.isnan(self.interval.value) else f"{subject} is {Number(*self.interval)}"
        return f"{figure} on {self.rows:,} rows{by}"

    def __str__(self) -> str:
        return f"{self.constraint}: {self.text}. {self._figure}"


def verdict_on(constraint: Constraint, interval: Interval, floor: float, rows: int) -> Verdict:
    """The verdict on one constraint.

    Args:
        constraint: What was asked.
        interval: Of its metric. For a gap, the lower limit must be corrected for noise, as `metric_interval` does.
        floor: The gap or the ratio that noise alone gives on this many rows; 0 for a metric of accuracy.
        rows: How many rows were measured.
    """
    value, low, high = interval
    if math.isnan(value + low + high):
        return Verdict(constraint, interval, "too few rows to tell", rows)
    if constraint.met(low) == constraint.met(high):
        return Verdict(constraint, interval, "met" if constraint.met(low) else "broken", rows)
    # Noise adds to a gap as variances add. The interval closes in on the true value as the root of the rows.
    fair = float(constraint.metric.startswith(RATIOS))
    likely = fair + math.copysign(math.sqrt(max((value - fair) ** 2 - (floor - fair) ** 2, 0)), value - fair)
    reach = high - likely if likely < constraint.limit else likely - low
    distance = abs(constraint.limit - likely)
    if reach**2 >= MOST_FACTOR * distance**2:
        return Verdict(constraint, interval, "too few rows to tell", rows)
    needed = max(rows * (reach / distance) ** 2, rows + 1)
    unit = 10 ** max(int(math.log10(needed)) - 1, 0)
    return Verdict(constraint, interval, "too few rows to tell", rows, math.ceil(needed / unit) * unit)


@dataclass(frozen=True)
class MeasuredRows:
    """The rows on which constraints are judged, with the names of all the groups and classes that should be there."""

    panel: Panel
    groups: GroupNames
    classes: Sequence[str]
    sharing: Sharing

    def unmeasured(self, name: str) -> list[str]:
        """The groups and rates that a metric leaves out."""
        return unmeasured(name, self.panel, self.groups, self.classes)

    def verdict(self, constraint: Constraint, intervals: Mapping[str, Interval], floor: Mapping[str, float]) -> Verdict:
        """It is reached on the exact figures, and holds those that may be shared."""
        name, rows = constraint.metric, len(self.panel.y)
        found = verdict_on(constraint, intervals[name], floor.get(name, 0.0), rows)
        if missing := self.unmeasured(name):
            found = replace(found, outcome="not measured", rows_needed=None, unmeasured=missing, rest=found.outcome)
        attributes = judged_attributes(name, self.panel.attributes)
        return replace(found, interval=self.sharing.interval(name, found.interval), attributes=attributes)

    def notes(self, without_label: int) -> list[str]:
        """Sentences on the rows that had no label or no group, and on any rounding."""
        found = []
        if without_label:
            count = f"{without_label:,}" if without_label >= self.panel.min_group else f"<{self.panel.min_group}"
            found.append(f"Rows with no label, which are left out: {count}.")
        for attribute, counts in panel_counts(self.panel, self.groups).items():
            if len(counts) > len(self.groups[attribute]):
                count = self.sharing.totals(counts)[-1]
                found.append(f"Measured rows with no group of {attribute}, which are in none of its gaps: {count}.")
        return [*found, self.sharing.note] if self.sharing.rounds else found


def verdicts_table(verdicts: Iterable[Verdict], caption: str) -> ReportTable:
    """For the card and for the page of `evaluate`."""
    rows: list[list[Cell]] = [[str(v.constraint), Number(*v.interval), v.text, listing(v.attributes)] for v in verdicts]
    caption += (
        " A constraint is met if every group was measured and the whole 95% interval complies, and broken if none of"
        " that interval does."
    )
    return ReportTable("constraints", "Constraints", caption, ["Constraint", "Value", "Verdict", "Judged by"], rows)
