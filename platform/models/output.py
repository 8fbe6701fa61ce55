"""The files that `predict` writes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from platform.models.records import Records
from platform.outputs import require_replaceable
from platform.reporting.table import spreadsheet_safe
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.base.saving import parquet_bytes, write_whole
from trainables.data.reading.files import PARQUET
from trainables.metrics.panel import Scores
from trainables.scoring.predictions import score_columns

# The names of the columns, a line each, by which a file is known to be an earlier output.
PREDICTION_COLUMNS = r"row\nscore\ndecision(\nrisk)?(\nscore\..+)*(\nid)?(\nlow\nhigh)?"
REPRESENTATION_COLUMNS = r"row(\nid)?(\nr\d+)+"
_CALLS_SOMETHING = re.compile(r"\s*=|.*[(|!]", re.DOTALL)  # an id such as -12a or @ann is no formula that does


def output_path(out: str | Path, columns: str, inputs: Sequence[Path], overwrite: bool) -> Path:
    """The path to write, if it is free or holds an earlier output: a table with exactly these `columns`."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in {".csv", *PARQUET}:
        raise BadInput(f"{path}: the output must be a file that ends in .csv or .parquet")
    ours = re.fullmatch(columns, "\n".join(_column_names(path))) is not None
    require_replaceable(path, inputs, ours, overwrite)
    return path


def _column_names(path: Path) -> list[str]:
    try:
        if path.suffix.lower() in PARQUET:
            return pyarrow.parquet.read_schema(path).names
        return list(pd.read_csv(path, nrows=0).columns)
    except (OSError, ValueError):
        return []


def identity_columns(records: Records) -> dict[str, Any]:
    """What joins an output back to its input: each record's row, and its id exactly as it was spelled."""
    columns: dict[str, Any] = {"row": records.positions}
    if records.id_column:
        columns["id"] = records.ids(records.id_column)
    return columns


def prediction_frame(records: Records, classes: list[str], scores: Scores, risk: Array | None) -> pd.DataFrame:
    """With two classes the decision is 0 or 1, and with more it is the class's name."""
    decision = pd.Categorical.from_codes(scores.decision, classes) if len(classes) > 2 else scores.decision
    identity, columns = identity_columns(records), score_columns(scores.score, classes)
    first = {"row": identity.pop("row"), "score": columns.pop("score"), "decision": decision}
    return pd.DataFrame(first | ({} if risk is None else {"risk": risk.astype("float32")}) | columns | identity)


def write_frame(frame: pd.DataFrame, path: Path) -> int:
    """Write Parquet or CSV. Returns how many ids got an apostrophe, because a spreadsheet would have run them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in PARQUET:
        write_whole(path, parquet_bytes(pa.Table.from_pandas(frame, preserve_index=False)))
        return 0
    safe, changed = frame.copy(), 0
    for name in frame.select_dtypes("category").columns.drop("id", errors="ignore"):
        safe[name] = frame[name].map(spreadsheet_safe)
    if "id" in frame and not pd.api.types.is_numeric_dtype(frame["id"]):
        ids = frame["id"].astype("str")
        safe["id"] = ids.map(_safe_id, na_action="ignore")
        changed = int((ids.notna() & (safe["id"] != ids)).sum())
    text = pa.BufferOutputStream()
    text.write(frame[:0].to_csv(index=False, lineterminator="\n").encode())
    pyarrow.csv.write_csv(
        pa.Table.from_pandas(safe, preserve_index=False), text, pyarrow.csv.WriteOptions(include_header=False)
    )
    write_whole(path, text.getvalue().to_pybytes())
    return changed


def _safe_id(text: str) -> str:
    return spreadsheet_safe(text) if _CALLS_SOMETHING.match(text) else text
