"""Tables from files: CSV and its kin, Parquet and Excel, gzipped or not."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from clevercsv import Detector

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.base.text import decode
from trainables.data.reading import cells
from trainables.data.reading.limits import LIMITS, within_limit
from trainables.data.reading.table import Table

EXCEL = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
_HEAD = 1 << 20  # bytes in which the header and the separator are looked for


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    advice = "Save it as Parquet"
    try:
        within_limit("bytes of text", path.stat().st_size, advice)
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return archive.read(next(name for name in archive.namelist() if Path(name).name == path.stem))
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            within_limit("bytes of text", file.seek(LIMITS["bytes of text"] + 1), advice)
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_table(path: Path) -> Table:
    if file_format(path) in PARQUET:
        table = read_parquet(path)
        return Table(table.column_names, table.columns)
    columns, mark = read_grid(path)
    names = [column[0].as_py().strip() for column in columns]
    used = [place for place, name in enumerate(names) if name or _filled(columns[place]).sum()]
    if cells.fold(columns[0][-1:])[0].as_py() in ("total", "totals", "grand total"):
        raise BadInput(f"the last row (row {len(columns[0]) - 1}) holds totals. Remove it")
    return Table([names[place] for place in used], [columns[place][1:] for place in used], mark)


def read_parquet(path: Path) -> pa.Table:
    source = pa.BufferReader(read_bytes(path)) if path.suffix.lower() == ".gz" else path
    try:
        file = pyarrow.parquet.ParquetFile(source)
        within_limit("rows", file.metadata.num_rows)
        within_limit("columns", file.metadata.num_columns)
        within_limit("cells", file.metadata.num_rows * file.metadata.num_columns)
        return file.read()
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"cannot be read as Parquet: {error}") from None


def read_grid(path: Path, separators: str = ",;\t|") -> tuple[list[pa.ChunkedArray], str | None]:
    """A file's columns as text from its header on, without titles and empty rows; and its decimal mark."""
    if file_format(path) in EXCEL:
        text, separator = _sheet_as_csv(read_bytes(path)), ","
    else:
        text = decode(read_bytes(path)).encode()
        separator = _separator(text, separators)
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +(?=[ \r]|$)", b"", text)
    elif f'{separator} "'.encode() in text[:_HEAD]:
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    within_limit("rows", text.count(b"\n"))
    table = _split(text, separator)
    filled = _filled(table.column(0))
    for column in table.columns[1:]:
        filled = filled if filled.all() else filled | _filled(column)
    table = table if filled.all() else table.filter(filled)
    if len(table) > 1 and not any(cells.fold(column[1:2])[0].is_valid for column in table.columns):
        table = pa.concat_tables([table[:1], table[2:]])  # a row of dashes where units would be
    sample = table.slice(0, 1 + 200_000 // table.num_columns)
    mark = cells.decimal_mark(pa.chunked_array([chunk for column in sample.columns for chunk in column.chunks]))
    return table.columns, mark


def _filled(column: pa.ChunkedArray) -> Array:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def _sheet_as_csv(raw: bytes) -> bytes:
    if zipfile.is_zipfile(io.BytesIO(raw)):
        within_limit("bytes of text", sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(raw)).filelist))
    try:
        sheets = pd.read_excel(io.BytesIO(raw), None, header=None, dtype=str, na_filter=False, engine="calamine")
    except Exception as error:
        raise BadInput(f"cannot be read as a workbook: {error}") from None
    filled = {name: sheet for name, sheet in sheets.items() if len(sheet)}
    if len(filled) > 1:
        raise BadInput(f"has several sheets ({', '.join(filled)}). Save the one with the data by itself")
    return "".join(sheet.to_csv(index=False, header=False) for sheet in filled.values()).encode()


def _separator(text: bytes, candidates: str) -> str:
    lines = [line for line in text[:_HEAD].replace(b"\0", b"").decode(errors="ignore").splitlines() if line.strip()]
    within_limit("columns", max((line.count(mark) for line in lines[:50] for mark in ",;\t"), default=0))
    sample = "\n".join(line for line in lines[:50] if not line.startswith("#"))[:30_000]
    dialect = Detector().detect(sample, delimiters=list(candidates)) if sample else None
    return dialect.delimiter if dialect and dialect.delimiter and dialect.delimiter in candidates else ","


def _split(text: bytes, separator: str) -> pa.Table:
    lines = text[:_HEAD].splitlines(keepends=True)
    reader = csv.reader((line.decode(errors="ignore") for line in lines), delimiter=separator)
    try:
        rows = [(reader.line_num, row) for row in islice(reader, 200)]
    except csv.Error as error:
        raise BadInput(f"line {reader.line_num}: {error}") from None
    counts = [sum(bool(cell.strip()) for cell in row) for _, row in rows]
    if not any(counts):
        raise BadInput("the file is empty")
    widths = Counter(len(row) for (_, row), count in zip(rows, counts, strict=True) if count)
    usual = max(widths, key=lambda width: (widths[width], width))
    # A title or a row of group names fills few cells; the header is the first row that fills most.
    first = next(
        place
        for place, (_, row) in enumerate(rows)
        if 2 * counts[place] > max(counts) and (len(row) >= usual or counts[place] == max(counts))
    )
    skipped = rows[first - 1][0] if first else 0
    names = [str(place) for place in range(len(rows[first][1]))]
    ragged: list[int] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t`\x1a{separator}"):
            return "skip"
        ragged.extend([row.number, row.actual_columns])
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(text)[sum(map(len, lines[:skipped])) :],
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=16 << 20),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise BadInput("a quote is opened and never closed") from None
        raise BadInput(f"row {ragged[0] - 1} has {ragged[1]} fields, and the header {len(names)}") from None
