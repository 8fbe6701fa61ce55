"""The tables of the report on one split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import COMPARED_POINTS, Analysis, Point
from platform.fronts.information import conditional_information
from platform.fronts.intervals import ALPHA, holm
from platform.reporting.columns import emphasis, headline_metrics, heads, make_table, ranks, rule_words
from platform.reporting.data_tables import counts_table, groups_table, shared_table
from platform.reporting.departures import departures_note, departures_tables
from platform.reporting.fairness_tables import disparities_table, gaps_table, group_changes_tables
from platform.reporting.setting_tables import ablation_table, constant_rows, effects_tables, over_seeds, value_tables
from platform.reporting.table import Cell, Number, ReportTable, setting_text
from trainables.base.arrays import mean_defined


def all_tables(analysis: Analysis) -> list[ReportTable]:
    """In the order of the page. In its files, each table of results says how its methods differ from their papers."""
    finding, models = analysis.finding, _headline_models(analysis)
    samples = {name: analysis.samples(*point) for name, point in models.items()}
    tables = [disparities_table(finding), methods_table(analysis), gaps_table(finding, samples, analysis.floor)]
    tables += [knee_groups_table(analysis, models), *group_changes_tables(finding), hypervolume_table(analysis)]
    tables += [ablation_table(analysis, entry) for entry in analysis.entries if entry.ablations]
    tables += [information_table(analysis), seeds_table(analysis)]
    for entry in analysis.entries:
        tables += [*effects_tables(analysis, entry), *value_tables(analysis, entry)]
    note = departures_note([analysis])
    tables = [replace(table, note=note) for table in [*tables, front_table(analysis)]]
    tables += [*departures_tables([analysis]), counts_table(analysis.info.data, analysis.info.min_group)]
    return [shared_table(table, analysis.sharing.note) for table in tables]


def _headline_models(analysis: Analysis) -> dict[str, Point]:
    """The reference, and then any leader, by the names that the headline gives them."""
    finding, leader = analysis.finding, analysis.leader
    models = {finding.reference: analysis.headline_reference}
    return models | ({finding.leader: Point(leader, leader.knee)} if finding.leader else {})


def _floor_row(analysis: Analysis, names: Sequence[str]) -> list[Cell]:
    return [Number(analysis.floor[name]) if name in analysis.floor else "" for name in names]


def front_table(analysis: Analysis) -> ReportTable:
    """Every point of every front."""
    rows: list[list[Cell]] = []
    for entry in analysis.everyone:
        for trial in entry.front:
            settings = " ".join(f"{key}={setting_text(trial.settings[key])}" for key in entry.searched)
            name = f"{trial.name} (knee)" if trial is entry.knee and len(entry.front) > 1 else trial.name
            values = [Number(*analysis.shared_interval(entry, trial, name)) for name in analysis.objectives]
            rows.append([entry.label(trial), name, settings, *values])
    rows.append(["noise floor", "", "", *_floor_row(analysis, analysis.objectives)])
    caption = "Chosen on validation; test values with 95% intervals over rows and seeds."
    return make_table("front", "The front", caption, ["Method", "Trial", "Settings", *heads(analysis.objectives)], rows)


def methods_table(analysis: Analysis) -> ReportTable:
    """Each method at its knee: the papers' main table."""
    names = headline_metrics(analysis.info)
    entries = sorted(analysis.entries, key=lambda entry: entry.knee.reads_attribute)
    costs = pareto.costs([entry.knee for entry in entries], names, "test")
    costs[[entry.knee.majority or not entry.ranked for entry in entries]] = np.nan
    reads = [entry.knee.reads_attribute for entry in entries]
    rows: list[list[Cell]] = []
    for entry, places, rank in zip(entries, emphasis(costs, reads), mean_defined(ranks(costs, reads), 1), strict=True):
        values = [
            Number(*analysis.shared_interval(entry, entry.knee, n), place=p) for n, p in zip(names, places, strict=True)
        ]
        rows.append([entry.label(entry.knee), *values, Number(rank, digits=1)])
    rows += [[*row, ""] for row in [*constant_rows(analysis, names), ["noise floor", *_floor_row(analysis, names)]]]
    caption = (
        "Each method at the knee of its validation front; test values with 95% intervals over rows and seeds. "
        f"The best is in bold and the second underlined, even within noise.{rule_words(analysis.info)}"
    )
    return make_table("methods", "Methods", caption, ["Method", *heads(names), "Avg. rank"], rows)


def seeds_table(analysis: Analysis) -> ReportTable:
    """How far each knee's seeds lie apart."""
    names = headline_metrics(analysis.info)
    rows: list[list[Cell]] = [[e.label(e.knee), *over_seeds(analysis, e.knee, names)] for e in analysis.entries]
    caption = "Each method at its knee; test mean (min, max) over seeds."
    header = ["Method", *heads(names)]
    table = make_table("seeds", "Spread over seeds", caption, header, rows + constant_rows(analysis, names))
    return replace(table, bounds=("min", "max"))


def hypervolume_table(analysis: Analysis) -> ReportTable:
    """Each front's hypervolume, and its paired difference from the leader's."""
    leader, rows = analysis.leader, list[list[Cell]]()
    leads = {entry: analysis.lead(entry, leader) for entry in analysis.entries if entry.ranked and entry is not leader}
    corrected = dict(zip(leads, holm([lead.p for lead in leads.values()]), strict=True))
    for entry in dict.fromkeys([*analysis.ranking, *analysis.entries]):
        points = analysis.compared(entry)
        row: list[Cell] = [entry.label(), Number(len(entry.trials), digits=0), Number(len(points), digits=0)]
        row += [Number(analysis.validation_volume(points)), Number(*analysis.hypervolume(entry))]
        if entry not in leads:
            rows.append([*row, "", "leads on validation" if entry.ranked else "not ranked"])
            continue
        verdict = "not distinguishable"
        if corrected[entry] < ALPHA:
            verdict = "ahead" if leads[entry].value > 0 else "behind"
        rows.append([*row, Number(*leads[entry].interval, signed=True), verdict])
    caption = (
        f"The share of a box that a front's best {COMPARED_POINTS} points on validation dominate. The box runs from "
        "the ideal to the constant predictor's accuracy and 1.1 times the unconstrained model's gap, so the constant "
        "predictor's share is 0. Each difference is paired, on the same number of points from both fronts, with a "
        "95% interval. Verdicts allow for the number of differences."
    )
    header = ["Method", "Trials", "Points", "Validation", "Test", f"Δ from {leader.name}", "Verdict"]
    return make_table("hypervolume", "Hypervolume", caption, header, rows)


def information_table(analysis: Analysis) -> ReportTable:
    """ξ for each knee."""
    rows: list[list[Cell]] = []
    for entry in analysis.entries:
        split = analysis.test(entry, entry.knee)
        xi = conditional_information(analysis.bootstrap(split), list(split.seeds.values()))
        rows.append([entry.label(), Number(*xi, digits=4)])
    caption = (
        "ξ = I(score; group | label) in nats, for each knee on test rows, with a 95% interval over rows and seeds. "
        "It is taken from eight bins of the score, less what permuted groups show by chance."
    )
    rows.append(["constant", Number(0, digits=4)])
    return make_table("audit", "Held-out dependence", caption, ["Method", "ξ ↓"], rows)


def knee_groups_table(analysis: Analysis, models: dict[str, Point]) -> ReportTable:
    """Each group's own figures under each of these models."""
    seeds = {name: list(analysis.test(*point).seeds.values()) for name, point in models.items()}
    panel = analysis.test(*analysis.headline_reference).panel
    return groups_table(panel, seeds, analysis.info.data.attributes, analysis.sharing, "On test rows.")
