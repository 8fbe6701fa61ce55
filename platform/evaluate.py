"""`python -m platform.evaluate`: the group report on a new labelled cohort."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from platform import cli
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec

if TYPE_CHECKING:
    import pandas as pd

    from platform.models.evaluation import Evaluation


def run(
    model: str | Path | None,
    data: "str | Path | pd.DataFrame",
    out: str | Path | None = None,
    *,
    scores: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | None = None,
    sensitive: str | list[str] | None = None,
    id: str | None = None,
    edges: str | Path | None = None,
    trust_code: bool = False,
) -> "Evaluation":
    """Of a model; or, with `model=None`, of the column `scores`. The result has `metrics` and `groups`."""
    from platform.models.evaluation import column_scores, group_report
    from platform.models.records import Records
    from platform.models.saved import SavedModel
    from trainables.data.attributes import Attribute
    from trainables.data.labels import Label

    if (model is None) == (scores is None):
        raise BadInput("give either MODEL FILE, or FILE with --scores COLUMN")
    spec = data_spec(cli.given(label=label, positive=positive, sensitive=sensitive))
    folder = Path(model or "").expanduser()
    saved = SavedModel.open(folder) if model else None
    records = Records.open(data, saved.recipe if saved else None)
    table = records.source.table
    attributes = [Attribute.infer(table, text) for text in spec.sensitive]
    if saved:
        from platform.models.model import Applied

        if threshold is not None or positive is not None:
            raise BadInput("--threshold and --positive go with --scores: a model has its own")
        target = saved.recipe.label.model_copy(update=cli.given(column=label))
        attributes = attributes or [Attribute.of(table, attribute.parts) for attribute in saved.recipe.attributes]
        name, found = saved.trial, Applied(folder, saved, records, edges, id, trust_code).scores()
        id, min_group = id or saved.recipe.id, saved.min_group
    else:
        if not attributes:
            raise BadInput("name at least one sensitive attribute with --sensitive")
        target = Label.infer(table, spec)
        name, found, min_group = (str(scores), column_scores(records, str(scores), target, threshold), spec.min_group)
        id = id and table.key(id)
    return group_report(
        name, records, found, target, attributes, id, min_group, Path(out).expanduser() if out else None
    )


def evaluate_command(
    paths: Annotated[list[str], typer.Argument(metavar="[MODEL] FILE", help="A picked model, and a labelled cohort.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page and its tables.")],
    scores: Annotated[str | None, typer.Option(metavar="COLUMN", help="Judge this column, not a model.")] = None,
    threshold: Annotated[float | None, typer.Option(help="With --scores: where alerts begin (0.5).")] = None,
    label: cli.Label = None,
    positive: cli.Positive = None,
    sensitive: cli.Sensitive = None,
    id: cli.Id = None,
    edges: cli.Edges = None,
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
