"""The options that `pick`, `predict` and `evaluate` share."""

from typing import Annotated

import typer

Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Score this column though it is not as it was in training. Repeatable."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that are in the way. Never an input.")]
Where = Annotated[
    list[str] | None, typer.Option(help="A constraint, such as 'eo_max<=0.05' or 'sensitivity>=0.8'. Repeatable.")
]
