"""Writes predictions, without ever replacing what they were made from."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from platform.models.records import Records
from platform.reporting.table import spreadsheet_safe
from trainables.base.errors import BadInput
from trainables.base.saving import parquet_bytes, write_whole
from trainables.data.reading.files import PARQUET
from trainables.data.recipe import Recipe
from trainables.metrics.panel import Scores
from trainables.scoring.predictions import score_columns


def output_path(out: str | Path, *inputs: object) -> Path:
    path = Path(out).expanduser()
    if path.suffix.lower() not in {".csv", *PARQUET} or path.is_dir():
        raise BadInput(f"{path}: the output must be a file that ends in .csv or .parquet")
    if any(isinstance(other, str | Path) and Path(other).expanduser().resolve() == path.resolve() for other in inputs):
        raise BadInput(f"{path} is already used by this command. Choose another name for the output")
    return path


def prediction_frame(records: Records, recipe: Recipe, scores: Scores) -> pd.DataFrame:
    """With two classes the decision is 0 or 1, and with more the class's name. A series also gets its id."""
    classes = recipe.label.classes
    decision = pd.Categorical.from_codes(scores.decision, classes) if len(classes) > 2 else scores.decision
    columns = score_columns(scores.score, classes)
    frame = pd.DataFrame({"row": records.rows, "score": columns.pop("score"), "decision": decision, **columns})
    if records.people and recipe.id:
        ids = records.source.table.text(recipe.id).take(records.rows)
        frame["id"] = pd.Categorical.from_codes(ids.values, ids.levels)
    return frame


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in PARQUET:
        return write_whole(path, parquet_bytes(pa.Table.from_pandas(frame, preserve_index=False)))
    safe = frame.assign(**{name: frame[name].map(spreadsheet_safe) for name in frame.select_dtypes("category")})
    text = pa.BufferOutputStream()
    text.write(frame[:0].to_csv(index=False, lineterminator="\n").encode())
    pyarrow.csv.write_csv(
        pa.Table.from_pandas(safe, preserve_index=False), text, pyarrow.csv.WriteOptions(include_header=False)
    )
    return write_whole(path, text.getvalue().to_pybytes())
