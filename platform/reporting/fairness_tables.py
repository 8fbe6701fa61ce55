"""The tables behind a headline: the disparities, each gap by attribute, and what changed for each group."""

from collections.abc import Iterator

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import GROUP_HARMS
from platform.fronts.groups import GroupFigure
from platform.fronts.methods import Choice
from platform.reporting.calibration import GroupCalibration
from platform.reporting.columns import PValue, change_cell, make_table
from platform.reporting.data_tables import groups_table
from platform.reporting.table import Cell, Number, ReportTable
from platform.reporting.words import contrast_figures, measure_name, model_names
from trainables.metrics.names import RATIOS, WORST_GROUP, title

BY_ATTRIBUTE = ("tpr_gap", "fpr_gap", "eo_ks", "dp", "calibration_gap")


def disparities_table(analysis: Analysis) -> ReportTable:
    """Each rate of each attribute, for the model without a penalty."""
    rows: list[list[Cell]] = []
    for found in sorted(analysis.disparities.contrasts, key=lambda contrast: contrast.attribute):
        high, low = contrast_figures(found, analysis.sharing)
        row: list[Cell] = [found.attribute, measure_name(found, analysis.info.data.classes)]
        row += [found.high_group, high, found.low_group, low, PValue(found.p)]
        detectable = Number(round(min(found.detectable, 1), 2), digits=2)
        rows.append([*row, "a disparity" if found.real else "within noise", detectable])
    caption = (
        f"Of {model_names(analysis)[0]}, on {analysis.disparity_rows}: the two groups that differ most "
        "clearly. Scores are given as a group's mean percentile among rows with the same label. p allows for the "
        "number of rates, attributes and pairs of groups. The last column is the smallest true difference that "
        "would be found four times in five."
    )
    header = ["Attribute", "Measure", "Higher group", "Higher", "Lower group", "Lower", "p", "Verdict", "Detectable"]
    return ReportTable("disparities", "Disparities", caption, header, rows)


def fairness_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """The reference beside any leader: their gaps, their groups' own figures, and the changes in those."""
    models = dict(zip(model_names(analysis), (analysis.reference, analysis.leader), strict=False))
    yield _gaps_table(analysis, models)
    seeds = {name: analysis.scores(choice) for name, choice in models.items()}
    yield groups_table(analysis.pool.panel, seeds, analysis.info.data.attributes, analysis.sharing, "On test rows.")
    if analysis.group_changes:
        yield _group_changes_table(analysis)
    yield from group_calibration(analysis).tables("On test rows.")


def group_calibration(analysis: Analysis) -> GroupCalibration:
    """Of the reference and any leader, on the test rows."""
    seeds = dict(zip(model_names(analysis), map(analysis.scores, (analysis.reference, analysis.leader)), strict=False))
    return GroupCalibration(analysis.pool.bootstrap, seeds, analysis.info.data.attributes, analysis.sharing)


def _gaps_table(analysis: Analysis, models: dict[str, Choice]) -> ReportTable:
    bases, rows = [*BY_ATTRIBUTE] if analysis.info.shape.classes else ["eddi_cont"], list[list[Cell]]()
    bases += [name.partition(".")[0] for name in analysis.gaps if name.startswith(RATIOS + WORST_GROUP)]
    names = [name for name in analysis.measured if "." in name and name.partition(".")[0] in bases]
    for name in sorted(names, key=lambda name: name.partition(".")[2]):
        base, _, attribute = name.partition(".")
        row: list[Cell] = [attribute, title(base), *(Number(*analysis.interval(own, name)) for own in models.values())]
        if change := analysis.changes.get(name):
            row += [change_cell(change, analysis.sharing), change.verdict]
        rows.append([*row, Number(analysis.floor[name]) if name in analysis.floor else ""])
    caption = "On test rows, with 95% intervals. The noise floor is what a perfectly fair model would show."
    if analysis.changes:
        caption += " A change is paired, and in bold if it is beyond noise when taken alone."
    header = ["Attribute", "Gap", *models, *(["Change", "Verdict"] if analysis.changes else []), "Noise floor"]
    return make_table("gaps", "Gaps by attribute", caption, header, rows)


def _group_changes_table(analysis: Analysis) -> ReportTable:
    changes, rows = analysis.group_changes, list[list[Cell]]()
    names = list(dict.fromkeys(figure.metric for figure in changes))
    for attribute, group in dict.fromkeys((figure.attribute, figure.group) for figure in changes):
        own = [changes.get(GroupFigure(attribute, group, name)) for name in names]
        shown = [
            None if analysis.hides(GroupFigure(attribute, group, name)) else c
            for name, c in zip(names, own, strict=True)
        ]
        cells = [change_cell(change, analysis.sharing, of_group=True) if change else "–" for change in shown]
        lost = [change for change in own if change and change.metric in GROUP_HARMS and change.is_loss]
        worse = [title(change.metric) + (" (too few seeds to be sure)" if change.unsure else "") for change in lost]
        rows.append([attribute, group, *cells, ", ".join(worse)])
    caption = (
        f"From {' to '.join(model_names(analysis))}, on test rows: paired changes with 95% intervals over people and "
        "seeds, in bold if beyond noise when taken alone. A dash means too few rows."
    )
    header = ["Attribute", "Group", *map(title, names), "Worse in"]
    return ReportTable("group_changes", "What changes for each group", caption, header, rows)
