"""The tables that compare the methods on one data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from platform.fronts.analysis import Analysis
from platform.fronts.fold import COMPARED_POINTS
from platform.fronts.information import conditional_information
from platform.fronts.methods import PooledMethod
from platform.reporting.columns import emphasis, headline_metrics, heads, make_table, ranks
from platform.reporting.setting_tables import constant_rows, over_seeds
from platform.reporting.table import Cell, Number, ReportTable, setting_text
from trainables.base.arrays import Array, mean_defined
from trainables.metrics.names import sign

POOLING = " Gaps and the accuracy of decisions are pooled over folds; AUROC, AUPRC, SND and CPD are means."


def _floor_row(analysis: Analysis, names: Sequence[str]) -> list[Cell]:
    return [Number(analysis.floor[name]) if name in analysis.floor else "" for name in names]


def front_table(analysis: Analysis) -> ReportTable:
    """Every point of every front."""
    rows: list[list[Cell]] = []
    for method in [*analysis.methods, *analysis.constants]:
        for choice, name in method.front.items():
            values = {key: dict.fromkeys(setting_text(t.settings[key]) for _, t in choice) for key in method.searched}
            settings = " ".join(f"{key}={'/'.join(texts)}" for key, texts in values.items())
            mark = " (knee)" if choice == method.knee and len(method.front) > 1 and not analysis.has_folds else ""
            figures = [Number(*analysis.interval(choice, objective)) for objective in analysis.objectives]
            rows.append([method.label, name + mark, settings, *figures])
    rows.append(["noise floor", "", "", *_floor_row(analysis, analysis.objectives)])
    caption = "Chosen on validation; test values with 95% intervals over people and seeds."
    if analysis.has_folds:
        caption += (
            " A bound is a share of the validation gap of each fold's own unconstrained model. Each fold takes its "
            "most accurate point within it, or else its fairest."
        )
    return make_table("front", "The front", caption, ["Method", "Trial", "Settings", *heads(analysis.objectives)], rows)


def knee_costs(analysis: Analysis, methods: Sequence[PooledMethod], names: Sequence[str]) -> Array:
    """[methods, names]: the test values at the knees, lower when better. A method that is not ranked has NaN."""
    costs = np.array([[sign(name) * analysis.pooled(method.knee).value(name) for name in names] for method in methods])
    return np.where([[method.ranked] for method in methods], costs, np.nan)


def knee_cells(analysis: Analysis, names: Sequence[str]) -> dict[PooledMethod, list[Number]]:
    """Each method's figures at its knee, with the best marked. Those that read the attribute come last."""
    methods = sorted(analysis.methods, key=lambda method: method.reads_attribute)
    places = emphasis(knee_costs(analysis, methods, names), [method.reads_attribute for method in methods])
    return {
        method: [Number(*analysis.interval(method.knee, n), place=p) for n, p in zip(names, own, strict=True)]
        for method, own in zip(methods, places, strict=True)
    }


def methods_table(analysis: Analysis) -> ReportTable:
    """Each method at its knee: the papers' main table."""
    info, names = analysis.info, headline_metrics(analysis.info)
    cells = knee_cells(analysis, names)
    each = ranks(knee_costs(analysis, list(cells), names), [method.reads_attribute for method in cells])
    rows: list[list[Cell]] = []
    for method, rank in zip(cells, mean_defined(each, 1), strict=True):
        rows.append([method.label, *cells[method], Number(rank, digits=1)])
    rows += [[*row, ""] for row in [*constant_rows(analysis, names), ["noise floor", *_floor_row(analysis, names)]]]
    caption = (
        "Each method at the knee of its validation front; test values with 95% intervals over people and seeds. "
        "The best is in bold and the second underlined, even within noise."
    )
    caption += POOLING if analysis.has_folds else ""
    caption += f" Thresholds follow the rule {info.rule}." if info.shape.task == "binary" else ""
    return make_table("methods", "Methods", caption, ["Method", *heads(names), "Avg. rank"], rows)


def seeds_table(analysis: Analysis) -> ReportTable:
    """How far each knee's seeds lie apart."""
    names = headline_metrics(analysis.info)
    rows: list[list[Cell]] = [[method.label, *over_seeds(analysis, method.knee, names)] for method in analysis.methods]
    caption = "Each method at its knee; test mean (min, max) over seeds."
    header = ["Method", *heads(names)]
    table = make_table("seeds", "Spread over seeds", caption, header, rows + constant_rows(analysis, names))
    return replace(table, bounds=("min", "max"))


def hypervolume_table(analysis: Analysis) -> ReportTable:
    """Each front's hypervolume, and its paired difference from the first's."""
    methods = analysis.leaders_first
    leads, rows = analysis.leads, list[list[Cell]]()
    for method in methods:
        counts = [Number(len(own), digits=0) for own in (method.trials, method.compared(COMPARED_POINTS))]
        row: list[Cell] = [method.label, *counts, Number(method.volume), Number(*analysis.hypervolume(method))]
        if method in leads:
            lead, verdict = leads[method]
            rows.append([*row, Number(*lead.interval, signed=True), verdict])
        else:
            rows.append([*row, "", "leads on validation" if method.ranked else "not ranked"])
    caption = (
        f"The share of a box that a front's best {COMPARED_POINTS} points on validation dominate. The box runs from "
        "the ideal to the constant predictor's accuracy and 1.1 times the unconstrained model's gap, so the constant "
        "predictor's share is 0. Each difference is paired, on the same number of points from both fronts, with a "
        "95% interval. Verdicts allow for the number of differences."
    )
    header = ["Method", "Trials", "Points", "Validation", "Test", f"Δ from {methods[0].name}", "Verdict"]
    return make_table("hypervolume", "Hypervolume", caption, header, rows)


def information_table(analysis: Analysis) -> ReportTable:
    """ξ for each knee."""
    rows: list[list[Cell]] = []
    for method in analysis.methods:
        xi = conditional_information(analysis.pool.bootstrap, analysis.scores(method.knee))
        rows.append([method.label, Number(*xi, digits=4)])
    caption = (
        "ξ = I(score; group | label) in nats, for each knee on test rows, with a 95% interval over rows and seeds. "
        "It is taken from eight bins of the score, less what permuted groups show by chance."
    )
    rows.append(["constant", Number(0, digits=4)])
    return make_table("audit", "Held-out dependence", caption, ["Method", "ξ ↓"], rows)
