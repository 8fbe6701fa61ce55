"""`python -m platform.runs`: list the runs in a folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from platform.console import out
from trainables.base.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd


def run(folder: str | Path = "runs") -> "pd.DataFrame":
    """List the runs in a folder and its subfolders, the latest first.

    Args:
        folder: Where to look.

    Returns:
        A row for each run: its `folder`, `data`, `space`, `state`, and the `answer` of its latest report.

    Example:
        >>> platform.runs.run("runs")[["folder", "state"]]  # doctest: +SKIP
    """
    import pandas as pd

    from platform.store.listing import RunSummary, find_runs, summarise

    path = Path(folder).expanduser()
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder")
    return pd.DataFrame(map(summarise, find_runs(path)), columns=list(RunSummary._fields))


def runs_command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to look.")] = Path("runs")) -> None:
    """List the runs in a folder, with the data, space, state and answer of each.

    Example: `python -m platform.runs runs`
    """
    found = run(folder)
    for row in found.itertuples():
        out.print(
            f"{row.folder}: {row.space} on {row.data}, {row.state}" if row.space else f"{row.folder}: {row.state}"
        )
        if row.answer:
            out.print(f"    {row.answer}")
    if found.empty:
        out.print(f"{folder} holds no runs.")


if __name__ == "__main__":
    cli.main(runs_command)
