"""`python -m platform.pick`: choose a model from a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli, console
from platform.models.options import Overwrite, Where

if TYPE_CHECKING:
    from platform.models.saved import SavedModel


def run(
    run: str | Path,
    where: str | Iterable[str] | None = None,
    *,
    out: str | Path,
    method: str | None = None,
    trial: str | None = None,
    best: str | None = None,
    upper_bound: bool = False,
    dataset: str | None = None,
    fold: int | None = None,
    site: str | None = None,
    objectives: str | Iterable[str] | None = None,
    threshold: str | float | None = None,
    overwrite: bool = False,
) -> "SavedModel":
    """Choose a model on validation, write it to a folder, and print a verdict on each constraint from the test rows.

    Nothing is trained. With no constraint and no `best`, the choice is the model that the report's answer names.

    Args:
        run: A run folder, finished or not.
        where: Constraints on any reported metric, such as `"eo_max<=0.05"` or `["sensitivity>=0.8", "dp<=0.1"]`.
            If one of them judges decisions, the threshold may move.
        out: The model's folder. The same model may be written there again.
        method: Choose among this method's trials alone.
        trial: Take this very trial.
        best: The metric to rank by. By default it is the threshold rule's own if a constraint judges decisions,
            and otherwise the first objective.
        upper_bound: Require each constraint to hold at a 95% limit, which allows for the choice among many models.
        dataset: Which data set, if the run has several.
        fold: Which fold, if the run has several. By default the first.
        site: After `folds_by`, the fold that was tested on this site or period, and that never saw it.
        objectives: Judge the trials by these, and not by the space's.
        threshold: Set thresholds by this rule, such as `"sensitivity:0.8"`, and not by the space's.
        overwrite: Write to a folder that holds a different model, or anything else.

    Returns:
        What `model.json` holds, such as `trial`, `settings`, `decider.threshold`, `verdicts`, and `metrics` by split.
        Its figures are exact, also where the file's are rounded to hide a small count.

    Raises:
        BadInput: If no useful model meets the constraints. The message says how near the nearest came.

    Example:
        >>> model = platform.pick.run("runs/mine", "fpr_gap.age<=0.03", out="model")  # doctest: +SKIP
        >>> value, low, high = model.metrics["test"]["fpr_gap.age"]  # doctest: +SKIP
    """
    from platform.models.export import export, model_folder, sharing_of
    from platform.models.study import fold_to_pick_from
    from platform.picking.choosing import choose, eligible
    from platform.picking.request import Request
    from platform.store.folder import Run
    from trainables.metrics.own import own_names

    output = model_folder(Path(out).expanduser(), Path(run).expanduser(), overwrite)
    where = where if where is None or isinstance(where, str) else list(where)
    study = Run.open(run, _names(objectives), threshold, [*own_names(where), *own_names(best)])
    chosen_fold = fold_to_pick_from(study, dataset, fold, trial, site)
    trials = eligible(chosen_fold, method, trial)
    request = Request.parse(where, best, upper_bound, trial is not None, trials[0].metrics, method)
    try:
        choice = choose(chosen_fold, trials, request)
    finally:
        for name, cause in chosen_fold.damaged.items():
            console.err.print(f"Warning: trial {name} is left out: {cause}")
    sharing = sharing_of(chosen_fold, study.dataset(chosen_fold.info.data_name))
    model, sentences = export(chosen_fold, choice, request, sharing, output, overwrite)
    console.out.print("\n".join(sentences))
    return model


def _names(objectives: str | Iterable[str] | None) -> list[str]:
    texts = [objectives] if isinstance(objectives, str) else objectives or []
    return [name.strip() for text in texts for name in text.strip("[]").split(",")]


def pick_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A folder for the model.")],
    where: Where = None,
    method: Annotated[str | None, typer.Option(help="Only this method's trials.")] = None,
    trial: Annotated[str | None, typer.Option(help="This very trial.")] = None,
    best: Annotated[str | None, typer.Option(metavar="METRIC", help="Rank by this metric.")] = None,
    upper_bound: Annotated[
        bool, typer.Option("--upper-bound", help="Comply at a 95% limit, not just in value.")
    ] = False,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Which data set of a study.")] = None,
    fold: Annotated[int | None, typer.Option(help="Which fold of a study (0).")] = None,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Or the fold that tests this site.")] = None,
    objectives: Annotated[list[str] | None, typer.Option(metavar="A,B", help="In place of the space's.")] = None,
    threshold: Annotated[str | None, typer.Option(metavar="RULE", help="In place of the space's rule.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Choose the best model that meets the constraints on validation; with none, the one that the report names.

    Example: `python -m platform.pick runs/mine --where 'eo_max<=0.05' --out model`
    """
    options = {key: value for key, value in locals().items() if key != "folder"}
    run(folder, **options)


if __name__ == "__main__":
    cli.main(pick_command)
