"""A table whose columns are found by name in any letter case, and parsed only when asked for."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, unknown
from trainables.data.reading import cells, vectors
from trainables.data.reading.limits import within_limit
from trainables.data.reading.notation import Notation, category_names, with_categories

Words = Literal["categories", "error", "missing"]  # what words in a column of numbers are taken for
MOST_MISSING_WORDS = 3  # among numbers; more words than this are codes
AS_VECTORS = "Save them as lists in a Parquet file, or give a .npy file with --vectors"


@dataclass(frozen=True)
class Column:
    """Numbers and dates (as days) are floats with NaN for missing; text is codes into `levels`, or −1.

    The `values` of vectors are their checksums, so that equal and missing ones are found as equal numbers are.
    """

    kind: Literal["number", "date", "text", "vector"]
    values: Array
    levels: Sequence[str] = ()
    vectors: Array | None = None  # [rows, length]

    @property
    def missing(self) -> Array:
        """Whether each cell is missing."""
        return self.values < 0 if self.kind == "text" else np.isnan(self.values)

    def take(self, rows: Array) -> "Column":
        """The column at these rows."""
        return Column(self.kind, self.values[rows], self.levels, None if self.vectors is None else self.vectors[rows])

    def codes(self, levels: Sequence[str], other: int = -1) -> Array:
        """Text as positions in `levels`: `other` if it is not there, −1 if it is missing."""
        places = {level: place for place, level in enumerate(levels)}
        bands = {_band_key(level): place for level, place in places.items() if level.startswith(("(", "["))}
        found = (places[level] if level in places else bands.get(_band_key(level), other) for level in self.levels)
        return np.array([*found, -1])[self.values]


def _band_key(level: str) -> str:
    """pandas writes the band (0, 3] as (0.0, 3.0] if any cell of its column is missing."""
    return re.sub(r"\.0(?=[,\])])", "", level)


class MixedColumn(BadInput):
    """A column holds numbers or dates, and some `words`: values that mean missing, codes or mistakes."""

    def __init__(self, finding: str, column: str, words: Sequence[str]) -> None:
        self.finding, self.words = finding, words if len(words) <= MOST_MISSING_WORDS else []
        advice = f"If it means missing, pass {missing_options(column, words)}. If not, mend it"
        super().__init__(f"{finding}. {advice if self.words else 'Mend it'}")


def missing_options(column: str, values: Iterable[str]) -> str:
    """The options that declare these values of a column missing, as a shell takes them."""
    return " ".join(f"--missing {shlex.quote(f'{column}={value}')}" for value in values)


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
        self._notations_known = False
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
        """The columns of a data frame. Its index is left out, and a `Categorical` is a column of categories."""
        within_limit("columns", frame.shape[1])
        within_limit("rows", len(frame))
        table = cls(list(frame.columns), [_arrow_column(column) for _, column in frame.items()])
        table.categories = {column_key(name) for name in frame.select_dtypes("category")}
        return table

    def read_as(self, notations: Mapping[str, Notation]) -> "Table":
        """This table, read in the `notations` of a training table. No column then affects how another is read."""
        table = copy(self)
        table.mark, table.notations, table._notations_known = None, dict(notations), True
        return table

    def with_vectors(self, name: str, matrix: Array) -> "Table":
        """This table with one more column. The array has a row for each of its rows, with or without empty ones."""
        column = vectors.as_column(matrix)
        if name in self:
            raise BadInput(f"the table has a column '{name}' already. Give the array another name")
        if len(column) not in (self.rows, self.positions[-1] + 1):
            raise BadInput(f"has {len(column):,} rows, and the table has {self.rows:,}. Give one for each, in order")
        table, key = copy(self), column_key(name)
        table._columns = self._columns | {key: column if len(column) == self.rows else column.take(self.positions)}
        table.titles = self.titles | {key: name}
        return table

    def with_missing(
        self, declared: Sequence[str], spared: Collection[str | None] = (), strict: bool = True
    ) -> "Table":
        """This table without the values that `--missing` declares.

        Args:
            declared: Each is `VALUE` or `COLUMN=VALUE`.
            spared: Columns in which a bare `VALUE` is not missing, such as the ids.
            strict: Whether a `COLUMN` that the table lacks is an error.
        """
        table = copy(self)
        table._columns = dict(self._columns)
        others = self._columns.keys() - {column_key(name) for name in spared if name}
        for text in declared:
            cut = next((cut for cut, sign in enumerate(text) if sign == "=" and text[:cut] in self), None)
            if cut is not None:
                table._blank(self.key(text[:cut]), text[cut + 1 :])
            elif "=" not in text:
                for name in others:
                    table._blank(name, text)
            elif strict:
                raise unknown("column in --missing", text.partition("=")[0], self._columns)
        return table

    def _blank(self, name: str, value: str) -> None:
        raw = self._columns[name]
        if pa.types.is_nested(raw.type):
            return
        if pa.types.is_integer(raw.type) or pa.types.is_floating(raw.type):
            found = raw.to_numpy(zero_copy_only=False) == float(pd.to_numeric(value_key(value), errors="coerce"))
        else:
            distinct, index = self._distinct(name)
            keys = category_names(distinct, Notation(na_is_category=True))
            found = np.asarray(pc.equal(keys, value_key(value) or value.strip().lower()).fill_null(False))[index]
        if found.any():
            self._columns[name] = raw.take(pa.array(np.arange(self.rows), mask=found))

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

    def holds_vectors(self, name: str) -> bool:
        """Whether the column's cells are lists of numbers."""
        return vectors.holds_vectors(self._columns[self.key(name)])

    def vectors(self, name: str, length: int | None = None) -> Column:
        """The column as vectors. `length` is what they had in training."""
        if self.holds_vectors(name):
            try:
                matrix = vectors.as_matrix(self._columns[self.key(name)])
            except cells.BadCell as error:
                raise BadInput(f"column '{name}', row {self.positions[error.index] + 1}: the vector {error}") from None
        elif self.folded(name).missing.all():
            matrix = np.empty((self.rows, 0), np.float32)
        else:
            raise BadInput(f"column '{name}' held vectors in training, and holds none. {AS_VECTORS}")
        if not matrix.size:
            matrix = np.full((self.rows, length or 1), np.nan, np.float32)
        if length not in (None, matrix.shape[1]):
            raise BadInput(
                f"column '{name}' has vectors of {matrix.shape[1]:,} numbers, and had {length:,} in training. "
                "Make them with the same model"
            )
        return Column("vector", vectors.checksums(matrix), vectors=matrix)

    def spelled(self, name: str) -> pd.Series:
        """The cells exactly as they were stored, for writing ids back."""
        return self._columns[self.key(name)].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def ids(self, name: str) -> Column:
        """The column as ids. Two are the same only if they are spelled the same, apart from spaces around them."""
        distinct, index = self._distinct(name)
        return _categories(pc.if_else(cells.fold(distinct).is_valid(), pc.utf8_trim(distinct, " \t\0"), None), index)

    def folded(self, name: str) -> Column:
        """The column as classes: all the spellings of a word or of a number are one, and NA is missing."""
        distinct, index = self._distinct(name)
        return _categories(category_names(distinct, Notation()), index)

    def text(self, name: str) -> Column:
        """The column as categories, whatever it holds. Unlike `folded`, this keeps codes apart."""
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
        if self.holds_vectors(name) and words == "categories":
            return self.vectors(name)
        if pa.types.is_timestamp(raw.type) or pa.types.is_date(raw.type):
            return Column("date", cells.days(raw.to_pandas()))
        if pa.types.is_duration(raw.type):
            return Column("number", (raw.to_pandas() / pd.Timedelta(hours=1)).to_numpy())
        values = None
        if pa.types.is_integer(raw.type) or pa.types.is_floating(raw.type) or pa.types.is_decimal(raw.type):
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
        # Categories such as 0, 1, 2, 3+ are text; a measurement with a word in it is not, however common the word is.
        share, found_words = stray[index].sum() / present[index].sum(), pc.unique(folded.filter(stray))
        measured = (present & ~stray).sum() > 12 and (share < 0.5 or len(found_words) <= MOST_MISSING_WORDS)
        if words == "error" or measured or share < 0.02:
            spelled = distinct.filter(stray).take(pc.index_in(found_words, folded.filter(stray)))
            finding = f"{cell(int(stray.argmax()))} is not a {kind}"
            raise MixedColumn(finding, name, pc.utf8_trim_whitespace(spelled).to_pylist())
        return self.text(name)

    def _distinct(self, name: str) -> tuple[pa.Array, Array]:
        raw = self._columns[self.key(name)]
        if self.holds_vectors(name):
            raise BadInput(f"column '{name}' holds vectors, where one number or word for each row is needed")
        try:
            encoded = pc.dictionary_encode(pc.cast(raw, pa.string()).fill_null(""))
        except pa.ArrowException:
            raise BadInput(f"column '{name}' holds {raw.type}, not numbers, dates, text or vectors. Drop it") from None
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return encoded.dictionary, np.asarray(encoded.indices)


def _arrow_column(column: pd.Series) -> pa.Array:
    """Objects of mixed types become text, which is then parsed as a file's cells are."""
    column = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column.infer_objects()
    if column.dtype == object and len(column) and (found := vectors.frame_vectors(column)) is not None:
        return found
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type == "string":
        return pa.array(column).dictionary_decode().cast(pa.large_string())  # makes no Python string for each cell
    as_text = (np.dtypes.ObjectDType, pd.CategoricalDtype, pd.PeriodDtype, pd.IntervalDtype)
    return pa.array(column.astype("string") if isinstance(column.dtype, as_text) else column)


def _categories(names: pa.Array, index: Array) -> Column:
    levels = pc.unique(names).drop_null().sort()
    return Column("text", np.asarray(pc.index_in(names, levels).fill_null(-1))[index], levels.to_pylist())
