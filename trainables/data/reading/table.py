"""A table whose columns are found by name in any letter case, and parsed only when asked for."""

from collections.abc import Mapping, Sequence
from copy import copy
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
from trainables.data.reading.notation import Notation, category_names, with_categories

Words = Literal["categories", "error", "missing"]  # what words in a column of numbers are taken for


@dataclass(frozen=True)
class Column:
    """Numbers and dates (as days) are floats with NaN for missing; text is codes into `levels`, or −1."""

    kind: Literal["number", "date", "text"]
    values: Array
    levels: Sequence[str] = ()

    @property
    def missing(self) -> Array:
        """Whether each cell is missing."""
        return self.values < 0 if self.kind == "text" else np.isnan(self.values)

    def take(self, rows: Array) -> "Column":
        """The column at these rows."""
        return Column(self.kind, self.values[rows], self.levels)

    def codes(self, levels: Sequence[str], other: int = -1) -> Array:
        """Text as positions in `levels`: `other` if it is not there, −1 if it is missing."""
        found = pd.Index(levels, dtype=str).get_indexer(pd.Index(self.levels, dtype=str))
        return np.append(np.where(found < 0, other, found), -1)[self.values]


class MixedColumn(BadInput):
    """A column holds numbers or dates and a few words, so it is either codes or a mistake."""


def column_key(name: object) -> str:
    """A column's name without the differences that mean nothing: case, spaces and quotes."""
    return " ".join(str(name).split()).strip("'\"").casefold()


def value_key(value: object) -> str:
    """A single value, spelt as `Table.folded` spells it."""
    return category_names(pa.array([str(value)]), Notation())[0].as_py() or ""


class Table:
    """Named columns as they were stored. `mark` is the decimal mark that the file as a whole uses, if it shows one."""

    def __init__(self, names: Sequence[object], columns: Sequence[pa.Array], mark: str | None = ".") -> None:
        within_limit("columns", len(names))
        self.mark = mark
        self.rows = len(columns[0]) if len(columns) else 0
        self.positions = np.arange(self.rows)  # of each row as pandas counts them, which includes empty rows
        self.index: list[str] = []  # the columns in which pandas stored its index
        self.categories: set[str] = set()  # the columns that the file or the user declared to be categories
        self.notations: dict[str, Notation] = {}  # of the columns that have been read so far
        self._notations_known = self.format1 = False
        self.titles: dict[str, str] = {}  # each column's name as it was spelled
        self._columns: dict[str, pa.Array] = {}
        if not self.rows:
            raise BadInput("there are no data rows")
        for place, (name, column) in enumerate(zip(names, columns, strict=True)):
            key = column_key(name) or f"unnamed: {place}"
            if key in self._columns and not self._columns[key].equals(column):
                raise BadInput(f"column '{key}' appears twice, with different values. Rename or remove one")
            self._columns[key], self.titles[key] = column, str(name).strip() or key

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """The columns of a data frame. Its index is left out."""
        within_limit("columns", frame.shape[1])
        within_limit("rows", len(frame))
        columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
        loose = (pd.CategoricalDtype, np.dtypes.ObjectDType)
        typed = [column.astype("string") if isinstance(column.dtype, loose) else column for column in columns]
        return cls(list(frame.columns), [pa.array(column) for column in typed])

    def read_as(self, notations: Mapping[str, Notation]) -> "Table":
        """This table, read in the `notations` of a training table. No column then affects how another is read."""
        table = copy(self)
        table.mark, table.notations, table._notations_known = None, dict(notations), True
        return table

    def as_format1(self) -> "Table":
        """This table as runs and models of format 1 read it: ids and codes are folded, and NA is missing."""
        table = copy(self)
        table.notations, table.positions, table.format1 = {}, np.arange(self.rows), True
        return table

    @property
    def names(self) -> list[str]:
        """The names of the columns, in lower case."""
        return list(self._columns)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._columns

    def key(self, name: str) -> str:
        """The name by which this table knows a column, or an error that suggests one."""
        if name not in self:
            raise unknown("column", name, self._columns)
        return column_key(name)

    def spelled(self, name: str) -> pd.Series:
        """The cells exactly as they were stored, for writing ids back."""
        return self._columns[self.key(name)].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def ids(self, name: str) -> Column:
        """The column as ids. Two are the same only if they are spelled the same, apart from spaces around them."""
        if self.format1:
            return self.folded(name)
        distinct, index = self._distinct(name)
        return _categories(pc.if_else(cells.fold(distinct).is_valid(), pc.utf8_trim(distinct, " \t\0"), None), index)

    def folded(self, name: str) -> Column:
        """The column as classes: all the spellings of a word or of a number are one, and NA is missing."""
        distinct, index = self._distinct(name)
        if self.format1:
            return _categories(cells.canonical(cells.fold(distinct), decimal_comma=self.mark == ","), index)
        return _categories(category_names(distinct, Notation()), index)

    def text(self, name: str) -> Column:
        """The column as categories, whatever it holds. Unlike `folded`, this keeps codes apart."""
        if self.format1:
            return self.folded(name)
        name, (distinct, index) = self.key(name), self._distinct(name)
        notation = self.notations.get(name, Notation())
        if not self._notations_known:
            notation = self.notations[name] = with_categories(notation, distinct, name in self.categories)
        return _categories(category_names(distinct, notation), index)

    def numbers(self, name: str, lenient: bool = False) -> Column:
        """The column as numbers or dates. Any other cell is an error, or missing if `lenient`."""
        return self.parse(name, words="missing" if lenient else "error")

    def parse(self, name: str, words: Words = "categories") -> Column:
        """The column as what most of its cells are. A stray word among numbers is an error."""
        name, raw = self.key(name), self._columns[self.key(name)]
        known = self.notations.get(name, Notation()) if self._notations_known else None
        if pa.types.is_timestamp(raw.type) or pa.types.is_date(raw.type):
            return Column("date", cells.days(raw.to_pandas()))
        if pa.types.is_duration(raw.type):
            return Column("number", (raw.to_pandas() / pd.Timedelta(hours=1)).to_numpy())
        values = None
        if pa.types.is_integer(raw.type) or pa.types.is_floating(raw.type):
            values = pc.cast(raw, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif pa.types.is_string(raw.type) and (known.marks[-1] if known else self.mark) != ",":
            values = cells.plain_numbers(raw)
        column = self._parse_slowly(name, words, known) if values is None else Column("number", values)
        if column.kind == "number" and (huge := np.abs(column.values) > 1e100).any():
            raise BadInput(f"{self.place(name, huge)}: infinite. Mend it, or leave it empty")
        return column

    def place(self, name: str, faulty: Array) -> str:
        """For a message: the column, and the first row at which `faulty` is true."""
        return f"column '{name}', row {self.positions[faulty.argmax()] + 1}"

    def _parse_slowly(self, name: str, words: Words, known: Notation | None) -> Column:
        distinct, index = self._distinct(name)
        folded = cells.fold(distinct)
        present = np.asarray(folded.is_valid())

        def cell(number: int) -> str:
            return f"{self.place(name, index == number)}: {distinct[number].as_py()[:40]!r}"

        try:
            numbers, marks = cells.typed_numbers(folded, self.mark, known.marks if known else "")
            dates, day_first = numbers, None
            if np.isnan(numbers[present]).any():
                dates, day_first = cells.typed_dates(folded, known.day_first if known else None)
        except cells.BadCell as error:
            raise BadInput(f"{cell(error.index)} {error}") from None
        kind: Literal["number", "date"] = "date" if np.isnan(dates).sum() < np.isnan(numbers).sum() else "number"
        values = dates if kind == "date" else numbers
        stray = present & np.isnan(values)
        if not stray.any() or words == "missing":
            if not known:
                found = {"marks": marks, "day_first": day_first}
                self.notations[name] = self.notations.get(name, Notation()).model_copy(update=found)
            return Column(kind, values[index])
        if words == "error":
            raise BadInput(f"{cell(int(stray.argmax()))} is not a {kind}. Mend it")
        # Categories such as 0, 1, 2, 3+ are text; a measurement with one word in it is a mistake.
        share = stray[index].sum() / present[index].sum()
        if share < (0.5 if (present & ~stray).sum() > 12 else 0.02):
            raise MixedColumn(f"{cell(int(stray.argmax()))} is not a {kind}")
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


def _categories(names: pa.Array, index: Array) -> Column:
    levels = pc.unique(names).drop_null().sort()
    return Column("text", np.asarray(pc.index_in(names, levels).fill_null(-1))[index], levels.to_pylist())
