"""Delimited text as a grid of cells, and the header in that grid."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading import cells
from trainables.data.reading.limits import within_limit
from trainables.data.reading.table import Table

HEAD_BYTES, HEAD_ROWS = 1 << 20, 200  # in which the separator and the header are looked for
NUMBER = r"^[-+]?[\d.,]+(e[-+]?\d+)?$"


@dataclass(frozen=True)
class TextGrid:
    """A file's cells from its first full row on, without titles and empty rows."""

    columns: list[pa.ChunkedArray]
    positions: Array  # of each row, counting rows of bare separators as pandas does
    mark: str | None  # the decimal mark of the file as a whole


def split_text(text: bytes, separators: str = ",;\t|", quote: str = '"') -> TextGrid:
    """Split UTF-8 text at the separator that gives most lines the same width, or else at spaces."""
    within_limit("rows", text.count(b"\n"))
    lines = [line for line in text[:HEAD_BYTES].splitlines() if line.strip()][:HEAD_ROWS]
    within_limit("columns", max((line.count(mark.encode()) for line in lines for mark in separators), default=0))
    fits = {mark: _commonest_width(_first_rows(text, mark, quote)) for mark in f"{separators} "}
    otherwise = " " if fits[" "][1] > 1 else ","
    separator = max((mark for mark in separators if fits[mark][1] > 1), key=fits.__getitem__, default=otherwise)
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +(?=[ \r]|$)", b"", text)
    elif f"{separator} {quote}".encode() in text[:HEAD_BYTES]:
        text = text.replace(f"{separator} {quote}".encode(), f"{separator}{quote}".encode())
    body, width = _from_first_full_row(text, separator, quote)
    table, positions = _read_csv(body, width, separator, quote)
    filled = _filled(table.column(0))
    for column in table.columns[1:]:
        filled = filled if filled.all() else filled | _filled(column)
    table = table if filled.all() else table.filter(filled)
    sample = table.slice(0, 1 + 200_000 // table.num_columns)
    mark = cells.decimal_mark(pa.chunked_array([chunk for column in sample.columns for chunk in column.chunks]))
    return TextGrid(table.columns, positions[filled], mark)


def with_header(grid: TextGrid) -> Table:
    """The table under the grid's header."""
    header, first_data = _find_header(grid)
    if cells.fold(grid.columns[0][-1:])[0].as_py() in ("total", "totals", "grand total"):
        raise BadInput(f"the last row (row {grid.positions[-1]}) holds totals. Remove it")
    used = [column for column in grid.columns if column[header].as_py().strip() or _filled(column).any()]
    table = Table([column[header].as_py() for column in used], [column[first_data:] for column in used], grid.mark)
    table.positions = grid.positions[first_data:] - grid.positions[header] - 1
    return table


def _find_header(grid: TextGrid) -> tuple[int, int]:
    """The row of column names and the first row of data. A second header row holds the real names, or units."""
    top = cells.fold(pa.concat_arrays([column[:HEAD_ROWS].combine_chunks() for column in grid.columns]))
    shape = (len(grid.columns), -1)
    value = np.reshape(pc.dictionary_encode(top).indices.fill_null(-1), shape).T  # [rows, columns]; −1 is missing
    if len(value) < 4:
        return 0, 1
    is_number = np.reshape(cells.matches(top, NUMBER), shape).T
    is_word = (value >= 0) & ~is_number
    body = 2 + np.flatnonzero((value[2:] != value[0]).any(1))  # joined files repeat their header
    numeric = is_number[body].any(0) & ~is_word[body].any(0)
    recurs = [is_word[row] & (value[body] == value[row]).any(0) for row in (0, 1)]
    free_text = is_word[body].all(0) & ((np.diff(np.sort(value[body], 0), axis=0) == 0).sum(0) <= 0.1 * len(body))
    names = (is_word[0] & ~recurs[0] & ~free_text).sum()
    first_row = top[:: len(value)]
    whole = [int(cell) for cell in first_row.filter(cells.matches(first_row, r"^\d{1,9}$")).to_pylist()]
    numbered = len(whole) == is_number[0].sum() > 1 and (np.diff(whole) == 1).all()  # such as 0, 1, 2, or years
    if recurs[0].sum() > names or (numeric.any() and not names and not numbered):
        raise BadInput("the file has no header: its first row holds values. Add a row of column names above it")
    if is_number[1].any() or recurs[1].any():
        return 0, 1
    stand_ins = cells.matches(first_row, r"^[a-z_ ]{0,7}\d+$").mean() > 0.5 or len(set(value[0])) < len(first_row)
    if stand_ins and is_word[1, value[0] >= 0].all() and numeric.any():
        return 1, 2
    units = (is_word[1] & numeric).sum()
    return (0, 2) if units > 1 or units == is_word[1].sum() else (0, 1)


def _filled(column: pa.ChunkedArray) -> Array:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def _first_rows(text: bytes, separator: str, quote: str) -> dict[int, list[str]]:
    """The first rows that hold something, by the byte at which each starts."""
    lines = text[:HEAD_BYTES].splitlines(keepends=True)[: 10 * HEAD_ROWS]
    reader = csv.reader((line.decode(errors="ignore") for line in lines), delimiter=separator, quotechar=quote)
    offsets, rows, start = np.cumsum([0, *map(len, lines)]), {}, 0
    with suppress(csv.Error):  # a quote that never closes under this separator. The full reading reports it
        for row in islice(reader, HEAD_ROWS):
            if any(cell.strip() for cell in row):
                rows[start] = row
            start = int(offsets[reader.line_num])
    return rows


def _commonest_width(rows: dict[int, list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width."""
    return max(((count, width) for width, count in Counter(map(len, rows.values())).items()), default=(0, 0))


def _from_first_full_row(text: bytes, separator: str, quote: str) -> tuple[bytes | memoryview, int]:
    """The text without titles, which fill few cells, and its width. R's header gets a cell for the row names."""
    rows = _first_rows(text, separator, quote)
    if not rows:
        raise BadInput("the file is empty")
    counts = {start: sum(bool(cell.strip()) for cell in row) for start, row in rows.items()}
    width, most = _commonest_width(rows)[1], max(counts.values())
    full = [start for start in rows if 2 * counts[start] > most]
    start = next(start for start in full if len(rows[start]) >= width or counts[start] == most)
    before = max((earlier for earlier in full if earlier < start), default=None)
    if before is not None and len(rows[before]) == width - 1 > 1 and _holds_row_names(rows, start):
        return separator.encode() + text[before:], width
    return memoryview(text)[start:], len(rows[start])


def _holds_row_names(rows: dict[int, list[str]], start: int) -> bool:
    """Whether the rows from `start` on are data, with no header of their own, and each has a name of its own."""
    first, *rest = (row for place, row in rows.items() if place >= start)
    is_data = any(re.match(NUMBER, cell) for cell in first)
    is_data |= any(cell == other for row in rest for cell, other in zip(first, row, strict=False) if cell)
    return is_data and len({row[0] for row in rest}) == len(rest)


def _read_csv(text: bytes | memoryview, width: int, separator: str, quote: str) -> tuple[pa.Table, Array]:
    names = [str(place) for place in range(width)]
    skipped: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row)
        return "error" if row.text.strip(f" \t`\x1a{separator}") else "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=16 << 20),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not skipped:
            raise BadInput("a quote is opened and never closed") from None
        last = skipped[-1]
        raise BadInput(f"row {last.number - 1} has {last.actual_columns} fields, and the header {width}") from None
    counted = np.ones(len(table) + len(skipped), np.int64)
    counted[[row.number - 1 for row in skipped if separator not in row.text]] = 0
    return table, np.delete(counted.cumsum() - 1, [row.number - 1 for row in skipped])
