"""`python -m platform.evaluate`: the group report on a new labelled cohort."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from platform import cli, console
from platform.models.options import Accept, Overwrite, Where
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.scoring.rule import Rule

if TYPE_CHECKING:
    import pandas as pd

    from platform.models.evaluation import Evaluation
    from platform.outputs import OutputFolder
    from trainables.data.graph.edge_objects import EdgesGiven

_ON_THE_PAGE_ONLY = ("Precision", "Alert rate", "ECE", "RMSE", "CRPS")  # so that the groups fit a terminal's 80 columns


def run(
    model: str | Path | None,
    data: "str | Path | pd.DataFrame",
    out: str | Path | None = None,
    *,
    where: str | Iterable[str] | None = None,
    scores: str | None = None,
    threshold: float | None = None,
    cost_ratio: float | None = None,
    label: str | None = None,
    positive: str | None = None,
    sensitive: str | list[str] | None = None,
    missing: str | list[str] | None = None,
    keep: str | list[str] | None = None,
    id: str | None = None,
    weight: str | None = None,
    edges: "EdgesGiven" = None,
    vectors: Any = None,
    accept: Iterable[str] | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
) -> "Evaluation":
    """Measure a picked model, or a column of anyone's scores, by group on a labelled cohort.

    On the very data that the model was trained on, only its test rows are used.

    Args:
        model: A folder that `pick` wrote; or None, with `scores`.
        data: A file, a frame, a named data set, or a folder or archive in the layout of the model's named set.
        out: A folder for the page and its tables.
        where: Constraints to judge, such as `"fpr_gap.age<=0.03"`, beside those under which the model was picked.
        scores: The column to judge, in place of a model.
        threshold: With `scores`, where alerts begin. By default 0.5.
        cost_ratio: What a missed case costs in false alerts, for the metric `cost`. A model knows its rule's.
        label: The label's column. A model knows its own.
        positive: With `scores`, the label's positive value.
        sensitive: The attributes to compare groups by. A model knows its own.
        missing: Values that mean missing, each `"VALUE"` or `"COLUMN=VALUE"`, beside those that a model knows.
        keep: A label or attributes whose negative values are real, though they look like codes for missing.
        id: The column that says whose row it is. Intervals resample people.
        weight: The column of row weights. A model knows its own, and uses it if the cohort has it.
        edges: For a graph model, the edges among these records: a file, a tensor, a frame, a sparse matrix, or
            `"none"`. A PyTorch Geometric `Data` object as `data` brings its own.
        vectors: The array or `.npy` file of embeddings, if training had one; or a mapping of names to several.
        accept: Columns to score although they are plainly not what they were in training.
        overwrite: Replace files in `out` that `evaluate` did not write. An input is never replaced.
        trust_code: Run the code that another user's model carries, of a method or a metric.

    Returns:
        The result, with the frames `metrics` and `groups`, the constraints' `verdicts`, and its `sentences`.

    Example:
        >>> result = platform.evaluate.run("model", "other.csv", where="eo_max<=0.1")  # doctest: +SKIP
        >>> result.metrics.loc["auroc"], result.verdicts[0].outcome  # doctest: +SKIP
    """
    from platform.models.cohorts import cohort_of_column, cohort_of_model
    from platform.models.evaluation import evaluate_cohort
    from platform.outputs import OutputFolder, input_paths
    from platform.store.own_metrics import usable_metrics
    from trainables.metrics.own import own_names

    if (model is None) == (scores is None):
        raise BadInput("give either MODEL FILE, or FILE with --scores COLUMN")
    output = (
        OutputFolder(Path(out).expanduser(), "evaluate", input_paths(model, data, edges), overwrite) if out else None
    )
    if output and (output.path / "run.json").exists():
        raise BadInput(f"{output.path} holds a run, whose report this would replace. Choose another --out")
    columns = cli.given(label=label, positive=positive, sensitive=sensitive, missing=missing, keep=keep, id=id)
    roles = data_spec(columns | {"weight": weight})
    where = where if where is None or isinstance(where, str) else list(where)
    if model is None:
        own = usable_metrics({}, own_names(where))
        cohort = cohort_of_column(data, str(scores), threshold, roles)
    elif threshold is not None or positive is not None:
        raise BadInput("--threshold and --positive go with --scores: a model has its own")
    else:
        from platform.predict import load

        loaded = load(model, trust_code=trust_code)
        own = usable_metrics(loaded.saved.own_metrics, own_names(where), trust_code)
        loaded.saved.recipe.missing += roles.missing
        scored = loaded.apply(data, edges, id, accept or (), vectors)
        for note in scored.inputs.notes:
            console.err.print(f"Note: {note}")
        scored.records.with_missing([text for text in roles.missing if "=" in text])  # refuses an unknown column
        cohort = cohort_of_model(loaded.saved, loaded.with_quantiles(scored), roles)
    if cost_ratio is not None:
        cohort = replace(cohort, cost_ratio=Rule.parse(f"cost_ratio:{cost_ratio}").cost_ratio)
    result = evaluate_cohort(replace(cohort, own=own), where)
    if output:
        from platform.models.evaluation_page import column_facts, evaluation_page, model_facts

        facts = column_facts(cohort, threshold) if model is None else model_facts(loaded.saved, Path(model))
        _write(result, evaluation_page(result, cohort, facts), output)
    else:
        for sentence in cohort.notes:
            console.err.print(f"Note: {sentence}")
    return result


def _write(result: "Evaluation", page: str, output: "OutputFolder") -> None:
    from platform.models.assessment import without_columns

    files = {name: text for table in result.tables for name, text in table.files().items()}
    output.write(files | {"report.html": page})
    output.remove_outdated()
    groups = without_columns(result.tables[-1], *_ON_THE_PAGE_ONLY)
    rows = [[cell if isinstance(cell, str) else replace(cell, low=None) for cell in row] for row in groups.rows]
    console.out.print(replace(groups, rows=rows, caption="A dash means too few rows.").terminal())
    console.out.print("\n".join([*result.sentences, f"Report: {output.path / 'report.html'}"]))


def evaluate_command(
    paths: Annotated[list[str], typer.Argument(metavar="[MODEL] FILE", help="A picked model, and a labelled cohort.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page and its tables.")],
    where: Where = None,
    scores: Annotated[str | None, typer.Option(metavar="COLUMN", help="Judge this column, not a model.")] = None,
    threshold: Annotated[float | None, typer.Option(help="With --scores: where alerts begin (0.5).")] = None,
    cost_ratio: Annotated[float | None, typer.Option(help="What a missed case costs, in false alerts.")] = None,
    label: cli.Label = None,
    positive: cli.Positive = None,
    sensitive: cli.Sensitive = None,
    missing: cli.Missing = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Its negative values are real.")] = None,
    id: cli.Id = None,
    weight: cli.Weight = None,
    edges: cli.Edges = None,
    vectors: cli.Vectors = None,
    accept: Accept = None,
    overwrite: Overwrite = False,
    trust_code: cli.TrustCode = False,
) -> None:
    """Measure a model, or a column of someone else's scores, by group on a new labelled cohort.

    Example: `python -m platform.evaluate model new.csv --out audit`

    Example: `python -m platform.evaluate new.csv --scores risk --label died --sensitive sex --out audit`
    """
    options = {key: value for key, value in locals().items() if key != "paths"}
    if len(paths) > 2:
        raise BadInput("give either MODEL FILE, or FILE with --scores COLUMN")
    run(paths[0] if len(paths) == 2 else None, paths[-1], **options)


if __name__ == "__main__":
    cli.main(evaluate_command)
