"""Which of a table's remaining columns are features, and why the others are not. Row order has no say."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.table import Column, MixedColumn, Table
from trainables.data.spec import DataSpec

FEATURE, IDENTIFIER = "feature", "identifier"
UNVARYING = ("constant", "empty")
_ID_NAME = re.compile(r"(.*[ _.-])?(id|uuid|mrn)|(patient|subject|person|user|record|customer|member)_?id")
_ROW_NAME = re.compile(r"unnamed: \d+|__index_level_\d+__|rownames|row([ _]?number)?")
_COUNTER_NAME = re.compile(r"(.*[ _.-])?(index|key|nbr|no|nr|number)|seqn")


@dataclass(frozen=True)
class _Examined:
    role: str
    column: Column | None = None
    mixed: MixedColumn | None = None


def sort_columns(table: Table, spec: DataSpec, taken: dict[str, str]) -> tuple[dict[str, str], dict[str, Column]]:
    """Every column's role, and the parsed features, both by name, so that column order changes nothing.

    Args:
        table: The data.
        spec: What the user said of its columns.
        taken: The roles that are settled already, such as the label's.
    """
    keep = {table.key(name) for name in spec.keep}
    categorical = table.categories | {table.key(name) for name in spec.categorical}

    def examine(name: str) -> _Examined:
        role = taken.get(name) or (FEATURE if name in keep else _identifier_by_name(table, name))
        if spec.format1_roles is not None:
            role = spec.format1_roles.get(name, "dropped").replace("series", FEATURE)
        if role not in (None, FEATURE):
            return _Examined(str(role))
        try:
            column = table.text(name) if name in categorical else table.parse(name)
        except MixedColumn as error:
            return _Examined(FEATURE, mixed=error)
        return _Examined(role or _unused_because(name, column) or FEATURE, column)

    names = sorted(table.names)
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip(names, pool.map(examine, names), strict=True))
    if mixed := {name: str(examined.mixed) for name, examined in found.items() if examined.mixed}:
        options = " ".join(f"--categorical '{name}'" for name in mixed)
        raise BadInput(f"{'; '.join(mixed.values())}. Mend any mistake, or if these are codes pass {options}")
    features = {name: each.column for name, each in found.items() if each.role == FEATURE and each.column}
    return {name: examined.role for name, examined in found.items()}, features


def _identifier_by_name(table: Table, name: str) -> str | None:
    if name in table.index or _ROW_NAME.fullmatch(name):
        return IDENTIFIER
    if _ID_NAME.fullmatch(name) and name not in table.categories:
        return IDENTIFIER if len(table.ids(name).levels) > min(100, table.rows / 4) else None
    return None


def _unused_because(name: str, column: Column) -> str | None:
    values = column.values[~column.missing]
    if not len(values):
        return "empty"
    if len(values) == len(column.values) and values.min() == values.max():
        return "constant"
    if len(values) < 20:
        return None
    if column.kind == "text":
        return IDENTIFIER if len(column.levels) > 0.9 * len(values) else None
    return IDENTIFIER if column.kind == "number" and _counts_rows(name, values) else None


def _counts_rows(name: str, values: Array) -> bool:
    """Whether these are whole numbers that never repeat, although they lie so close that measurements would."""
    if not (values == np.round(values)).all() or np.abs(values).max() >= 2**62:
        return False
    steps = np.diff(np.sort(values)).astype(np.int64)
    if not steps.all():
        return False
    density = len(values) / (steps.sum() / np.gcd.reduce(steps) + 1)
    repeats_by_chance = density * len(values) / 2
    return bool((density >= 0.1 and repeats_by_chance >= 9) or _COUNTER_NAME.fullmatch(name))
