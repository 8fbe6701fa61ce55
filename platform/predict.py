"""`python -m platform.predict`: score new records with a picked model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from platform import cli, console
from platform.models.options import Accept, Overwrite
from trainables.base.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

    from platform.models.model import LoadedModel
    from trainables.data.graph.edge_objects import EdgesGiven


def load(model: str | Path, *, trust_code: bool = False) -> "LoadedModel":
    """Read a model once, to score many frames with it.

    Args:
        model: A folder that `pick` wrote.
        trust_code: Run the code that a model of another user's own method carries.

    Returns:
        The model. Its `predict(frame)` returns what `run` returns, and `saved` has its settings and metrics.

    Example:
        >>> model = platform.predict.load("model")  # doctest: +SKIP
        >>> for frame in arrivals:  # doctest: +SKIP
        ...     alerts = model.predict(frame)["decision"]
    """
    from platform.models.model import LoadedModel

    return LoadedModel(Path(model).expanduser(), trust_code)


def run(
    model: str | Path,
    data: "str | Path | pd.DataFrame",
    out: str | Path | None = None,
    *,
    edges: "EdgesGiven" = None,
    vectors: Any = None,
    id: str | None = None,
    representations: str | Path | None = None,
    interval: float | None = None,
    accept: Iterable[str] | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
) -> "pd.DataFrame":
    """Score new records, and print a note on any odd values.

    Args:
        model: A folder that `pick` wrote.
        data: A file or a frame, with the columns of training in any order.
        out: A `.csv` or `.parquet` file for the result.
        edges: For a graph model, the edges among these records: a file, a tensor, a frame, a sparse matrix, or
            `"none"`. A PyTorch Geometric `Data` object as `data` brings its own.
        vectors: The array or `.npy` file of embeddings, if training had one; or a mapping of names to several.
        id: The column to copy into the result, if it is not the id column of training.
        representations: A file for the method's fair representation of each record.
        interval: For a numeric label, add `low` and `high`, which hold this share of the labels, such as 0.9.
        accept: Columns to score although they are plainly not what they were in training.
        overwrite: Replace a file that is not an earlier output of `predict`. An input is never replaced.
        trust_code: Run the code that a model of another user's own method carries.

    Returns:
        A frame of `row` (the position that pandas gives the record), `score` and `decision`, with `id` if there
        is an id column. A post-processed model adds the calibrated `risk`.

    Raises:
        BadInput: If a column is missing, or has changed its type, units or codes.

    Example:
        >>> scores = platform.predict.run("model", "new.csv", "scores.csv", id="record")  # doctest: +SKIP
    """
    from platform.models import output
    from platform.outputs import input_paths

    inputs = input_paths(model, data, edges)
    path = out and output.output_path(out, output.PREDICTION_COLUMNS, inputs, overwrite)
    extra = representations and output.output_path(representations, output.REPRESENTATION_COLUMNS, inputs, overwrite)
    if path and extra and path.resolve() == extra.resolve():
        raise BadInput(f"{path} is already used by this command. Give --representations another name")
    loaded = load(model, trust_code=trust_code)
    scored = loaded.apply(data, edges, id, accept or (), vectors)
    frame = loaded.predictions(scored, interval)
    for note in scored.inputs.notes:
        console.err.print(f"Note: {note}")
    if extra:
        output.write_frame(loaded.representations(scored), extra)
    if path and (changed := output.write_frame(frame, path)):
        console.err.print(
            f"Note: {changed:,} ids look like formulas, and start with an apostrophe. Parquet keeps them exact"
        )
    return frame


def predict_command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that pick wrote.")],
    data: Annotated[str, typer.Argument(metavar="FILE", help="New records, with columns in any order.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .parquet.")],
    edges: cli.Edges = None,
    vectors: cli.Vectors = None,
    id: Annotated[str | None, typer.Option(metavar="COLUMN", help="Copy this column into the output, as id.")] = None,
    representations: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write these here.")] = None,
    interval: Annotated[float | None, typer.Option(help="Add a number's predictive interval, such as 0.9.")] = None,
    accept: Accept = None,
    overwrite: Overwrite = False,
    trust_code: cli.TrustCode = False,
) -> None:
    """Score new records. The output has the columns row, score and decision, and id if there is one.

    Example: `python -m platform.predict model new.csv --out scores.csv`
    """
    frame = run(**locals())
    console.out.print(f"Scored {len(frame):,} records: {out}")


if __name__ == "__main__":
    cli.main(predict_command)
