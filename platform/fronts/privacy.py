"""What may be shared of counts and rates. No count under `min_group` is shown, or can be worked out.

Each label's total is taken to be known, since the overall figures give it away. A small count is that total less the
large groups' counts, so those must stay uncertain. They are rounded, and so is every figure that rests on one of them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from platform.fronts.intervals import Interval
from platform.store.records import Description
from trainables.base.arrays import Array
from trainables.metrics.names import OF_ALERT_RATES, RATIOS, is_metric, is_own, metric
from trainables.metrics.panel import Panel
from trainables.metrics.unmeasured import GroupNames
from trainables.shape import SPLITS

DECIMALS = 3
STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.025, 0.04, 0.05, 0.1)
STEP_ROWS = 3  # a step is worth this many rows of the largest group, or more. Any near count then fits a rounded rate
_OF_NEGATIVES = ("specificity", "min_specificity", "fpr_gap")  # with two classes, no positive row is in these
_OF_WHOLE_GROUPS = (*OF_ALERT_RATES, "eddi")  # these gaps count a group of which one label is small
RATIO_FACTOR = 4  # a row moves a ratio by more than it moves a rate: by this much if the highest rate is a quarter


class Rounded(float):
    """A multiple of a step. It is written with the step's decimals."""

    decimals: int

    @classmethod
    def of(cls, value: float, step: float, rounding: Callable[[float], float]) -> "Rounded":
        """`rounding` makes a number of steps whole. NaN stays NaN."""
        decimals = len(f"{step:g}") - len("0.")
        rounded = cls(round(float(rounding(round(value / step, 6))) * step, decimals))
        rounded.decimals = decimals
        return rounded


def is_counted(name: str) -> bool:
    """Whether a metric is made of shares of rows, whose denominators it could give away."""
    of_decisions = is_metric(name) and metric(name).reads == "decisions"
    return of_decisions or is_own(name) or name.startswith(("coverage", "majority_share"))


def _of_whole_groups(name: str) -> bool:
    return name.partition(".")[0] in _OF_WHOLE_GROUPS or (is_own(name) and metric(name).is_gap)


def panel_counts(panel: Panel, names: GroupNames) -> dict[str, Array]:
    """For each attribute, its rows by [group, label]. If some rows have no group, they come last."""
    labels, found = panel.y.astype(int) if panel.classes else np.zeros(len(panel.y), int), {}
    for (attribute, groups), codes in zip(names.items(), panel.groups.T, strict=True):
        counts = np.zeros((len(groups) + 1, panel.classes or 1), int)
        np.add.at(counts, (codes, labels), 1)
        found[attribute] = counts if counts[-1].any() else counts[:-1]
    return found


def described_counts(described: Description) -> dict[tuple[str, str], Array]:
    """The same for each attribute and each split that has rows, from what `describe` gives."""
    records, found = described.counts, {}
    labels = len({record["label"] for record in records})
    for attribute in dict.fromkeys(record["attribute"] for record in records):
        for split in SPLITS:
            counts = np.array([record[split] for record in records if record["attribute"] == attribute])
            if counts.any():
                found[attribute, split] = counts.reshape(-1, labels)
    return found


@dataclass(frozen=True)
class Sharing:
    """How the counts and figures of one data set are rounded in the files that are meant to be shared."""

    min_group: int
    # If a count is small: the largest count beside it, the largest of the negatives, and the rows of its own group.
    rows: tuple[float, ...] = ()
    overall: bool = False  # whether the rates of all the rows are rounded too. A front's axis needs their decimals

    @classmethod
    def of(cls, tables: Iterable[Array], min_group: int, overall: bool = False) -> "Sharing":
        """From every table of counts by [group, label] that the files rest on."""
        found = []
        for counts in tables if min_group > 1 else ():
            small, shown = counts < min_group, _blurred(counts, min_group)
            if not small.any():
                continue
            sizes = shown.sum(1).astype(float)
            own = np.maximum(sizes, min_group)[small.any(1) & (counts.sum(1) >= min_group)].min(initial=np.inf)
            if counts.shape[1] == 2:
                found.append((shown.max(0)[small.any(0)].min(), shown[:, 0].max(), own))
            else:  # with several classes, every rate is a mean over all of them
                found.append((sizes.max(), sizes.max(), own))
        return cls(min_group, tuple(np.min(found, 0).tolist()), overall) if found else cls(min_group)

    @property
    def rounds(self) -> bool:
        """Whether any count is small."""
        return bool(self.rows)

    def step(self, name: str) -> float:
        """To which a metric of shares of rows is rounded, if any count is small."""
        base, (rows, negatives, own) = name.partition(".")[0], self.rows
        if base in _OF_NEGATIVES:
            rows = max(rows, negatives)
        elif _of_whole_groups(name):
            rows = min(rows, own / 2)  # the small count is in these themselves, so each model tells of it
        if base in RATIOS:
            rows /= RATIO_FACTOR
        return next((step for step in STEPS if step * rows >= STEP_ROWS), STEPS[-1])

    def may_plot(self, name: str) -> bool:
        """Whether a metric may be given for many models. One that counts a small group would, even if rounded, tell."""
        return not self.rounds or np.isinf(self.rows[-1]) or not _of_whole_groups(name)

    def figure(self, name: str, value: float, of_group: bool = False, rounding: Any = np.rint) -> float:
        """A metric of all the rows or of one group's, or a change in it."""
        is_gap = self.rounds and is_metric(name) and metric(name).kind == "group"
        if self.rounds and is_counted(name) and (of_group or is_gap or self.overall):
            return Rounded.of(value, self.step(name), rounding)
        return round(value, DECIMALS) if (of_group or is_gap) and metric(name).bounded else value

    def interval(self, name: str, found: Iterable[float], of_group: bool = False) -> Interval:
        """`figure`, for a value and its limits. A step moves the limits outwards."""
        pairs = zip(found, (np.rint, np.floor, np.ceil), strict=True)
        return Interval(*(self.figure(name, value, of_group, rounding) for value, rounding in pairs))

    def figures(self, found: Mapping[str, float]) -> dict[str, float]:
        """`figure`, for each of several metrics."""
        return {name: self.figure(name, value) for name, value in found.items()}

    def counts(self, counts: Array) -> list[list[str]]:
        """What is shown for each count of a table [group, label]."""
        if not self.rounds:
            return counts.astype(str).tolist()
        shown = _blurred(counts, self.min_group)
        return [[f"about {count}" if count else f"<{self.min_group}" for count in row] for row in shown]

    def totals(self, counts: Array) -> list[str]:
        """What is shown for each group's rows. It tells no more than `counts` does."""
        if not self.rounds:
            return counts.sum(1).astype(str).tolist()
        shown, ceiling = _blurred(counts, self.min_group), counts.shape[1] * (self.min_group - 1) + 1
        guesses = shown.sum(1) + (shown == 0).sum(1) // 2 * self.min_group
        return [f"about {guess}" if row.any() else f"<{ceiling}" for row, guess in zip(shown, guesses, strict=True)]

    @property
    def note(self) -> str:
        """A sentence on the rounding, if there is any."""
        if not self.rounds:
            return ""
        rates = "rates" if self.overall else "groups' rates"
        coarser = f" (DP gap and EDDI: {self.step('dp'):g})" if self.step("dp") > self.step("eo_max") else ""
        return (
            f"So that no count under {self.min_group} can be worked out, groups' counts are approximate, and {rates} "
            f"and their gaps are rounded to steps of {self.step('eo_max'):g} or finer{coarser}, and ratios to "
            f"{self.step('dp_ratio'):g} or finer."
        )


def _blurred(counts: Array, min_group: int) -> Array:
    """Large counts as multiples of `min_group`, and 0 for small ones.

    A label's largest count is first moved by as much as the small ones differ from a middling one. What is shown then
    depends only on their sum, which the total tells in any case.
    """
    small, moved = counts < min_group, counts.copy()
    hidden = np.minimum((counts * small).sum(0), 2 * min_group) - min_group // 2
    moved[counts.argmax(0), np.arange(counts.shape[1])] += hidden * small.any(0)
    return np.where(small, 0, np.maximum((moved + min_group // 2) // min_group, 1) * min_group)
