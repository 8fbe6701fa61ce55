"""MIMIC's files, found at any depth and in any letter case, and streamed in blocks."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from rich.console import Console
from rich.progress import open as open_with_progress

from trainables.base.errors import BadInput
from trainables.data.sources.fetch import find

TIME = pa.timestamp("s")  # nanoseconds overflow on MIMIC-III's 300-year-old patients


def locate(folder: Path, table: str) -> Path:
    """A table's file, at any depth under the folder."""
    if path := find(folder, f"{table}.csv"):
        return path
    raise BadInput(f"{folder} lacks the table {table} ({table}.csv or {table}.csv.gz, in any letter case)")


def stream(path: Path, columns: dict[str, pa.DataType], progress: bool = False) -> Iterator[pa.RecordBatch]:
    """Blocks of the named columns. Errors never quote the file, whose rows are patients'."""
    console = Console(stderr=True)
    quiet = not (progress and console.is_terminal)
    zipped = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            header = file.readline(1 << 16).decode("utf-8-sig").strip().replace('"', "").lower().split(",")
        if missing := [name for name in columns if name not in header]:
            raise BadInput(f"{path} lacks the column {missing[0]}")
        with open_with_progress(path, "rb", description=path.name, console=console, disable=quiet) as raw:
            yield from pyarrow.csv.open_csv(
                pa.CompressedInputStream(raw, "gzip") if zipped else raw,
                pyarrow.csv.ReadOptions(column_names=header, skip_rows=1, block_size=4 << 20),
                pyarrow.csv.ParseOptions(newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=columns, include_columns=list(columns)),
            )
    except (OSError, EOFError) as error:
        raise BadInput(f"{path} is truncated or damaged ({error}). Download it again") from None
    except (pa.ArrowException, UnicodeDecodeError):
        raise BadInput(f"{path} is truncated, or has a row that does not fit its header") from None


def read_whole(path: Path, columns: dict[str, pa.DataType]) -> pd.DataFrame:
    """The named columns of a small table."""
    return pa.Table.from_batches(list(stream(path, columns)), pa.schema(columns)).to_pandas()
