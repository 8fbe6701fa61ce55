"""`python -m platform.report`: rebuild the report of one run, or compare several."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from platform.console import err
from trainables.base.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd


def run(
    *runs: str | Path,
    out: str | Path | None = None,
    overwrite: bool = False,
    objectives: str | Sequence[str] | None = None,
    threshold: str | float | None = None,
    full: bool = False,
) -> "pd.DataFrame":
    """Write the page, figures, tables and `front.csv` from run folders alone. Nothing is trained.

    Args:
        runs: Run folders, finished or not. Several must have the same rows and splits, whatever their features, and
            are all judged by the first one's objectives and threshold rule.
        out: Where to write. By default that is the run's folder, or `runs/comparison` for several.
        overwrite: Replace files in `out` that were edited, or that no report wrote. Without it they are kept.
        objectives: Judge by these metrics, and not by the space's: a list, or names joined by commas.
        threshold: Make every decision again from the stored scores under this rule, such as `"sensitivity:0.8"`.
        full: Also draw the trade-off for every fairness metric and the figures about the search, and give the page
            each group's figures for every trial off the front. This takes longer.

    Returns:
        A row for each point of each front, as in `front.csv`.

    Example:
        >>> front = platform.report.run("runs/first", objectives=["balanced_accuracy", "eo_max"])  # doctest: +SKIP
        >>> front.query("knee")[["method", "test_balanced_accuracy", "test_eo_max"]]  # doctest: +SKIP
    """
    from platform.reporting.build import build_report
    from platform.store.folder import Run, read_run_file

    if not runs:
        raise BadInput("name at least one run folder")
    if isinstance(objectives, str):
        objectives = objectives.strip("[] ").replace(",", " ").split()
    first = Run.open(runs[0], objectives, threshold)
    opened, rule = [first], first.info.rule
    for path in runs[1:]:
        opened.append(Run.open(path, objectives, str(rule), own=first.own))
        if threshold is None and (own := read_run_file(opened[-1].path).rule) != rule:
            err.print(f"Note: {path} has the threshold rule {own}. To compare it, its decisions are made by {rule}.")
    folder = Path(out).expanduser() if out else first.path if len(runs) == 1 else Path("runs", "comparison")
    if (folder / "run.json").exists() and (len(runs) > 1 or not folder.samefile(first.path)):
        raise BadInput(f"{folder} holds a run, whose own report this would replace. Choose another --out")
    return build_report(opened, folder, overwrite, full)


def report_command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, finished or not.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default the run, or runs/comparison.")] = None,
    objectives: Annotated[
        str | None, typer.Option(metavar="A,B", help="Judge by these metrics, such as balanced_accuracy,eo_max.")
    ] = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="RULE", help="Decide again by this rule, such as 0.5 or sensitivity:0.8.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Draw every figure, and measure every trial's groups.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace edited files, and any others.")] = False,
) -> None:
    """Rebuild the page, figures and tables from run folders alone. Several runs on the same rows are compared.

    Example: `python -m platform.report runs/first --objectives balanced_accuracy,eo_max --threshold 0.5`

    Example: `python -m platform.report runs/first runs/second --out comparison`
    """
    run(*runs, out=out, overwrite=overwrite, objectives=objectives, threshold=threshold, full=full)


if __name__ == "__main__":
    cli.main(report_command)
