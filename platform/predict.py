"""`python -m platform.predict`: score new records with a picked model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from trainables.base.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd


def run(
    model: str | Path,
    data: "str | Path | pd.DataFrame",
    out: str | Path | None = None,
    *,
    edges: str | Path | None = None,
    id: str | None = None,
    representations: str | Path | None = None,
    interval: float | None = None,
    trust_code: bool = False,
) -> "pd.DataFrame":
    """A frame of `row`, `score` and `decision`, which is also written to `out` if that is given."""
    from platform.models.model import Applied
    from platform.models.output import output_path, prediction_frame, write_frame
    from platform.models.records import Records
    from platform.models.saved import SavedModel

    if interval is not None and not 0 < interval < 1:
        raise BadInput("--interval is a share, such as 0.9")
    path = out and output_path(out, data, edges)
    extra = representations and output_path(representations, data, edges, out)
    folder = Path(model).expanduser()
    saved = SavedModel.open(folder)
    records = Records.open(data, saved.recipe)
    applied = Applied(folder, saved, records, edges, id, trust_code)
    frame = prediction_frame(records, saved.recipe, applied.scores())
    if interval:
        frame = frame.assign(low=applied.quantile((1 - interval) / 2), high=applied.quantile((1 + interval) / 2))
    if extra:
        columns = {f"r{place}": column for place, column in enumerate(applied.representations().T)}
        write_frame(type(frame)({"row": records.rows, **columns}), extra)
    if path:
        write_frame(frame, path)
    return frame


def predict_command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that pick wrote.")],
    data: Annotated[str, typer.Argument(metavar="FILE", help="New records, with columns in any order.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .parquet.")],
    edges: cli.Edges = None,
    id: cli.Id = None,
    representations: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write these here.")] = None,
    interval: Annotated[float | None, typer.Option(help="Add CI-CFM's predictive interval, such as 0.9.")] = None,
    trust_code: cli.TrustCode = False,
) -> None:
    """Score new records. The output has the columns row, score and decision.

    Example: `python -m platform.predict model new.csv --out scores.csv`
    """
    frame = run(**locals())
    cli.out.print(f"Scored {len(frame):,} records: {out}")


if __name__ == "__main__":
    cli.main(predict_command)
