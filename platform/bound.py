"""`python -m platform.bound`: SI-Fair's KL bound against the actual KL, on Gaussian mixtures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from platform.console import out as console
from platform.outputs import OutputFolder
from trainables.base.errors import unknown

if TYPE_CHECKING:
    from platform.reporting.canvas import Picture
    from platform.reporting.table import ReportTable
    from trainables.methods.sifair.bound import BoundCheck

EPSILONS = (0.01, 0.05, 0.1, 0.2, 0.5)
TRAINING_EPS = 0.1
COLUMNS = ["Actual KL", "Printed bound", "Corrected bound", "Tightness"]
SUBJECTS = {
    "line": "On Gaussian mixtures on the line, with the KL from the model's Fokker-Planck equation",
    "gaussian_graph": "On the attribute and features of the five-community graph, with the KL estimated from above "
    "by sampling paths",
}


def run(
    out: str | Path = "runs/bound", steps: int = 2000, data: str = "line", overwrite: bool = False
) -> "list[ReportTable]":
    """Train the fields where the exact ones are known, and set the KL beside the bound.

    Args:
        out: The folder for the paper's Figure 1 (over training) and Table 2 (over ε), each as a figure and a table.
        steps: Training steps.
        data: `line` for mixtures in one dimension, where the KL is exact; or `gaussian_graph`.
        overwrite: Whether to replace files in `out` that this command did not write.

    Returns:
        The two tables.

    Example:
        >>> over_training, over_eps = run("bound", data="gaussian_graph")  # doctest: +SKIP
    """
    if data not in SUBJECTS:
        raise unknown("data", data, SUBJECTS)
    from trainables.methods.sifair import bound
    from trainables.methods.sifair.mixture import MixtureInterpolant

    truth = bound.BIASED_TO_FAIR if data == "line" else MixtureInterpolant.of_gaussian_graph()
    check = bound.check_on_line if data == "line" else bound.check_by_sampling
    over_training = {}
    for step, fields in bound.learned_fields(steps, 10, truth):
        over_training[float(step)] = check(fields, TRAINING_EPS, truth)
    over_eps = {eps: check(fields, eps, truth) for eps in EPSILONS}

    caption = f"{SUBJECTS[data]}, for t from {bound.START} to {bound.END}. Tightness is KL over the corrected bound."
    tables, files = [], dict[str, str | bytes]()
    for name, axis, checks in (
        ("bound_training", f"Training step (ε = {TRAINING_EPS})", over_training),
        ("bound_eps", "ε", over_eps),
    ):
        tables.append(_table(name, axis, caption, checks))
        files |= {**tables[-1].files(), **_picture(name, axis, caption, checks).files()}
    OutputFolder(Path(out).expanduser(), "bound", overwrite=overwrite).write(files)
    return tables


def _table(name: str, axis: str, caption: str, checks: "dict[float, BoundCheck]") -> "ReportTable":
    from platform.reporting.table import Cell, Number, ReportTable

    rows: list[list[Cell]] = []
    for x, check in checks.items():
        margin = 1.96 * check.kl_error
        kl = Number(check.kl, check.kl - margin, check.kl + margin, digits=4) if margin else Number(check.kl, digits=4)
        others = [Number(value, digits=4) for value in (check.printed, check.corrected, check.tightness)]
        rows.append([f"{x:g}", kl, *others])
    return ReportTable(name, "The KL bound", caption, [axis, *COLUMNS], rows)


def _picture(name: str, axis: str, caption: str, checks: "dict[float, BoundCheck]") -> "Picture":
    from platform.reporting.canvas import Canvas, look, styled

    rows = [(check.kl, check.printed, check.corrected, check.tightness) for check in checks.values()]
    with styled():
        canvas = Canvas(COLUMNS)
        for place, column in enumerate(zip(*rows, strict=True)):
            canvas.handles += canvas.axes.loglog(list(checks), column, **look(place))
        for ticks in (canvas.axes.xaxis, canvas.axes.yaxis):
            ticks.set_major_formatter("{x:g}")
            ticks.set_minor_formatter("")
        canvas.axes.set(xlabel=axis, ylabel="Nats, or their ratio")
        return canvas.picture(name, caption)


def bound_command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the figures and tables.")] = Path("runs/bound"),
    steps: Annotated[int, typer.Option(min=1, help="Training steps.")] = 2000,
    data: Annotated[str, typer.Option(metavar="line|gaussian_graph", help="Where the bound is checked.")] = "line",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files of the same names.")] = False,
) -> None:
    """Plot the actual KL, SI-Fair's printed bound, the corrected one and the tightness, over training and ε.

    Example: `python -m platform.bound --data gaussian_graph --out bound`
    """
    for table in run(out, steps, data, overwrite):
        console.print(table.terminal())
    console.print(f"Figures and tables: {out}")


if __name__ == "__main__":
    cli.main(bound_command)
