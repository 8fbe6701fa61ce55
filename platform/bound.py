"""`python -m platform.bound`: SI-Fair's KL bound against the actual KL, on Gaussian mixtures."""

from pathlib import Path
from typing import Annotated

import typer

from platform import cli

EPSILONS = (0.01, 0.05, 0.1, 0.2, 0.5)
TRAINING_EPS = 0.1


def run(out: str | Path = "runs/bound", steps: int = 2000) -> None:
    """Writes the paper's Figure 1 (over training) and ReportTable 2 (over ε), each as a figure and a table."""
    from platform.reporting.canvas import Canvas, look, styled
    from platform.reporting.table import Cell, Number, ReportTable
    from trainables.base.saving import write_whole
    from trainables.methods.sifair.bound import END, START, check_bound, learned_fields

    over_training = {}
    for step, fields in learned_fields(steps, 10):
        over_training[float(step)] = check_bound(fields, TRAINING_EPS)
    over_eps = {eps: check_bound(fields, eps) for eps in EPSILONS}
    folder = Path(out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    names = ["Actual KL", "Printed bound", "Corrected bound", "Tightness"]
    caption = f"On Gaussian mixtures, for t from {START} to {END}. Tightness is the KL over the corrected bound."
    for name, axis, checks in (
        ("training", f"Training step (ε = {TRAINING_EPS})", over_training),
        ("eps", "ε", over_eps),
    ):
        values = [[*check, check.tightness] for check in checks.values()]
        rows: list[list[Cell]] = [
            [f"{x:g}", *(Number(value, digits=4) for value in row)] for x, row in zip(checks, values, strict=True)
        ]
        table = ReportTable(f"bound_{name}", "The KL bound", caption, [axis, *names], rows)
        with styled():
            canvas = Canvas(names)
            for place, column in enumerate(zip(*values, strict=True)):
                canvas.handles += canvas.axes.loglog(list(checks), column, **look(place))
            for ticks in (canvas.axes.xaxis, canvas.axes.yaxis):
                ticks.set_major_formatter("{x:g}")
                ticks.set_minor_formatter("")
            canvas.axes.set(xlabel=axis, ylabel="Nats, or their ratio")
            picture = canvas.picture(table.name, caption)
        files: dict[str, str | bytes] = {**table.files(), **picture.files()}
        for file, content in files.items():
            write_whole(folder / file, content)
        cli.out.print(table.terminal())
    cli.out.print(f"Figures and tables: {folder}")


def bound_command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the figures and tables.")] = Path("runs/bound"),
    steps: Annotated[int, typer.Option(min=1, help="Training steps.")] = 2000,
) -> None:
    """Plot the actual KL, SI-Fair's printed bound, the corrected one and the tightness, over training and ε.

    Example: `python -m platform.bound --out bound`
    """
    run(out, steps)


if __name__ == "__main__":
    cli.main(bound_command)
