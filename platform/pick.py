"""`python -m platform.pick`: choose a model from a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from platform.models.constraints import parse_constraints
from trainables.base.errors import unknown
from trainables.metrics.names import is_metric

if TYPE_CHECKING:
    from platform.models.saved import SavedModel


def run(
    run: str | Path,
    where: str | Iterable[str] = (),
    *,
    out: str | Path,
    method: str | None = None,
    trial: str | None = None,
    best: str | None = None,
    upper_bound: bool = False,
) -> "SavedModel":
    """Write the chosen model to `out`. The result has its `trial`, `settings` and `metrics`."""
    from platform.models import choosing
    from platform.models.export import export
    from platform.store.folder import Run

    opened = Run.open(run)
    trials = choosing.eligible(opened, method, trial)
    metrics = list(filter(is_metric, trials[0].metrics)) if trials else opened.info.objectives
    constraints = parse_constraints([where] if isinstance(where, str) else where, metrics)
    if best is not None and best not in metrics:
        raise unknown("metric", best, metrics)
    chosen = choosing.choose(opened, trials, constraints, best, upper_bound)
    reason = f"the best {best or opened.info.objectives[0]}" if constraints or best else "the knee"
    reason += f" with {' and '.join(map(str, constraints))}{' at the 95% bound' * upper_bound}" * bool(constraints)
    model = export(opened, chosen, "by name" if trial else reason, Path(out).expanduser())
    for name in dict.fromkeys([*opened.info.objectives, *(constraint.metric for constraint in constraints)]):
        (value, *_), (test, low, high) = model.metrics["val"][name], model.metrics["test"][name]
        cli.out.print(f"{name}: {value:.4f} on validation, {test:.4f} ({low:.4f}, {high:.4f}) on test")
    cli.out.print(
        f"Picked {model.trial}{', which reads the attribute' * model.reads_attribute}. Card: {Path(out, 'CARD.md')}"
    )
    return model


def pick_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new folder for the model.")],
    where: Annotated[list[str] | None, typer.Option(help="A constraint, such as 'eo<=0.05'. Repeatable.")] = None,
    method: Annotated[str | None, typer.Option(help="Only this method's trials.")] = None,
    trial: Annotated[str | None, typer.Option(help="This very trial.")] = None,
    best: Annotated[str | None, typer.Option(metavar="METRIC", help="By default, the first objective.")] = None,
    upper_bound: Annotated[bool, typer.Option("--upper-bound", help="The whole 95% interval must comply.")] = False,
) -> None:
    """Choose the best model that meets the constraints on validation; with no constraint, the knee.

    Example: `python -m platform.pick runs/mine --where 'eo<=0.05' --out model`
    """
    run(folder, where or (), out=out, method=method, trial=trial, best=best, upper_bound=upper_bound)


if __name__ == "__main__":
    cli.main(pick_command)
