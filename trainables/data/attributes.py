"""Sensitive attributes: a column, its bands, or the intersection of several."""

from itertools import product
from math import prod

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing, within
from trainables.data.reading.limits import within_limit
from trainables.data.reading.table import Column, Table
from trainables.data.spec import Part

MOST_NUMERIC_GROUPS = 12  # a numeric attribute with more values needs bands
COMMON = 0.1  # a share of the rows that may well be a group


class Attribute(BaseModel):
    """A sensitive attribute: the columns that it is made of, and the names of its groups."""

    name: str
    parts: list[Part]
    groups: list[str]

    @classmethod
    def infer(cls, table: Table, text: str) -> "Attribute":
        """From `sex`, `age:40,65` or `sex*race`."""
        with within(f"--sensitive {text}"):
            parts = [Part(text)] if text in table else [Part.parse(piece) for piece in text.split("*")]
            parts = [Part(table.key(part.column), part.cuts) for part in parts]
            return cls.of(table, parts)

    @classmethod
    def of(cls, table: Table, parts: list[Part]) -> "Attribute":
        """With the groups that this table has."""
        name, column = "*".join(part.column for part in parts), _groups(table, parts)
        groups = [column.levels[code] for code in np.unique(column.values[~column.missing])]
        if len(groups) < 2:
            raise BadInput(f"attribute '{name}' has only one group ({listing(groups) or 'all are missing'})")
        return cls(name=name, parts=parts, groups=groups)

    def read(self, table: Table) -> Array:
        """Group numbers; −1 where the attribute is missing or the group was not seen in the sweep."""
        return _groups(table, self.parts).codes(self.groups)

    def warnings(self, table: Table) -> list[str]:
        """How `NA` was read, where it could be either a group or a missing value."""
        found = []
        for name in (part.column for part in self.parts if part.column in table.notations and not part.cuts):
            if table.notations[name].na_is_category:
                found.append(f"in '{name}', NA is read as a group. If it means missing, leave those cells empty")
            elif table.spelled(name).isin(["NA"]).mean() >= COMMON:
                found.append(f"in '{name}', NA is read as missing. If it is a group, pass --categorical '{name}'")
        return found


def _groups(table: Table, parts: list[Part]) -> Column:
    columns = [_banded(table, part) for part in parts]
    sizes = [len(column.levels) for column in columns]
    within_limit("groups", prod(sizes), "Merge small groups, or cut a number into bands, as in age:40,65")
    codes = np.zeros(table.rows, np.int64)
    for column, size in zip(columns, sizes, strict=True):
        codes = np.where((codes < 0) | column.missing, -1, codes * size + column.values)
    return Column("text", codes, [" & ".join(names) for names in product(*(c.levels for c in columns))])


def _banded(table: Table, part: Part) -> Column:
    if part.cuts:
        values = table.numbers(part.column).values
        return Column("text", np.where(np.isnan(values), -1, np.digitize(values, part.cuts)), part.bands)
    column = table.text(part.column)
    if len(column.levels) > MOST_NUMERIC_GROUPS and (parsed := table.parse(part.column)).kind == "number":
        cuts = dict.fromkeys(f"{cut:.3g}" for cut in np.nanquantile(parsed.values, [1 / 3, 2 / 3]))
        raise BadInput(f"this is a number with many values. Give bands, as in {part.column}:{','.join(cuts)}")
    return column
