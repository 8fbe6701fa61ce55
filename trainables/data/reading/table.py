"""A table whose columns are found by name in any letter case, and parsed only when asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, unknown
from trainables.data.reading import cells
from trainables.data.reading.limits import within_limit


@dataclass(frozen=True)
class Column:
    """Numbers and dates (as days) are floats with NaN for missing; text is codes into `levels`, or −1."""

    kind: Literal["number", "date", "text"]
    values: Array
    levels: Sequence[str] = ()

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.kind == "text" else np.isnan(self.values)

    def take(self, rows: Array) -> "Column":
        return Column(self.kind, self.values[rows], self.levels)

    def codes(self, levels: Sequence[str], other: int = -1) -> Array:
        """Text as positions in `levels`: `other` if it is not there, −1 if it is missing."""
        found = pd.Index(levels, dtype=str).get_indexer(pd.Index(self.levels, dtype=str))
        return np.append(np.where(found < 0, other, found), -1)[self.values]


def column_key(name: object) -> str:
    return " ".join(str(name).split()).strip("'\"").casefold()


def value_key(value: object) -> str:
    """A single value, spelt as `Table.text` spells it."""
    return cells.canonical(pa.array([str(value)]))[0].as_py() or ""


class Table:
    def __init__(self, names: Sequence[object], columns: Sequence[pa.Array], mark: str | None = ".") -> None:
        within_limit("columns", len(names))
        self.mark = mark
        self.rows = len(columns[0]) if len(columns) else 0
        self._columns: dict[str, pa.Array] = {}
        if not self.rows:
            raise BadInput("there are no data rows")
        for place, (name, column) in enumerate(zip(names, columns, strict=True)):
            key = column_key(name) or f"unnamed: {place}"
            if key in self._columns:
                raise BadInput(f"column '{key}' appears twice. Rename or remove one")
            self._columns[key] = column

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        within_limit("columns", frame.shape[1])
        within_limit("rows", len(frame))
        columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
        loose = (pd.CategoricalDtype, np.dtypes.ObjectDType)
        typed = [column.astype("string") if isinstance(column.dtype, loose) else column for column in columns]
        return cls(list(frame.columns), [pa.array(column) for column in typed])

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._columns

    def key(self, name: str) -> str:
        if name not in self:
            raise unknown("column", name, self._columns)
        return column_key(name)

    def text(self, name: str) -> Column:
        """The column as categories, whatever it holds."""
        distinct, index = self._distinct(name)
        spelt = cells.canonical(distinct, self.mark)
        levels = pc.unique(spelt).drop_null().sort()
        codes = np.asarray(pc.index_in(spelt, levels).fill_null(-1))
        return Column("text", codes[index], levels.to_pylist())

    def numbers(self, name: str) -> Column:
        """The column as numbers or dates; any other cell is an error."""
        return self.parse(name, strict=True)

    def parse(self, name: str, strict: bool = False) -> Column:
        """The column as what most of its cells are. A stray word among numbers is an error."""
        raw = self._columns[self.key(name)]
        if pa.types.is_timestamp(raw.type) or pa.types.is_date(raw.type):
            return Column("date", cells.days(raw.to_pandas()))
        if pa.types.is_duration(raw.type):
            return Column("number", (raw.to_pandas() / pd.Timedelta(hours=1)).to_numpy())
        values = None
        if pa.types.is_integer(raw.type) or pa.types.is_floating(raw.type):
            values = pc.cast(raw, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif pa.types.is_string(raw.type) and self.mark != ",":
            values = cells.plain_numbers(raw)
        column = self._parse_slowly(name, strict) if values is None else Column("number", values)
        if column.kind == "number" and (huge := np.abs(column.values) > 1e100).any():
            raise BadInput(f"column '{name}', row {huge.argmax() + 1}: infinite. Mend it, or leave it empty")
        return column

    def _parse_slowly(self, name: str, strict: bool) -> Column:
        distinct, index = self._distinct(name)
        folded = cells.fold(distinct)
        present = np.asarray(folded.is_valid())
        counts = np.bincount(index, minlength=len(distinct)) * present
        with self._naming_cells(name, distinct, index):
            numbers = cells.typed_numbers(folded, self.mark)
            dates = cells.typed_dates(folded) if np.isnan(numbers[present]).any() else numbers
            kind: Literal["number", "date"] = "date" if np.isnan(dates).sum() < np.isnan(numbers).sum() else "number"
            values = dates if kind == "date" else numbers
            stray = present & np.isnan(values)
            if not stray.any():
                return Column(kind, values[index])
            # Categories such as 0, 1, 2, 3+ are text; a measurement with one word in it is a mistake.
            many = (present & ~stray).sum() > 12 and counts[stray].sum() < 0.5 * counts.sum()
            if strict or many or counts[stray].sum() < 0.02 * counts.sum():
                advice = "" if strict else f", or pass --categorical '{name}' if the column holds categories"
                raise cells.BadCell(int(stray.argmax()), f"is not a {kind}. Mend it{advice}")
        return self.text(name)

    def _distinct(self, name: str) -> tuple[pa.Array, Array]:
        raw = self._columns[self.key(name)]
        try:
            encoded = pc.dictionary_encode(pc.cast(raw, pa.string()).fill_null(""))
        except pa.ArrowException:
            raise BadInput(f"column '{name}' holds {raw.type}, not numbers, dates or text. Drop it") from None
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return encoded.dictionary, np.asarray(encoded.indices)

    @contextmanager
    def _naming_cells(self, name: str, distinct: pa.Array, index: Array) -> Iterator[None]:
        try:
            yield
        except cells.BadCell as error:
            row, value = np.argmax(index == error.index) + 1, distinct[error.index].as_py()[:40]
            raise BadInput(f"column '{name}', row {row}: {value!r} {error}") from None
