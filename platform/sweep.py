"""`python -m platform.sweep`: search a space, and report its front."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from platform import cli
from platform.search.options import Options
from search_spaces.loading import SHIPPED, load_space
from search_spaces.syntax import parse_override
from trainables.data.catalog import locate

if TYPE_CHECKING:
    import pandas as pd

    from platform.search.driver import Sweep


def run(
    space: str | Path | Mapping[str, Any],
    data: "str | Path | pd.DataFrame | None" = None,
    *,
    trials: int | None = None,
    seeds: int | None = None,
    set: Iterable[str] | Mapping[str, Any] = (),
    out: str | Path | None = None,
    address: str | None = None,
    cpus: int | None = None,
    gpus_per_trial: float | None = None,
    max_time: str | float | None = None,
    dashboard: bool = False,
    **columns: Any,
) -> "Sweep":
    """Run or resume a sweep. `columns` are keys of the `data` block, such as `label` and `sensitive`.

    The result has `results`, `front` and `folder`, and unpacks as `results, front`.
    """
    options = Options(out, address, cpus, gpus_per_trial, max_time, dashboard)
    named = isinstance(data, str | os.PathLike)
    source = {} if data is None else locate(str(data)) if named else {"path": None}
    overrides = dict(set) if isinstance(set, Mapping) else dict(map(parse_override, set))
    checked = load_space(space, source | cli.given(**columns), overrides | cli.given(trials=trials, seeds=seeds))

    from platform.search.driver import sweep  # after the checks, so that a bad space is refused at once

    return sweep(checked, None if named else data, options)


def sweep_command(
    space: Annotated[str, typer.Option(metavar="NAME|FILE", help=f"A YAML file, or: {', '.join(SHIPPED)}.")],
    data: Annotated[str | None, typer.Option(metavar="NAME|PATH", help="Replaces the space's data.")] = None,
    trials: Annotated[int | None, typer.Option(help="For each method. A larger number extends a run.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Trained together in each trial.")] = None,
    set: cli.Set = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="By default, a folder under runs/.")] = None,
    address: Annotated[str | None, typer.Option(help="A Ray cluster, such as auto.")] = None,
    cpus: Annotated[int | None, typer.Option(help="How many trials run at once, at most.")] = None,
    gpus_per_trial: Annotated[float | None, typer.Option(help="0 to 1. By default 0.25 if there are GPUs.")] = None,
    max_time: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 90s or 1h30m.")] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Start Ray's dashboard on loopback.")] = False,
    label: cli.Label = None,
    positive: cli.Positive = None,
    sensitive: cli.Sensitive = None,
    drop: cli.Drop = None,
    keep: cli.Keep = None,
    categorical: cli.Categorical = None,
    split: cli.Split = None,
    id: cli.Id = None,
    time: cli.Time = None,
    edges: cli.Edges = None,
) -> None:
    """Search a space of methods and settings, and report the accuracy-fairness front. The same command resumes.

    Example: `python -m platform.sweep --space cicfm_pareto --data cohort.csv --label died --sensitive sex`
    """
    run(**cli.given(**locals()))


if __name__ == "__main__":
    cli.main(sweep_command)
