"""The tables behind a headline: the disparities, each gap by attribute, and what changed for each group."""

from collections.abc import Iterator, Mapping

from platform.fronts.comparison import GROUP_HARMS, Finding
from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import Samples, metric_interval
from platform.reporting.columns import PValue, change_cell, make_table
from platform.reporting.headline import contrast_figures, measure_name
from platform.reporting.table import Cell, Number, ReportTable
from trainables.metrics.names import sign, title

BY_ATTRIBUTE = ("tpr_gap", "fpr_gap", "eo_ks", "dp")


def disparities_table(finding: Finding) -> ReportTable:
    """Each rate of each attribute, for the model without a penalty."""
    rows: list[list[Cell]] = []
    for found in sorted(finding.disparities.contrasts, key=lambda contrast: contrast.attribute):
        high, low = contrast_figures(found, finding.sharing)
        row: list[Cell] = [found.attribute, measure_name(found, finding.classes)]
        row += [found.high_group, high, found.low_group, low, PValue(found.p)]
        rows.append(
            [*row, "a disparity" if found.real else "within noise", Number(round(found.detectable, 2), digits=2)]
        )
    caption = (
        f"Of {finding.reference}, on {finding.disparities.rows:,} held-out rows: the two groups that differ most "
        "clearly. Scores are given as a group's mean percentile among rows with the same label. p allows for the "
        "number of rates, attributes and pairs of groups. The last column is the smallest true difference that "
        "would be found four times in five."
    )
    header = ["Attribute", "Measure", "Higher group", "Higher", "Lower group", "Lower", "p", "Verdict", "Detectable"]
    return ReportTable("disparities", "Disparities", caption, header, rows)


def gaps_table(finding: Finding, models: Mapping[str, Samples], floor: Mapping[str, float]) -> ReportTable:
    """Each gap of each attribute. `models` holds the reference's samples, and then any leader's."""
    measured, rows = next(iter(models.values())), list[list[Cell]]()
    shared = finding.sharing.interval
    bases = BY_ATTRIBUTE if finding.classes else ("eddi_cont",)
    names = [name for name in measured if "." in name and name.partition(".")[0] in bases]
    for name in sorted(names, key=lambda name: name.partition(".")[2]):
        base, _, attribute = name.partition(".")
        row: list[Cell] = [attribute, title(base)]
        row += [Number(*shared(name, metric_interval(name, samples[name]))) for samples in models.values()]
        if finding.comparison:
            change = finding.comparison.overall[name]
            row.append(change_cell(*shared(name, change.difference.interval), change.real))
        rows.append([*row, Number(floor[name]) if name in floor else ""])
    caption = "On test rows, with 95% intervals. The noise floor is what a perfectly fair model would show."
    if finding.comparison:
        caption += " A change is paired, and in bold if it is beyond noise when taken alone."
    header = ["Attribute", "Gap", *models, *(["Change"] if finding.comparison else []), "Noise floor"]
    return make_table("gaps", "Gaps by attribute", caption, header, rows)


def group_changes_tables(finding: Finding) -> Iterator[ReportTable]:
    """What the leader changes for each group, if there is a leader."""
    if not finding.comparison or not (changes := finding.comparison.groups):
        return
    names = list(dict.fromkeys(figure.metric for figure in changes))
    rows: list[list[Cell]] = []
    for attribute, group in dict.fromkeys((figure.attribute, figure.group) for figure in changes):
        cells, worse = list[Cell](), []
        for name in names:
            if (change := changes.get(GroupFigure(attribute, group, name))) is None:
                cells.append("–")
                continue
            value, low, high = finding.sharing.interval(name, change.difference.interval, of_group=True)
            cells.append(change_cell(value, low, high, change.real))
            if change.real and name in GROUP_HARMS and sign(name) * change.difference.value > 0:
                worse.append(title(name))
        rows.append([attribute, group, *cells, ", ".join(worse)])
    caption = (
        f"From {finding.reference} to {finding.leader}, on test rows: paired changes with 95% intervals, in bold if "
        "beyond noise when taken alone. A dash means too few rows."
    )
    header = ["Attribute", "Group", *map(title, names), "Worse in"]
    yield ReportTable("group_changes", "What changes for each group", caption, header, rows)
