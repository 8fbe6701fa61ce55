"""Which tables a report has, and those that span its data sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from platform.fronts.analysis import Analysis
from platform.fronts.privacy import Sharing, described_counts
from platform.fronts.study import StudyAnalysis
from platform.reporting.ablations import ablation_tables
from platform.reporting.columns import heads, make_table, ranks, with_best_marked
from platform.reporting.data_tables import counts_table, shared_table
from platform.reporting.departures import departures_note, departures_tables
from platform.reporting.fairness_tables import disparities_table, fairness_tables
from platform.reporting.matched import matched_tables
from platform.reporting.runs import runs_tables
from platform.reporting.setting_tables import effects_tables, value_tables
from platform.reporting.sites import sites_table
from platform.reporting.table import Cell, Number, ReportTable
from platform.reporting.tables import (
    POOLING,
    front_table,
    hypervolume_table,
    information_table,
    knee_cells,
    methods_table,
    seeds_table,
)
from search_spaces.schema import CONSTANT, slug
from trainables.metrics.names import as_cost


def all_tables(study: StudyAnalysis) -> list[ReportTable]:
    """In the order of the page. In its files, each table of results says how its methods differ from their papers."""

    def named(table: ReportTable, data: str) -> ReportTable:
        own = replace(table, name=f"{table.name}_{slug(data)}", title=f"{table.title}: {data}")
        return table if study.is_single else own

    def stacked(make: Callable[[Analysis], ReportTable]) -> ReportTable:
        return make(datasets[0]) if study.is_single else _stacked({own.name: make(own) for own in datasets})

    datasets, tables = study.datasets, []
    if datasets:
        tables = [stacked(methods_table), *(named(disparities_table(own), own.name) for own in datasets)]
        tables += [named(table, own.name) for own in datasets for table in _tables_of(own)]
        tables.append(stacked(front_table))
    if datasets and not study.is_single:
        by_site = [named(sites_table(own), own.name) for own in datasets if own.info.sites]
        tables = [study_table(datasets), *by_site, *tables, ranks_table(datasets)]
    tables = [replace(table, what_ran=departures_note(study.folds, table)) for table in tables]
    tables += departures_tables(study.folds)
    sharing = {own.name: own.sharing for own in datasets}
    for name, folds in study.by_dataset.items():
        if not folds[0].info.space.folds or all(fold.entries for fold in folds):
            described, min_group = study.described(name), folds[0].info.min_group
            sharing.setdefault(name, Sharing.of(described_counts(described).values(), min_group))
            tables.append(named(counts_table(described, min_group), name))
    notes = [own.note if study.is_single else f"{own.note[:-1]} ({n})." for n, own in sharing.items() if own.rounds]
    return [shared_table(table, " ".join(notes)) for table in tables]


def _tables_of(analysis: Analysis) -> Iterator[ReportTable]:
    yield from runs_tables(analysis)
    yield from [
        *fairness_tables(analysis),
        *matched_tables(analysis),
        hypervolume_table(analysis),
        *ablation_tables(analysis),
    ]
    yield from [information_table(analysis), seeds_table(analysis)]
    for method in analysis.methods:
        yield from [*effects_tables(analysis, method), *value_tables(analysis, method)]


def _stacked(tables: dict[str, ReportTable]) -> ReportTable:
    """One table, with a block of rows for each data set."""
    header = list(dict.fromkeys(head for table in tables.values() for head in table.header))
    records = [(name, dict(zip(own.header, row, strict=True))) for name, own in tables.items() for row in own.rows]
    rows = [[name, *(record.get(head, "") for head in header)] for name, record in records]
    fullest = max(tables.values(), key=lambda table: len(table.caption))
    return replace(fullest, header=["Data", *header], rows=rows)


def study_table(datasets: Sequence[Analysis]) -> ReportTable:
    """Methods by data sets, in the objectives."""
    header, labels, columns = ["Method"], dict[str, str](), list[dict[str, Cell]]()
    for analysis in datasets:
        names = analysis.objectives
        cells = knee_cells(analysis, names)
        cells |= {own: [Number(*analysis.interval(own.knee, name)) for name in names] for own in analysis.constants}
        header += [f"{analysis.name}: {head}" for head in heads(names)]
        labels |= {method.name: method.label for method in cells}
        for place, name in enumerate(names):
            columns.append({})
            for method, own in cells.items():
                spread = Number(own[place].value, spread=analysis.pooled(method.knee).spread(name))
                columns[-1][method.name] = spread if analysis.has_folds else own[place]
    methods = sorted(labels, key=lambda name: name == CONSTANT)
    rows: list[list[Cell]] = [[labels[name], *(column.get(name, "") for column in columns)] for name in methods]
    limits = f"± the standard deviation over folds.{POOLING}" if datasets[0].info.space.folds else "with 95% intervals."
    caption = (
        f"Test values of each method at the knee of its validation front, {limits} "
        "The best is in bold and the second underlined, even within noise."
    )
    table = make_table("study", "Methods by data sets", caption, header, rows)
    return with_best_marked(table, [name for analysis in datasets for name in analysis.objectives])


def ranks_table(datasets: Sequence[Analysis]) -> ReportTable:
    """Each method's mean rank over the data sets."""
    ranked = [{method.name: method for method in analysis.methods if method.ranked} for analysis in datasets]
    names = [name for name in ranked[0] if all(name in own for own in ranked)]
    reads, each = [any(own[name].reads_attribute for own in ranked) for name in names], []
    for analysis, own in zip(datasets if names else (), ranked, strict=False):
        methods, is_gap = [own[name] for name in names], np.isin(analysis.objectives, analysis.gaps)
        volumes = ranks(-np.array([[analysis.hypervolume(method).value] for method in methods]), reads)
        costs = [[as_cost(n, analysis.pooled(own.knee).value(n)) for n in analysis.objectives] for own in methods]
        at_knees = ranks(np.nan_to_num(costs, nan=np.inf), reads)
        each.append(np.c_[volumes, at_knees[:, ~is_gap].mean(1), at_knees[:, is_gap].mean(1)])
    means = np.mean(each, 0) if each else np.zeros((0, 3))
    rows: list[list[Cell]] = [
        [ranked[0][names[place]].label, *(Number(rank, digits=2) for rank in means[place])]
        for place in np.lexsort((means[:, 0], np.array(reads)))
    ]
    caption = (
        "1 is the best. By the test hypervolume of the front, and by the objectives at the knees; among the "
        "methods that ran on every data set. Ranks do not say whether a difference is beyond noise."
    )
    return make_table("ranks", "Mean ranks", caption, ["Method", "Hypervolume", "Accuracy", "Fairness"], rows)
