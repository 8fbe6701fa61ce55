"""Tables about the data and its groups, which reports, model cards and `describe` share."""

from collections.abc import Mapping
from typing import Any

from platform.fronts.groups import ERRORS, RATES
from platform.reporting.table import Cell, Number, ReportTable


def counts_table(described: Mapping[str, Any]) -> ReportTable:
    rows: list[list[Cell]] = [
        [
            r["attribute"],
            r["group"],
            r["label"],
            *(Number(r[split], digits=0) for split in ("train", "val", "test")),
            "" if r["measured"] else "too few" if r["known"] else "in no gap",
        ]
        for r in described["counts"]
    ]
    header = ["Attribute", "Group", "Label", "Train", "Validation", "Test", "Note"]
    return ReportTable(
        "counts", "Rows by group and label", "A group with too few rows is left out of that rate.", header, rows
    )


def groups_table(models: Mapping[str, list[dict[str, Any]]], caption: str) -> ReportTable:
    """From each model's `group_performance`, with the models side by side within each group."""
    rows: list[list[Cell]] = []
    first = next(iter(models.values()))
    titles = RATES if "auroc" in first[0] else ERRORS
    for place, group in enumerate(first):
        for model, records in models.items():
            names = [group["attribute"], group["group"], Number(group["rows"], digits=0), model]
            rows.append([*names, *(Number(records[place][name]) for name in titles)])
    header = ["Attribute", "Group", "Rows", "Model", *titles.values()]
    return ReportTable("groups", "Each group's own performance", f"{caption} A dash means too few rows.", header, rows)
