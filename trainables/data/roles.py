"""Which of a table's remaining columns are features, and why the others are not. Row order has no say."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.data.checks.survey_codes import negative_codes
from trainables.data.reading.table import AS_VECTORS, Column, MixedColumn, Table, column_key, missing_options
from trainables.data.spec import DataSpec

FEATURE, IDENTIFIER = "feature", "identifier"
UNVARYING = ("constant", "empty")
CHECKED_FOR_CODES = ("label", "sensitive")
_STORED_ROLES = {FEATURE: FEATURE, "series": FEATURE, IDENTIFIER: IDENTIFIER}
_ID_NAME = re.compile(r"(.*[ _.-])?(id|uuid|mrn)|(patient|subject|person|user|record|customer|member)_?id")
_ROW_NAME = re.compile(r"unnamed: \d+|__index_level_\d+__|rownames|row([ _]?number)?")
_COUNTER_NAME = re.compile(r"(.*[ _.-])?(index|key|nbr|no|nr|number)|seqn|serial(no)?|.*idx?")
_WORD_IN_ID = re.compile(r".*(paid|lipid|acid|fluid|liquid|roid|solid)|(.*[ _.-])?(aid|bid|mid)")
_PRINTED_VECTOR = re.compile(r"\[\s*(-?\d\.\d+(e[-+]\d+)?[,\s]+){3}")
_TIME_NAME = re.compile(r"time|date|stamp")


class UnclearValues(BadInput):
    """Some values may or may not mean missing. `mixed` names the columns that hold words among numbers."""

    def __init__(self, findings: str, advice: Sequence[str], mixed: list[str]) -> None:
        super().__init__(". ".join([findings, *advice]))
        self.findings, self.mixed = findings, mixed


@dataclass(frozen=True)
class _Examined:
    role: str
    column: Column | None = None
    mixed: MixedColumn | None = None
    codes: Sequence[str] = ()


def sort_columns(table: Table, spec: DataSpec, taken: dict[str, str]) -> tuple[dict[str, str], dict[str, Column]]:
    """Every column's role, and the parsed features, both by name, so that column order changes nothing.

    Args:
        table: The data.
        spec: What the user said of its columns.
        taken: The roles that are settled already, such as the label's.
    """
    keep, categorical = set(map(column_key, spec.keep)), set(map(column_key, spec.categorical))

    def examine(name: str) -> _Examined:
        stored = spec.stored_columns.get(name, {})
        if taken.get(name) in CHECKED_FOR_CODES and name not in keep and not stored:
            return _Examined(taken[name], codes=negative_codes(table.folded(name).levels))
        role = taken.get(name) or _STORED_ROLES.get(stored.get("role", ""))
        if role in (None, FEATURE) and table.holds_vectors(name) and name not in table.categories:
            column = table.vectors(name)
            return _Examined(role or _unused_because(name, column) or FEATURE, column)
        role = role or (FEATURE if name in keep else _identifier_by_name(table, name, name in categorical))
        if role not in (None, FEATURE):
            return _Examined(str(role))
        try:
            column = table.text(name) if name in table.categories or stored.get("type") == "text" else table.parse(name)
        except MixedColumn as error:
            return _Examined(FEATURE, mixed=error)
        return _Examined(role or _unused_because(name, column) or FEATURE, column)

    table.categories -= {name for name, stored in spec.stored_columns.items() if stored.get("type") == "number"}
    names = sorted(table.names)
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip(names, pool.map(examine, names), strict=True))
    mixed = {name: examined.mixed for name, examined in found.items() if examined.mixed}
    refuse_unclear_values({name: examined.codes for name, examined in found.items()}, mixed)
    features = {name: each.column for name, each in found.items() if each.role == FEATURE and each.column}
    return {name: examined.role for name, examined in found.items()}, features


def refuse_unclear_values(codes: Mapping[str, Sequence[str]], mixed: Mapping[str, MixedColumn]) -> None:
    """Raise `BadInput` for all at once: the negative `codes` of each column, and the words among numbers."""
    codes = {name: values for name, values in codes.items() if values}
    if not codes and not mixed:
        return
    findings = [f"column '{name}' has {listing(codes[name])} among values that are not negative" for name in codes]
    findings += [error.finding for error in mixed.values()]
    suspects = codes | {name: error.words for name, error in mixed.items() if error.words}
    advice = []
    if suspects:
        options = " ".join(missing_options(name, values) for name, values in suspects.items())
        advice.append(f"If they mean missing, pass {options} (or --missing VALUE, for every column)")
    if codes:
        advice.append("If the negative values are real, pass " + " ".join(f"--keep '{name}'" for name in codes))
    if mixed:
        options = " ".join(f"--categorical '{name}'" for name in mixed)
        advice.append(f"Mend any mistake. Only if a column's numbers are codes, and no amounts, pass {options}")
    raise UnclearValues("; ".join(findings), advice, list(mixed))


def _identifier_by_name(table: Table, name: str, categorical: bool) -> str | None:
    if name in table.index or _ROW_NAME.fullmatch(name):
        return IDENTIFIER
    if _ID_NAME.fullmatch(name) and not categorical:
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
        if _PRINTED_VECTOR.match(column.levels[0]):
            raise BadInput(f"column '{name}' holds vectors as text. {AS_VECTORS}; or pass --drop '{name}'")
        return IDENTIFIER if len(column.levels) > 0.9 * len(values) else None
    return IDENTIFIER if column.kind == "number" and _counts_rows(name, values) else None


def _counts_rows(name: str, values: Array) -> bool:
    """Whether these are whole numbers that never repeat, and that are named or shaped as no measurement is."""
    if not (values == np.round(values)).all() or np.abs(values).max() >= 2**62:
        return False
    steps = np.diff(np.sort(values)).astype(np.int64)
    if not steps.all():
        return False
    density = len(values) / (steps.sum() / np.gcd.reduce(steps) + 1)
    repeats_by_chance = density * len(values) / 2
    named = _COUNTER_NAME.fullmatch(name) and not _WORD_IN_ID.fullmatch(name)
    one_prefix = len(values) >= 100 and values.min() >= 10**7 and steps.sum() < values.min() / 10
    a_time = _TIME_NAME.search(name) or re.fullmatch(r"1\d{9}(\d{3})*", f"{values.max():.0f}")  # Unix's
    if named or (repeats_by_chance >= 9 and density >= 0.1):
        return True
    return bool((repeats_by_chance >= 9 or one_prefix) and not a_time)
