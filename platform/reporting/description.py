"""`describe` for the terminal."""

from typing import Any

from platform.console import out
from platform.reporting.data_tables import counts_table
from platform.reporting.table import Cell, Number, ReportTable
from platform.store.records import Description
from trainables.data.weights import weighting_sentence


def print_description(found: dict[str, Any]) -> None:
    """Print what `describe` found. It is for the data's owner, so small counts are shown too."""
    names = {"train": "train" if found["splits"]["val"] else "to train and validate in turn"}
    splits = ", ".join(f"{count:,} {names.get(name, name)}" for name, count in found["splits"].items() if count)
    out.print(f"{found['rows']:,} rows ({splits}). Fingerprint {found['fingerprint']}")
    classes = found["classes"]
    about = f"positive: {classes[1]}" if found["task"] == "binary" else ", ".join(classes) or "a number"
    out.print(f"Label '{found['label']}': {found['task']} ({about})")
    if found["edges"] is not None:
        out.print(f"Edges: {found['edges']}. Unlabelled nodes: {found['unlabelled_nodes']:,}")
    if weighting := weighting_sentence(found.get("weight")):
        out.print(weighting)
    for reason, count in found["left_out"].items():
        out.print(f"Left out: {count:,} {reason}")
    rows: list[list[Cell]] = [
        [
            name,
            column["role"],
            column.get("type", ""),
            Number(column["missing"], digits=0) if "missing" in column else "",
        ]
        for name, column in found["columns"].items()
    ]
    for table in (
        ReportTable("", "Columns", "", ["Column", "Role", "Type", "Missing"], rows),
        counts_table(Description(**found), 0),
    ):
        out.print(table.terminal())
    for own in found["series"]:
        positive = "" if own["positive"] is None else f", {own['positive']:,} positive"
        missing = f"{own['missing_rate']:.2%} of hourly values missing"
        out.print(f"Series ({names.get(own['split'], own['split'])}): {own['records']:,} records{positive}, {missing}")
    for name, floor in found["noise_floor"].items():
        out.print(f"Noise floor: a perfectly fair model would show {name} of about {floor:.3f} on the test rows")
    for attribute, proxies in found["proxies"].items():
        if proxies:
            strongest = ", ".join(f"{name} ({skill:.0%})" for name, skill in proxies.items())
            out.print(f"Strongest proxies of {attribute}, by balanced accuracy: {strongest}")
    for hint in found["hints"]:
        out.print(f"Hint: {hint}")
    for warning in found["warnings"]:
        out.print(f"Warning: {warning}")
