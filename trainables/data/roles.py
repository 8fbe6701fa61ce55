"""Which of a table's remaining columns are features, and why the others are not."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from trainables.base.errors import BadInput
from trainables.data.reading.table import Column, Table
from trainables.data.spec import DataSpec

FEATURE = "feature"
_ID_NAME = re.compile(r"(.*[ _.-])?(id|uuid|mrn)|(patient|subject|person|user|record|customer|member)_?id")
_PERSON_NAME = re.compile(r"((patient|subject|person|user|customer|member|client)[ _.-]?)?id|mrn")
_ROW_NAME = re.compile(r"unnamed: \d+|__index_level_\d+__|rownames|row([ _]?number)?")


def sort_columns(table: Table, spec: DataSpec, taken: dict[str, str]) -> tuple[dict[str, str], dict[str, Column]]:
    """Every column's role, and the parsed features, both by name, so that column order changes nothing."""
    keep, categorical = ({table.key(name) for name in names} for names in (spec.keep, spec.categorical))

    def examine(name: str) -> tuple[str, Column | None]:
        if name in taken:
            return taken[name], None
        if name not in keep and (_ID_NAME.fullmatch(name) or _ROW_NAME.fullmatch(name)):
            ids = table.text(name)
            if len(ids.levels) > min(100, table.rows / 4) or _ROW_NAME.fullmatch(name):
                _refuse_repeated_people(name, ids, spec)
                return "identifier", None
        column = table.text(name) if name in categorical else table.parse(name)
        return (FEATURE if name in keep else _unused_because(column) or FEATURE), column

    names = sorted(table.names)
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip(names, pool.map(examine, names), strict=True))
    features = {name: column for name, (role, column) in found.items() if role == FEATURE and column}
    return {name: role for name, (role, _) in found.items()}, features


def _refuse_repeated_people(name: str, ids: Column, spec: DataSpec) -> None:
    if spec.id is None and _PERSON_NAME.fullmatch(name) and len(ids.levels) < (~ids.missing).sum():
        raise BadInput(
            f"column '{name}' looks like a person's id, and it repeats, so a person could span two splits. "
            f"Pass --id '{name}' (with --time for series), or --drop '{name}'"
        )


def _unused_because(column: Column) -> str | None:
    values = column.values[~column.missing]
    if not len(values):
        return "empty"
    if len(values) == len(column.values) and values.min() == values.max():
        return "constant"
    if len(values) < 20:
        return None
    if column.kind == "text":
        return "identifier" if len(column.levels) > 0.9 * len(values) else None
    if column.kind == "number" and (values == np.round(values)).all():
        steps = np.diff(values)
        dense = len(values) - 1 <= np.ptp(values) < 1.1 * len(values)
        if (steps > 0).all() or (steps < 0).all() or (dense and len(np.unique(values)) == len(values)):
            return "identifier"
    return None
