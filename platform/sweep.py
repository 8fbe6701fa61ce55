"""`python -m platform.sweep`: search a space, and report its front."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from platform import cli
from platform.search.options import Options
from search_spaces.loading import SHIPPED, load_space
from search_spaces.schema import Space
from search_spaces.syntax import parse_override
from trainables.base.errors import BadInput
from trainables.data.catalog import locate

if TYPE_CHECKING:
    import pandas as pd
    from ray.tune import Callback, ResultGrid
    from torch_geometric.data import Data

    from platform.execute.driver import Sweep


def run(
    space: str | Path | Mapping[str, Any],
    data: "str | Path | pd.DataFrame | Data | Sequence[str | Path] | None" = None,
    *,
    trials: int | None = None,
    seeds: int | None = None,
    folds: int | None = None,
    set: Iterable[str] | Mapping[str, Any] = (),
    out: str | Path | None = None,
    executor: str = "auto",
    address: str | None = None,
    cpus: int | None = None,
    gpus_per_trial: float | None = None,
    max_time: str | float | None = None,
    dashboard: bool = False,
    track: str | Sequence[str] = (),
    callbacks: "Sequence[Callback]" = (),
    **columns: Any,
) -> "Sweep":
    """Run a sweep, or go on with one, and write its report.

    Args:
        space: What to search: a shipped space's name, a YAML file, or the same keys as a mapping.
        data: Replaces the space's data: a named set, a file, a data frame, a PyTorch Geometric `Data` object with its
            masks, or a list of names and files.
        trials: For each method, data set and fold. A larger number extends a run.
        seeds: For each trial. Four cover every part of the validation rows.
        folds: Test every row once, in this many disjoint test sets, each with a search of its own. To test each site
            or period in turn, give `folds_by=COLUMN`.
        set: Overrides of the space, such as `["cicfm.lam=3"]` or `{"data.split_seed": 1}`.
        out: The run folder. If it holds a run, only what that lacks is trained. By default a folder under `runs/`.
        executor: `"ray"` for Ray Tune trials, or `"local"` for this process. `"auto"` takes this process only for a
            few short trials. The figures are the same.
        address: A running Ray cluster, such as `"auto"`.
        cpus: How many trials run at once, at most. A cluster that can grow is asked for that many.
        gpus_per_trial: From 0 to 1. By default a trial gets a share of a GPU if there is one and it helps.
        max_time: Stop after this long, as in `"90s"` or `"1h30m"`. The same call resumes.
        dashboard: Start Ray's dashboard on loopback.
        track: `"mlflow"`, `"wandb"` or both. Each trial's settings and validation figures are sent there.
        callbacks: Any others of Ray Tune's, which are told the same when a trial ends.
        **columns: Keys of the `data` block, such as `label`, `sensitive` and `missing`. Where files and named sets
            are mixed, they are about the files. `edges` may also be a tensor, a frame or a sparse matrix. With a `Data`
            object, `sensitive` is one of its attributes, the number of a column of `x`, or a tensor. `vectors`
            is an array of embeddings with a row for each row, a `.npy` file, or a mapping of names to these.

    Returns:
        A `Sweep` with the frames `results` and `front`, and the `folder`. It unpacks as `results, front`.

    Raises:
        BadInput: If the space or the data cannot be used. Nothing has been trained then.

    Example:
        >>> sweep = platform.sweep.run("cicfm_pareto", "cohort.csv", label="died", sensitive="sex")  # doctest: +SKIP
        >>> sweep.front[["trial", "test_auroc", "test_eo_ks"]]  # doctest: +SKIP
    """
    options = Options(out, address, cpus, gpus_per_trial, max_time, dashboard, executor, track, callbacks)
    frame, columns, sources = _sources(data, columns)
    overrides = dict(set) if isinstance(set, Mapping) else dict(map(parse_override, set))
    overrides |= cli.given(trials=trials, seeds=seeds, folds=folds)
    load, folder = partial(load_space, data=columns, overrides=overrides, sources=sources), Path(out or "").expanduser()
    checked = _continued_space(load, space, folder) if out and (folder / "run.json").exists() else load(space)

    from platform.execute.driver import sweep  # after the checks, so that a bad space is refused at once

    return sweep(checked, frame, options)


def from_tuner(
    results: "ResultGrid",
    data: "str | Path | pd.DataFrame | Data",
    *,
    out: str | Path,
    objectives: Sequence[str] | None = None,
    **columns: Any,
) -> "Sweep":
    """Make a run folder, with its report, of what your own `tune.Tuner` trained. `pick` can then choose from it.

    The trials are scored from their last checkpoints, and an unconstrained model is trained to compare them with.
    Trials that failed, or that a scheduler stopped early, are left out.

    Args:
        results: What `Tuner.fit` returned, for one of the Trainables in `trainables.trainable`.
        data: What `platform.data.load` was given.
        out: A new folder.
        objectives: The metrics of the front. By default, those that suit the data.
        **columns: What `platform.data.load` was given.

    Returns:
        As `run` does.
    """
    from platform.execute.driver import sweep
    from platform.search.from_tuner import finished_trials, space_of

    if Path(out, "run.json").expanduser().exists():
        raise BadInput(f"{out} holds a run already. Choose another out")
    trials, (frame, columns, sources) = finished_trials(results), _sources(data, columns)
    space = space_of(trials) | {"objectives": objectives and list(objectives)}
    return sweep(load_space(space, data=columns, sources=sources), frame, Options(out, executor="local"), trials)


def _sources(data: Any, columns: dict[str, Any]) -> tuple[Any, dict[str, Any], list[dict[str, Any]]]:
    """Any data that was given as an object; the keys of the `data` block; and where each data set comes from."""
    listed = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    frame = next((item for item in listed if not isinstance(item, str | os.PathLike)), None)
    columns = cli.given(**columns)
    if frame is not None or not isinstance(columns.get("edges", ""), str) or "vectors" in columns:
        from trainables.data.graph.geometric import with_graph_objects  # imports pandas

        frame, columns = with_graph_objects(frame, columns)
    return (
        frame,
        columns,
        [locate(str(own)) if isinstance(own, str | os.PathLike) else {"path": None} for own in listed],
    )


def _continued_space(load: Callable[..., Space], space: object, folder: Path) -> Space:
    """The space under which the same command goes on in a run folder, whichever release began it."""
    from platform.store.folder import read_run_file
    from platform.store.migration import continued_space

    stored = read_run_file(folder)
    loaded = continued_space(load, space, stored)
    keeps_seeds = "seeds" not in loaded.stated and stored.space.seeds == loaded.file.seeds  # on a large table too
    return loaded.stating({"seeds": loaded.file.seeds}) if keeps_seeds else loaded


def sweep_command(
    space: Annotated[str, typer.Option(metavar="NAME|FILE", help=f"A YAML file, or: {', '.join(SHIPPED)}.")],
    data: Annotated[
        list[str] | None, typer.Option(metavar="NAME|PATH", help="Replaces the space's data. Repeatable.")
    ] = None,
    trials: Annotated[int | None, typer.Option(help="For each method. A larger number extends a run.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Trained together in each trial.")] = None,
    folds: Annotated[int | None, typer.Option(help="Test every row once, in this many test sets.")] = None,
    set: cli.Set = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="By default, a folder under runs/.")] = None,
    executor: Annotated[
        str, typer.Option(metavar="auto|local|ray", help="Where trials run. Auto skips Ray for a few short ones.")
    ] = "auto",
    address: Annotated[str | None, typer.Option(help="A Ray cluster, such as auto.")] = None,
    cpus: Annotated[int | None, typer.Option(help="Trials at once. A cluster is asked for that many.")] = None,
    gpus_per_trial: Annotated[float | None, typer.Option(help="0 to 1. By default 0.25 where a GPU helps.")] = None,
    max_time: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 90s or 1h30m.")] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Start Ray's dashboard on loopback.")] = False,
    track: Annotated[
        list[str] | None, typer.Option(metavar="mlflow|wandb", help="Send settings and validation figures there.")
    ] = None,
    label: cli.Label = None,
    positive: cli.Positive = None,
    sensitive: cli.Sensitive = None,
    drop: cli.Drop = None,
    keep: cli.Keep = None,
    categorical: cli.Categorical = None,
    missing: cli.Missing = None,
    split: cli.Split = None,
    folds_by: cli.FoldsBy = None,
    weight: cli.Weight = None,
    scores: cli.Scores = None,
    id: cli.Id = None,
    time: cli.Time = None,
    edges: cli.Edges = None,
    vectors: cli.Vectors = None,
) -> None:
    """Search a space of methods and settings, and report the accuracy-fairness front. The same command resumes.

    Example: `python -m platform.sweep --space cicfm_pareto --data cohort.csv --label died --sensitive sex`
    """
    run(**cli.given(**locals()))


if __name__ == "__main__":
    cli.main(sweep_command)
