"""Tables about the data and its groups, which reports, model cards and `describe` share."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from platform.fronts.privacy import SharedCount, shared_counts
from platform.reporting.table import Cell, Number, ReportTable
from trainables.base.errors import listing
from trainables.metrics.names import is_metric, metric, title

SPLIT_TITLES = {"train": "Train", "val": "Validation", "test": "Test"}
CEILINGS = "Where a count is very small, it and another are shown only as ceilings, so that nobody can be identified."
SMALL_GROUPS = "too small to measure"  # how the warnings about small groups, which hold their counts, are known
GROUP_DECIMALS = 3  # a rate at full precision would give its numerator and denominator away


def _count_cell(count: SharedCount) -> Cell:
    return Number(count.most, digits=0) if count.exact else str(count)


def counts_table(described: Mapping[str, Any], min_group: int) -> ReportTable:
    """The rows of each group and label in each split. No count under `min_group` can be read from it.

    `described` is as `describe` gives it. A `min_group` of 0 shows every count, for the data's owner.
    """
    splits = [split for split in SPLIT_TITLES if any(record[split] for record in described["counts"])]
    rows: list[list[Cell]] = []
    for _, found in groupby(described["counts"], lambda record: record["attribute"]):
        records = list(found)
        cells: list[list[Cell]] = [[record["attribute"], record["group"], record["label"]] for record in records]
        for split in splits:
            for label in dict.fromkeys(record["label"] for record in records):
                places = [place for place, record in enumerate(records) if record["label"] == label]
                counts = np.array([records[place][split] for place in places])
                for place, count in zip(places, shared_counts(counts, min_group), strict=True):
                    cells[place].append(_count_cell(count))
        for row, record in zip(cells, records, strict=True):
            rows.append([*row, "" if record["measured"] else "too few" if record["known"] else "in no gap"])
    caption = "A group with too few rows is left out of that rate."
    if any(isinstance(cell, str) for row in rows for cell in row[3:-1]):
        caption += f" {CEILINGS}"
    titles = SPLIT_TITLES if "val" in splits else SPLIT_TITLES | {"train": "Train and validation"}
    header = ["Attribute", "Group", "Label", *(titles[split] for split in splits), "Note"]
    return ReportTable("counts", "Rows by group and label", caption, header, rows)


def shared_warnings(described: Mapping[str, Any]) -> list[str]:
    """The data's warnings for a page or a card: small groups are named, without their counts."""
    warnings = [warning for warning in described["warnings"] if SMALL_GROUPS not in warning]
    small = [f"{r['attribute']}={r['group']}" for r in described["counts"] if r["known"] and not r["measured"]]
    if small:
        warnings.append(f"{SMALL_GROUPS}, so left out of one rate or more: {listing(dict.fromkeys(small))}")
    return warnings


def shareable(value: float, name: str) -> float:
    """A group's figure in the metric `name`, rounded if it is a rate, so that it gives no count away."""
    return round(value, GROUP_DECIMALS) if metric(name).bounded else value


def groups_table(models: Mapping[str, list[dict[str, Any]]], caption: str) -> ReportTable:
    """From each model's `group_performance`, with the models side by side within each group."""
    rows: list[list[Cell]] = []
    first = next(iter(models.values()))
    names = [name for name in first[0] if is_metric(name)]
    for place, group in enumerate(first):
        count = Number(group["rows"], digits=0) if group["shared_rows"].isdigit() else group["shared_rows"]
        for model, records in models.items():
            values = [records[place][name] for name in names]
            rounded = map(shareable, values, names)
            rows.append([group["attribute"], group["group"], count, model, *map(Number, rounded)])
    caption = f"{caption} A dash means too few rows.".strip()
    if any(isinstance(row[2], str) for row in rows):
        caption += f" {CEILINGS}"
    header = ["Attribute", "Group", "Rows", "Model", *map(title, names)]
    return ReportTable("groups", "Each group's own performance", caption, header, rows)
