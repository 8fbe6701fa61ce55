"""Tables about the data and its groups, which reports, model cards and `describe` share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from platform.fronts.groups import group_performance
from platform.fronts.privacy import Sharing, described_counts, is_counted, panel_counts
from platform.reporting.table import Cell, Number, ReportTable
from platform.store.records import Description
from trainables.base.errors import listing
from trainables.metrics.names import is_metric, title
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.unmeasured import GroupNames

SPLIT_TITLES = {"train": "Train", "val": "Validation", "test": "Test"}
SMALL_GROUPS = "too small to measure"  # how the warnings about small groups, which hold their counts, are known


def count_cell(text: str) -> Cell:
    """A count as `Sharing` words it."""
    return Number(int(text), digits=0) if text.isdigit() else text


def counts_table(described: Description, min_group: int) -> ReportTable:
    """The rows of each group and label in each split. No count under `min_group` can be read from it.

    `described` is as `describe` gives it. A `min_group` of 0 shows every count, for the data's owner.
    """
    records, tables = described.counts, described_counts(described)
    sharing, columns = Sharing.of(tables.values(), min_group), dict[str, list[Cell]]()
    for (_, split), counts in tables.items():
        columns.setdefault(split, []).extend(count_cell(text) for row in sharing.counts(counts) for text in row)
    rows: list[list[Cell]] = []
    for record, *cells in zip(records, *columns.values(), strict=True):
        note = "" if record["measured"] else "too few" if record["known"] else "in no gap"
        rows.append([record["attribute"], record["group"], record["label"], *cells, note])
    caption = "A group with too few rows is left out of that rate."
    titles = SPLIT_TITLES if "val" in columns else SPLIT_TITLES | {"train": "Train and validation"}
    header = ["Attribute", "Group", "Label", *(titles[split] for split in columns), "Note"]
    return ReportTable("counts", "Rows by group and label", caption, header, rows)


def shared_warnings(described: Description) -> list[str]:
    """The data's warnings for a page or a card: small groups are named, without their counts."""
    warnings = [warning for warning in described.warnings if SMALL_GROUPS not in warning]
    small = [f"{r['attribute']}={r['group']}" for r in described.counts if r["known"] and not r["measured"]]
    if small:
        warnings.append(f"{SMALL_GROUPS}, so left out of one rate or more: {listing(dict.fromkeys(small))}")
    return warnings


def groups_table(
    panel: Panel, models: Mapping[str, Sequence[Scores]], names: GroupNames, sharing: Sharing, caption: str
) -> ReportTable:
    """Each group's own figures on a panel, from each model's seeds, with the models side by side."""
    totals = [text for counts in panel_counts(panel, names).values() for text in sharing.totals(counts)]
    frames = {model: pd.DataFrame(group_performance(panel, seeds, names)) for model, seeds in models.items()}
    metrics = list(filter(is_metric, next(iter(frames.values()))))
    if sharing.rounds:  # a rate that one group alone has would, beside the overall rate, give the others' rows away
        counted = list(filter(is_counted, metrics))
        for frame in frames.values():
            frame[counted] = frame[counted].where(frame.groupby("attribute")[counted].transform("count") > 1, np.nan)
    rows: list[list[Cell]] = []
    for place, total in enumerate(totals):
        for model, frame in frames.items():
            record = frame.iloc[place]
            values = [Number(sharing.figure(name, float(record[name]), of_group=True)) for name in metrics]
            rows.append([record["attribute"], record["group"], count_cell(total), model, *values])
    caption = (
        f"{caption} A dash means too few rows{', there or in the other groups' if sharing.rounds else ''}.".strip()
    )
    header = ["Attribute", "Group", "Rows", "Model", *map(title, metrics)]
    return ReportTable("groups", "Each group's own performance", caption, header, rows)


def shared_table(table: ReportTable, note: str) -> ReportTable:
    """If there is a `note` on rounding, the table's files carry it, and hold no more decimals than are shown."""
    if not note:
        return table

    def shown(cell: Cell) -> Cell:
        if isinstance(cell, str):
            return cell
        parts = {part: getattr(cell, part) for part in ("value", "low", "high", "spread")}
        return replace(cell, **{part: cell.rounded(value) for part, value in parts.items() if value is not None})

    return replace(table, rows=[list(map(shown, row)) for row in table.rows], note=note)
