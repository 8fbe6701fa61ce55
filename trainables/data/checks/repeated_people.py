"""A column that says whose row it is, in a table where people have several rows and `--id` was not given.

Such a column is known by its name, or by how it behaves: it cuts the rows into many small groups, and each group
has one value of a sensitive attribute. The groups of a hospital, a ZIP code or a diagnosis are mixed. A survey's
weight behaves like an id, since it is computed within each sex and race, so it is excused by its name.
"""

import re

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.attributes import Attribute
from trainables.data.checks.survey_codes import WEIGHT_NAME
from trainables.data.reading.table import Column, Table, column_key
from trainables.data.roles import IDENTIFIER
from trainables.data.spec import DataSpec

_PERSON_NAME = re.compile(r"((patient|subject|person|user|customer|member|client)[ _.-]?)?id|mrn")
FEWEST_PEOPLE, MOST_ROWS_EACH = 30, 50
FEWEST_REPEATS = 0.05  # the share of rows that repeat a person; a few namesakes are no reason to stop
MOST_MIXING = 0.1  # of what chance would give; a few of a person's records do disagree


def refuse_repeated_people(
    table: Table,
    spec: DataSpec,
    roles: dict[str, str],
    features: dict[str, Column],
    attributes: list[Attribute],
    groups: Array,
    copies: Array | None,
) -> None:
    """Raise `BadInput` if a feature or an unused id looks like a person's id, and repeats.

    Args:
        table: The data.
        spec: Its `keep` excuses a column.
        roles: Each column's role.
        features: The parsed features.
        attributes: The sensitive attributes.
        groups: [rows, attributes], each row's groups.
        copies: What `find_copies` gave. Copies are kept together already, so each is counted once here.
    """
    rows = np.arange(table.rows) if copies is None else np.unique(copies)
    kept, groups, found = set(map(column_key, spec.keep)), groups[rows], []
    identifiers = {name: table.ids(name) for name, role in roles.items() if role == IDENTIFIER}
    for name, whole in (identifiers | features).items():
        if name in kept or WEIGHT_NAME.fullmatch(name) or not (name in identifiers or _could_hold_ids(whole)):
            continue
        column = whole.take(rows)
        present = ~column.missing
        values = column.values[present]
        codes = pd.factorize(values)[0]
        advice = f"so a person could span two splits. Pass --id '{name}' (with --time for series)"
        if name in identifiers and _PERSON_NAME.fullmatch(name) and codes.max(initial=0) + 1 < len(codes):
            found.append(f"column '{name}' looks like a person's id, and it repeats, {advice}, or --drop '{name}'")
            continue
        for attribute, group in zip(attributes, groups[present].T, strict=True):
            if _behaves_like_people(codes, group) and not _is_a_scale_of(column.kind, values, group):
                found.append(
                    f"column '{name}' looks like a person's id: its {codes.max() + 1:,} values repeat, and each goes "
                    f"with one value of '{attribute.name}', {advice}, or --keep '{name}' if it is no person's id"
                )
                break
    if found:
        raise BadInput("; ".join(found))


def _could_hold_ids(column: Column) -> bool:
    if column.kind == "text":
        return len(column.levels) >= FEWEST_PEOPLE
    return column.kind == "number" and not np.any(column.values > np.floor(column.values))


def _behaves_like_people(codes: Array, group: Array) -> bool:
    people = codes.max(initial=0) + 1
    if people < FEWEST_PEOPLE or len(codes) > MOST_ROWS_EACH * people:
        return False
    known, size = group >= 0, group.max() + 1
    counts = np.bincount(codes[known] * size + group[known], minlength=people * size).reshape(people, size)
    counts = counts[counts.sum(1) > 1]
    rows = counts.sum(1)
    repeats = (rows - 1).sum()
    if len(rows) < FEWEST_PEOPLE or repeats < FEWEST_REPEATS * len(codes):
        return False
    # For each repeated row, the chance that another row with its code is of another group.
    mixed = (rows - 1 - (counts * (counts - 1)).sum(1) / rows).sum()
    by_chance = repeats * (1 - ((counts.sum(0) / rows.sum()) ** 2).sum())
    return bool(by_chance >= 10 and mixed <= MOST_MIXING * by_chance)


def _is_a_scale_of(kind: str, values: Array, group: Array) -> bool:
    """Whether the groups are bands of this number, as age groups are of the age in days."""
    in_order = group[np.argsort(values, kind="stable")]
    changes = int(np.count_nonzero(np.diff(in_order[in_order >= 0])))
    return kind == "number" and changes <= 0.02 * len(values)
