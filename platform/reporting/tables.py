"""The tables that compare the methods on one data set."""

from collections.abc import Sequence
from dataclasses import replace

from platform.fronts.analysis import Analysis
from platform.fronts.fold import COMPARED_POINTS
from platform.fronts.information import conditional_information
from platform.fronts.methods import PooledMethod
from platform.reporting.columns import FLOOR, headline_metrics, heads, make_table, with_best_marked
from platform.reporting.setting_tables import constant_rows, over_seeds
from platform.reporting.table import Cell, Number, ReportTable, setting_text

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
    rows.append([FLOOR, "", "", *_floor_row(analysis, analysis.objectives)])
    caption = "Chosen on validation; test values with 95% intervals over people and seeds."
    if analysis.has_folds:
        caption += (
            " A bound is a share of the validation gap of each fold's own unconstrained model. Each fold takes its "
            "most accurate point within it, or else its fairest."
        )
    return make_table("front", "The front", caption, ["Method", "Trial", "Settings", *heads(analysis.objectives)], rows)


def knee_cells(analysis: Analysis, names: Sequence[str]) -> dict[PooledMethod, list[Number]]:
    """Each method's figures at its knee. The leader comes first, and those that read the attribute last."""
    methods = sorted(analysis.leaders_first, key=lambda method: method.reads_attribute)
    return {method: [Number(*analysis.interval(method.knee, name)) for name in names] for method in methods}


def methods_table(analysis: Analysis) -> ReportTable:
    """Each method at its knee: the papers' main table."""
    info, names = analysis.info, headline_metrics(analysis.info)
    rows: list[list[Cell]] = [[method.label, *cells] for method, cells in knee_cells(analysis, names).items()]
    rows += [*constant_rows(analysis, names), [FLOOR, *_floor_row(analysis, names)]]
    caption = (
        "Each method at the knee of its validation front; test values with 95% intervals over people and seeds. "
        "The best is in bold and the second underlined, even within noise."
    )
    caption += POOLING if analysis.has_folds else ""
    caption += f" Thresholds follow the rule {info.rule}." if info.shape.task == "binary" else ""
    return with_best_marked(make_table("methods", "Methods", caption, ["Method", *heads(names)], rows), names)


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
    first, rows = analysis.leaders_first[0], list[list[Cell]]()
    for method in analysis.leaders_first:
        count = method.points_against(first if method in analysis.leads else method)
        row: list[Cell] = [method.label, Number(len(method.trials), digits=0), Number(method.volume)]
        row += [Number(count, digits=0), Number(*analysis.hypervolume(method, count))]
        if method in analysis.leads:
            (lead, verdict), rival = analysis.leads[method], analysis.hypervolume(first, count)
            rows.append([*row, Number(rival.value), Number(*lead.interval, signed=True), verdict])
        else:
            rows.append([*row, "", "", "leads on validation" if method.ranked else "not ranked"])
    caption = (
        "The share of a box that a front dominates, from the ideal to a constant's accuracy and 1.1 times the "
        f"unconstrained model's gap. Validation ranks the fronts by their best {COMPARED_POINTS} points. On test rows, "
        f"each is set beside as many points of {first.name}. Intervals are 95%, and verdicts allow for their number."
    )
    header = ["Method", "Trials", "Validation", "Points", "Test", f"Test, {first.name}", "Δ", "Verdict"]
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
