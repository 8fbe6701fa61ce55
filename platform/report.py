"""`python -m platform.report`: rebuild the report of one run, or compare several."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from trainables.base.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd


def run(*runs: str | Path, out: str | Path | None = None, overwrite: bool = False) -> "pd.DataFrame":
    """Write the page, figures, tables and `front.csv`, and return the front."""
    from platform.reporting.build import build_report
    from platform.store.folder import Run

    opened = [Run.open(path) for path in runs]
    folder = Path(out).expanduser() if out else opened[0].path if len(runs) == 1 else Path("runs", "comparison")
    if (folder / "run.json").exists() and (len(runs) > 1 or not folder.samefile(opened[0].path)):
        raise BadInput(f"{folder} holds a run, whose own report this would replace. Choose another --out")
    return build_report(opened, folder, overwrite)


def report_command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, finished or not.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default the run, or runs/comparison.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that report did not write.")] = False,
) -> None:
    """Rebuild the page, figures and tables from run folders alone. Several runs on one split are compared.

    Example: `python -m platform.report runs/first runs/second --out comparison`
    """
    run(*runs, out=out, overwrite=overwrite)


if __name__ == "__main__":
    cli.main(report_command)
