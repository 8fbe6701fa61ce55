"""Tables from files, by their format, packed or not."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from trainables.base.errors import BadInput, listing
from trainables.base.text import decode
from trainables.data.reading.grid import TextGrid, split_text, with_header
from trainables.data.reading.limits import LIMITS, within_limit
from trainables.data.reading.table import Table, column_key

FORMATS = "We read CSV and other delimited text, Parquet, Feather, JSON Lines, Excel, ARFF, SPSS, Stata and SAS"
EXCEL = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
NOT_READ = re.compile(
    r"\.(mat|rds|rda|rdata|fst|qs|h5|h5ad|hdf5?|nc|npy|npz|pkl|pickle|joblib|pth?|json|xml|orc|avro|por|dbf|xlsb"
    r"|db|sqlite3?|duckdb|mdb|accdb|tar|7z|rar|bz2|xz|zst)"
)
SAS_ZERO = 16.0**-65  # what pandas makes of a zero in a SAS transport file


def _sas_transport(file: io.BytesIO) -> pd.DataFrame:
    return pd.read_sas(file, format="xport", encoding="latin-1").replace(SAS_ZERO, 0)


def _spss(file: io.BytesIO) -> pd.DataFrame:
    import pyreadstat  # slow to import

    return pyreadstat.read_sav(file, apply_value_formats=True, formats_as_category=False)[0]


def _stata(file: io.BytesIO) -> pd.DataFrame:
    """A column of numbers with a label on only some, such as 99 for "refused", is no category."""
    frame = pd.read_stata(file)
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))


def _json_lines(file: io.BytesIO) -> pd.DataFrame:
    text = io.StringIO(decode(file.read()))
    return pd.read_json(text, lines=True, dtype=False, precise_float=True)


FRAME_READERS: dict[str, Callable[[io.BytesIO], pd.DataFrame]] = {
    ".dta": _stata,
    ".sas7bdat": lambda file: pd.read_sas(file, format="sas7bdat", encoding="infer"),
    **dict.fromkeys([".xpt", ".ssp"], _sas_transport),
    **dict.fromkeys([".sav", ".zsav"], _spss),
    **dict.fromkeys([".feather", ".arrow"], pd.read_feather),
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
}


def unpack(path: Path) -> tuple[bytes, str]:
    """A file's content without any gzip or zip around it, and the suffix that tells its format."""
    advice = "Save it as Parquet"
    try:
        within_limit("bytes of text", path.stat().st_size, advice)
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                members = zip_members(archive)
                members = [item for item in members if Path(item.filename).name == path.stem] or members
                if len(members) != 1:
                    raise BadInput(f"must hold one file, and holds: {listing(item.filename for item in members)}")
                within_limit("bytes of text", members[0].file_size, advice)
                return archive.read(members[0]), Path(members[0].filename).suffix.lower()
        if path.suffix.lower() in (".gz", ".tgz"):
            with gzip.open(path) as file:
                within_limit("bytes of text", file.seek(LIMITS["bytes of text"] + 1), advice)
                file.seek(0)
                return file.read(), Path(path.stem).suffix.lower()
        return path.read_bytes(), path.suffix.lower()
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise BadInput(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def zip_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The files in an archive, without folders and the hidden files that macOS adds."""
    return [item for item in archive.filelist if not re.search(r"(^|/)\.|/$", item.filename)]


def read_bytes(path: Path) -> bytes:
    """A file's content without any gzip or zip around it."""
    return unpack(path)[0]


def read_table(path: Path) -> Table:
    """The table in a file of any format that we read."""
    content = read_content(path)
    return with_header(content) if isinstance(content, TextGrid) else content


def read_content(path: Path) -> Table | TextGrid:
    """A table if the format names its columns; else the cells, among which a header has yet to be found."""
    if path.suffix.lower() in PARQUET:
        return _parquet(path)
    raw, suffix = unpack(path)
    if suffix in PARQUET:
        return _parquet(pa.BufferReader(raw))
    if NOT_READ.fullmatch(suffix):
        raise BadInput(f"a {suffix} file is not read as a table. {FORMATS}")
    if suffix in FRAME_READERS:
        try:
            frame = FRAME_READERS[suffix](io.BytesIO(raw))
        except Exception as error:
            raise BadInput(f"cannot be read as a {suffix} file: {str(error)[:200]}") from None
        return Table.from_frame(frame)
    if suffix == ".arff":
        return _arff(decode(raw))
    return split_text(_sheet_as_csv(raw) if suffix in EXCEL else decode(raw, FORMATS).encode())


def _parquet(source: Path | pa.BufferReader) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(source)
        within_limit("rows", file.metadata.num_rows)
        within_limit("columns", file.metadata.num_columns)
        within_limit("cells", file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"cannot be read as Parquet: {error}") from None
    table = Table(stored.column_names, stored.columns)
    table.index = [column_key(name) for name in (stored.schema.pandas_metadata or {}).get("index_columns", [])]
    return table


def _arff(text: str) -> Table:
    """ARFF is CSV under a list of its columns. SciPy's reader of it refuses columns of free text, such as ids."""
    head, *body = re.split(r"(?im)^\s*@data\s*$", re.sub(r"(?m)^\s*%.*", "", text), maxsplit=1)
    declared = re.findall(r"""(?im)^\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\S)""", head)
    if not declared or not body:
        raise BadInput("cannot be read as ARFF: it must have @attribute lines, and then @data")
    if re.search(r"(?m)^[ \t]*\{", body[0]):
        raise BadInput(f"sparse ARFF is not read. {FORMATS}")
    header = ",".join(name for name, _ in declared)
    grid = split_text(f"{header}\n{body[0]}".encode(), ",", quote="'" if "'" in header + body[0] else '"')
    table = Table([name for name, _ in declared], [column[1:] for column in grid.columns])
    table.categories = {column_key(name) for name, kind in declared if kind == "{"}
    return table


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
