"""Runs on the same rows, side by side: what each method gains and loses from the first run to another."""

from collections.abc import Iterator

from platform.fronts.analysis import Analysis
from platform.fronts.methods import PooledMethod
from platform.reporting.columns import change_cell, headline_metrics, heads, make_table
from platform.reporting.headline import trade
from platform.reporting.table import Cell, Number, ReportTable
from platform.reporting.words import verdict_text
from platform.store.records import Description
from trainables.base.errors import and_list, listing

OWN_PAIRS = " SND and CPD are measured on the similar pairs and the counterfactuals of each model's own inputs."


def _counterparts(analysis: Analysis, run: str) -> list[tuple[PooledMethod, PooledMethod]]:
    """The methods of the first run that this one has too, with its own. Those without a penalty come first."""
    runs = analysis.folds[0].runs
    first, other = (
        {method.entries[0].knee.method: method for method in analysis.methods if method.entries[0].run is own}
        for own in (next(iter(runs.values())), runs[run])
    )
    pairs = [(method, other[name]) for name, method in first.items() if name in other]
    return sorted(pairs, key=lambda pair: not pair[0].entries[0].unconstrained)


def _other_inputs(first: Description, other: Description) -> str:
    """As in "lacks zip"; empty if they have the same."""
    before, after = (
        {name for name, column in data.columns.items() if column["role"] in ("feature", "series")}
        for data in (first, other)
    )
    changes = {"lacks": before - after, "adds": after - before}
    named = and_list([f"{verb} {listing(sorted(columns), 6)}" for verb, columns in changes.items() if columns])
    return named or ("" if first.has_values_of(other) else "has other values in its inputs")


def runs_sentences(analysis: Analysis) -> Iterator[str]:
    """How each run's inputs differ from the first's, and what that does to a method that both have."""
    (first, _), *others = analysis.folds[0].runs.items()
    for name, run in others:
        if inputs := _other_inputs(analysis.info.data, run.info.data):
            yield f"Compared with run {first}, run {name} {inputs}."
            for before, after in _counterparts(analysis, name)[:1]:
                shared = analysis.pooled(before.knee).samples.keys() & analysis.pooled(after.knee).samples.keys()
                changes = {own: analysis.change(before.knee, after.knee, own) for own in shared}
                yield f"Against {before.name} on test rows, {after.name} {trade(analysis, changes, analysis.gaps)[0]}."
                yield from [OWN_PAIRS.strip()] if analysis.info.shape.graph else []


def runs_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """Each method of the first run, and under it the paired change to the same method of each other run."""
    names, (_, *others) = headline_metrics(analysis.info), analysis.folds[0].runs.items()
    blocks: dict[PooledMethod, list[list[Cell]]] = {}
    for name, run in others:
        for before, after in _counterparts(analysis, name):
            head: list[Cell] = [before.label, "", *(Number(*analysis.interval(before.knee, own)) for own in names), ""]
            changes = [analysis.change(before.knee, after.knee, own) for own in names]
            cells = [change_cell(change, analysis.sharing) for change in changes]
            inputs = _other_inputs(analysis.info.data, run.info.data) or "the same"
            blocks.setdefault(before, [head]).append([after.label, inputs, *cells, verdict_text(changes)])
    caption = (
        "Each method at its own knee, on the same test rows. The first run's values, and each other run's paired "
        "difference from them with a 95% interval, judged when taken alone. The runs' settings may differ too."
    )
    caption += OWN_PAIRS if analysis.info.shape.graph else ""
    if rows := [row for block in blocks.values() for row in block]:
        yield make_table("runs", "Run against run", caption, ["Method", "Inputs", *heads(names), "Verdict"], rows)
