"""The tables of a study: several folds, several data sets, or both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from platform.fronts.analysis import Point
from platform.fronts.intervals import ALPHA, holm, metric_interval
from platform.fronts.study import Choice, DatasetAnalysis, StudyAnalysis
from platform.reporting.columns import (
    PValue,
    accuracy_first,
    change_cell,
    emphasis,
    headline_metrics,
    heads,
    make_table,
    ranks,
    rule_words,
)
from platform.reporting.data_tables import counts_table, groups_table, shared_table
from platform.reporting.departures import departures_note, departures_tables
from platform.reporting.fairness_tables import disparities_table, gaps_table, group_changes_tables
from platform.reporting.setting_tables import ablation_rows, in_space_order
from platform.reporting.table import Cell, Number, ReportTable
from search_spaces.schema import CONSTANT, slug
from trainables.base.arrays import Array
from trainables.metrics.names import metric, sign, title

POOLING = (
    "Gaps and the accuracy of decisions are pooled over the folds' test rows; AUROC, AUPRC, SND and CPD are means."
)


def study_tables(study: StudyAnalysis) -> list[ReportTable]:
    """In the order of the page. In its files, each table of results says how its methods differ from their papers."""
    datasets = study.datasets
    tables = [main_table(datasets), pooled_methods_table(datasets), *tests_tables(datasets), ranks_table(datasets)]
    for dataset in datasets:
        tables += [_of_dataset(table, dataset) for table in [*_finding_tables(dataset), *ablation_tables(dataset)]]
    note = departures_note(study.folds)
    tables = [replace(table, note=note) for table in [*tables, pooled_front_table(datasets)]]
    tables += departures_tables(study.folds)
    tables += [_of_dataset(table, dataset) for dataset in datasets for table in _counts_tables(dataset)]
    rounding = " ".join(
        f"{dataset.sharing.note[:-1]} ({dataset.name})." for dataset in datasets if dataset.sharing.rounds
    )
    return [shared_table(table, rounding) for table in tables]


def _of_dataset(table: ReportTable, dataset: DatasetAnalysis) -> ReportTable:
    return replace(table, name=f"{table.name}_{slug(dataset.name)}", title=f"{table.title}: {dataset.name}")


def _rows_of(dataset: DatasetAnalysis) -> dict[str, Choice]:
    """Each method's knees, with those that read the attribute last; and then the constant predictor."""
    rows = {name: dataset.knees(name) for name in sorted(dataset.methods, key=dataset.reads_attribute)}
    return rows | ({CONSTANT: dataset.constants} if dataset.constants else {})


def _costs(dataset: DatasetAnalysis, methods: Sequence[str], names: Sequence[str]) -> Array:
    """[methods, names] at the knees; NaN for a method that is not ranked, or that only predicts the majority."""
    costs = np.full((len(methods), len(names)), np.nan)
    for place, method in enumerate(methods):
        if (
            method != CONSTANT
            and dataset.is_ranked(method)
            and not any(p.trial.majority for p in dataset.knees(method))
        ):
            costs[place] = [sign(name) * dataset.pooled(dataset.knees(method)).value(name) for name in names]
    return costs


def _cells(dataset: DatasetAnalysis, names: Sequence[str], spread: bool) -> dict[str, dict[str, Number]]:
    """For each method and metric, the pooled value at the knees: with its spread over folds, or its interval."""
    choices, cells = _rows_of(dataset), dict[str, dict[str, Number]]()
    reads = [method != CONSTANT and dataset.reads_attribute(method) for method in choices]
    for (method, choice), places in zip(
        choices.items(), emphasis(_costs(dataset, list(choices), names), reads), strict=True
    ):
        pooled, cells[method] = dataset.pooled(choice), {}
        for name, place in zip(names, places, strict=True):
            value, low, high = dataset.sharing.interval(name, metric_interval(name, pooled.samples[name]))
            if spread and len(dataset.folds) > 1:
                cells[method][name] = Number(value, place=place, spread=pooled.spread(name))
            else:
                cells[method][name] = Number(value, low, high, place=place)
    return cells


def _label(datasets: Sequence[DatasetAnalysis], method: str) -> str:
    return max((dataset.label(method) for dataset in datasets if method in dataset.methods), key=len, default=method)


def main_table(datasets: Sequence[DatasetAnalysis]) -> ReportTable:
    """Methods by data sets, in the objectives."""
    cells = [_cells(dataset, dataset.objectives, spread=True) for dataset in datasets]
    methods = sorted(dict.fromkeys(method for own in cells for method in own), key=lambda method: method == CONSTANT)
    header, rows = ["Method"], [list[Cell]([_label(datasets, method)]) for method in methods]
    for dataset, own in zip(datasets, cells, strict=True):
        header += [f"{dataset.name}: {head}" for head in heads(dataset.objectives)]
        for method, row in zip(methods, rows, strict=True):
            row += [own[method][name] if method in own else "" for name in dataset.objectives]
    caption = "Test values of each method at the knee of its validation front, with 95% intervals."
    if any(len(dataset.folds) > 1 for dataset in datasets):
        caption = (
            f"Test values of each method at each fold's validation knee, ± the standard deviation over folds. {POOLING}"
        )
    caption += " The best is in bold and the second underlined, even within noise."
    return make_table("study", "Methods by data sets", caption, header, rows)


def pooled_methods_table(datasets: Sequence[DatasetAnalysis]) -> ReportTable:
    """The papers' main table, with a block of rows for each data set."""
    names = accuracy_first([name for dataset in datasets for name in headline_metrics(dataset.info)])
    rows: list[list[Cell]] = []
    for dataset in datasets:
        for method, cells in _cells(dataset, headline_metrics(dataset.info), spread=False).items():
            rows.append([dataset.name, _label([dataset], method), *(cells.get(name, "") for name in names)])
        floor = {name: Number(dataset.floor[name]) for name in headline_metrics(dataset.info) if name in dataset.floor}
        rows.append([dataset.name, "noise floor", *(floor.get(name, "") for name in names)])
    caption = (
        f"Each method at each fold's validation knee; test values with 95% intervals over people and seeds. {POOLING}"
        + max(rule_words(dataset.info) for dataset in datasets)
    )
    return make_table("methods", "Methods", caption, ["Data", "Method", *heads(names)], rows)


def tests_tables(datasets: Sequence[DatasetAnalysis]) -> Iterator[ReportTable]:
    """The space's first fair method against each other one. It is the space that chooses it, and not the results."""
    rows, differences = list[list[Cell]](), []
    for dataset in datasets:
        methods = [method for method in dataset.methods if dataset.is_ranked(method)]
        methods.sort(key=lambda method: dataset.methods[method][0].unconstrained)
        for other in methods[1:]:
            first, second = (dataset.pooled(dataset.knees(method)) for method in (methods[0], other))
            for name in dataset.objectives:
                rows.append([dataset.name, dataset.label(methods[0]), dataset.label(other), title(name)])
                found = dataset.pool.difference(first, second, name)
                differences.append((name, found, dataset.sharing.interval(name, found.interval)))
    corrected = holm([found.p for _, found, _ in differences])
    for row, (name, found, shown), p in zip(rows, differences, corrected, strict=True):
        verdict = "not distinguishable"
        if p < ALPHA:
            verdict = "better" if sign(name) * found.value < 0 else "worse"
        row += [change_cell(*shown, p < ALPHA), PValue(found.p), PValue(p), verdict]
    test = "a bootstrap of people and a jackknife of seeds"
    if any(len(dataset.folds) > 1 for dataset in datasets):
        test = "Nadeau and Bengio's t-test across folds, which allows for their shared training rows"
    caption = (
        f"Paired test differences at the knees, with 95% intervals, by {test}. The verdict goes by p after Holm's "
        f"correction for all {len(rows)} tests."
    )
    header = ["Data", "Method", "Against", "Metric", "Difference", "p", "Corrected p", "Verdict"]
    if rows:
        yield make_table("tests", "Paired tests", caption, header, rows)


def ranks_table(datasets: Sequence[DatasetAnalysis]) -> ReportTable:
    """Each method's mean rank over the data sets."""
    methods = [name for name in datasets[0].methods if all(name in d.methods and d.is_ranked(name) for d in datasets)]
    reads, each = [any(dataset.reads_attribute(method) for dataset in datasets) for method in methods], []
    for dataset in datasets if methods else ():
        volumes = ranks(-np.array([[dataset.hypervolume(method)] for method in methods]), reads)
        at_knees = ranks(np.nan_to_num(_costs(dataset, methods, dataset.objectives), nan=np.inf), reads)
        is_gap = np.array([metric(name).kind != "accuracy" for name in dataset.objectives])
        each.append(np.c_[volumes, at_knees[:, ~is_gap].mean(1), at_knees[:, is_gap].mean(1)])
    means = np.mean(each, 0) if each else np.zeros((0, 3))
    rows: list[list[Cell]] = [
        [_label(datasets, methods[place]), *(Number(rank, digits=2) for rank in means[place])]
        for place in np.lexsort((means[:, 0], np.array(reads)))
    ]
    caption = (
        "1 is the best. By the test hypervolume of the pooled front, and by the objectives at the knees; among the "
        "methods that ran on every data set. Ranks do not say whether a difference is beyond noise."
    )
    return make_table("ranks", "Mean ranks", caption, ["Method", "Hypervolume", "Accuracy", "Fairness"], rows)


def pooled_front_table(datasets: Sequence[DatasetAnalysis]) -> ReportTable:
    """Every point of every pooled front."""
    names, rows = accuracy_first([name for dataset in datasets for name in dataset.objectives]), list[list[Cell]]()
    for dataset in datasets:
        for method in dataset.methods:
            for point in dataset.front(method):
                found = {n: metric_interval(n, point.pooled.samples[n]) for n in dataset.objectives}
                cells = {n: Number(*dataset.sharing.interval(n, interval)) for n, interval in found.items()}
                bound = f"{point.bound:.0%}" if np.isfinite(point.bound) else "none"
                within = f"{point.folds_within} of {len(dataset.folds)}"
                rows.append([dataset.name, dataset.label(method), bound, within, *(cells.get(n, "") for n in names)])
    caption = (
        "A bound is a share of the validation gap of each fold's own unconstrained model. Each fold takes its most "
        "accurate point within it, or else its fairest. Test values with 95% intervals over people and seeds."
    )
    header = ["Data", "Method", "Bound", "Folds within", *heads(names)]
    return make_table("front", "The pooled fronts", caption, header, rows)


def ablation_tables(dataset: DatasetAnalysis) -> Iterator[ReportTable]:
    """For each method, the variants that finished in every fold."""
    names = headline_metrics(dataset.info)
    for method, entries in dataset.methods.items():
        each = [{trial.variant: Point(entry, trial) for trial in in_space_order(entry)} for entry in entries]
        choices = {name: tuple(own[name] for own in each) for name in each[0] if all(name in own for own in each)}
        if not choices:
            continue
        full = dataset.pooled(tuple(Point(entry, entry.ablated) for entry in entries))
        variants = {
            variant: {name: dataset.pool.difference(dataset.pooled(choice), full, name) for name in names}
            for variant, choice in choices.items()
        }
        rows, words = ablation_rows(full.samples, variants, names, dataset.sharing)
        caption = f"At each fold's knee, on the same seeds, and tested across the folds. {words}"
        yield make_table(
            f"ablation_{slug(method)}", f"Ablations of {method}", caption, ["Variant", *heads(names)], rows
        )


def _finding_tables(dataset: DatasetAnalysis) -> list[ReportTable]:
    finding, attributes = dataset.finding, dataset.info.data.attributes
    models = {finding.reference: dataset.reference}
    if finding.leader:
        models[finding.leader] = dataset.knees(finding.leader)
    samples = {name: dataset.pooled(choice).samples for name, choice in models.items()}
    seeds = {name: dataset.scores(choice) for name, choice in models.items()}
    return [
        disparities_table(finding),
        gaps_table(finding, samples, dataset.floor),
        groups_table(dataset.pool.panel, seeds, attributes, dataset.sharing, "On the test rows of all the folds."),
        *group_changes_tables(finding),
    ]


def _counts_tables(dataset: DatasetAnalysis) -> Iterator[ReportTable]:
    """With folds, only the totals: counts by fold, or beside those of some folds, would give small ones away."""
    described, fewest = dataset.info.data, dataset.info.min_group
    if not dataset.info.space.folds:
        yield counts_table(described, fewest)
    elif len(dataset.folds) == dataset.info.space.folds:
        totals = [(record, record["train"] + record["val"] + record["test"]) for record in described.counts]
        counts = [r | {"train": 0, "val": 0, "test": n, "measured": r["known"] and n >= fewest} for r, n in totals]
        yield counts_table(described.model_copy(update={"counts": counts}), fewest)
