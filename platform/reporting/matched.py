"""The space's first fair method against each other one, at matched gaps: a table, and a sentence of the answer."""

from collections.abc import Iterator
from typing import NamedTuple

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import Change
from platform.fronts.intervals import ALPHA, holm
from platform.fronts.matched import Match, matches
from platform.fronts.methods import PooledMethod
from platform.reporting.columns import PValue, change_cell, make_table
from platform.reporting.table import Cell, Number, ReportTable
from platform.reporting.words import verdict_text
from trainables.base.errors import and_list
from trainables.metrics.names import title


class _Compared(NamedTuple):
    method: PooledMethod
    rival: PooledMethod
    match: Match
    accuracy: Change  # from the rival to the method
    gap: Change
    p: float  # of the accuracy, after Holm's correction

    @property
    def is_ahead(self) -> bool:
        return self.p < ALPHA and not self.accuracy.is_loss and not self.gap.is_loss

    @property
    def is_behind(self) -> bool:
        return self.p < ALPHA and self.accuracy.is_loss and (self.gap.is_loss or not self.gap.real)


def _compared(analysis: Analysis) -> list[_Compared]:
    """It is the space that chooses the first method, and not the results."""
    methods = sorted((own for own in analysis.methods if own.ranked), key=lambda own: own.entries[0].unconstrained)
    found = [(rival, match) for rival in methods[1:] for match in matches(methods[0], rival, analysis.gaps)]
    accuracies = [analysis.change(match.theirs, match.ours, analysis.objectives[0]) for _, match in found]
    corrected = holm([change.difference.p for change in accuracies])
    return [
        _Compared(methods[0], rival, match, accuracy, analysis.change(match.theirs, match.ours, match.gap), p)
        for (rival, match), accuracy, p in zip(found, accuracies, corrected, strict=True)
    ]


def matched_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """A row for each rival, gap and bound."""
    if not (compared := _compared(analysis)):
        return
    rows: list[list[Cell]] = []
    for own in compared:
        gap, bound, *choices, folds = own.match
        row: list[Cell] = [own.rival.label, title(gap), f"{bound:.0%}" if bound < 1 else "any"]
        row += [f"{folds[0]} and {folds[1]} of {len(analysis.folds)}"] if analysis.has_folds else []
        for change in (own.gap, own.accuracy):
            row += [Number(analysis.value(choice, change.metric)) for choice in choices]
            row.append(change_cell(change, analysis.sharing))
        rows.append([*row, PValue(own.p), verdict_text([own.accuracy, own.gap]) or "not distinguishable"])
    test = "Nadeau and Bengio's t-test across folds" if analysis.has_folds else "resampling people and seeds"
    first, accuracy = compared[0].method.label, title(analysis.objectives[0])
    caption = (
        f"{first} against each other method. Each takes its most accurate point whose validation gap is within a "
        "share of the unconstrained model's. The figures are on test rows, and the differences are paired, with 95% "
        f"intervals by {test}. A verdict is of {first}, and of its own row alone. For a claim picked from all the "
        f"rows, go by the p of {accuracy} after Holm's correction. A bound is left out if either's point also meets "
        "the next, or if either method misses it"
    )
    caption += " in half of the folds. A fold that misses it takes its fairest point." if analysis.has_folds else "."
    header = ["Against", "Gap", "Within", *(["Met in folds"] if analysis.has_folds else [])]
    header += ["Gap, first", "Gap, other", "Δ gap"]
    header += [f"{accuracy}, first", f"{accuracy}, other", f"Δ {accuracy}", "Corrected p", "Verdict"]
    yield make_table("matched", "Fronts at matched gaps", caption, header, rows)


def matched_sentences(analysis: Analysis) -> Iterator[str]:
    """At how many bounds the first method is ahead of each fair rival, and behind."""
    by_rival: dict[PooledMethod, list[_Compared]] = {}
    for own in (compared := _compared(analysis)):
        if not own.rival.entries[0].unconstrained:
            by_rival.setdefault(own.rival, []).append(own)
    clauses = []
    for rival, rows in by_rival.items():
        counts = {"ahead of": sum(own.is_ahead for own in rows), "behind": sum(own.is_behind for own in rows)}
        found = [f"{word} {rival.name} at {count} of {len(rows)}" for word, count in counts.items() if count]
        clauses += found or [f"not clearly apart from {rival.name}"]
    if clauses:
        start = "In test accuracy at matched validation gaps, when their number is allowed for"
        yield f"{start}, {compared[0].method.name} is {and_list(clauses)}."
