"""What the commands share: exit codes, and the options that describe data."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from platform.console import err
from trainables.base.errors import BadInput, Failure
from trainables.base.process import own_this_process


def _data(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Columns of the data", show_default=False)


Label = Annotated[str | None, _data("The column to predict.")]
Positive = Annotated[str | None, _data("The label's positive value.", "VALUE")]
Sensitive = Annotated[list[str] | None, _data("An attribute: sex, age:40,65 (bands) or sex*race. Repeatable.")]
Drop = Annotated[list[str] | None, _data("Not a feature. Repeatable.")]
Keep = Annotated[
    list[str] | None,
    _data("Use as it is, though it looks like a leak, an id or a code. Repeatable; '*' for all leaks."),
]
Categorical = Annotated[list[str] | None, _data("Categories, though they look like numbers. Repeatable.")]
Missing = Annotated[list[str] | None, _data("A value that means missing, such as -9. Repeatable.", "[COLUMN=]VALUE")]
Split = Annotated[str | None, _data("Holds train, val or test.")]
FoldsBy = Annotated[str | None, _data("Test on each site or period in turn: hospital, or admitted:year.")]
Weight = Annotated[str | None, _data("How much of the population each row stands for. It is no feature.")]
Scores = Annotated[str | None, _data("Your own model's scores. Rows that --split calls train are then left out.")]
Id = Annotated[str | None, _data("Whose row it is. A person never spans two splits.")]
Time = Annotated[str | None, _data("With --id: the rows are series in long form.")]
Edges = Annotated[str | None, _data("An edge list of row numbers or ids; knn; or none, for new nodes.", "FILE|knn")]
Vectors = Annotated[
    list[str] | None, _data("Embeddings: a .npy file with a row for each row. Repeatable.", "[NAME=]FILE")
]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the code in another user's model.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override, as in data.split_seed=1. Repeatable.")
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, which are those that are not None."""
    return {key: value for key, value in options.items() if value is not None}


def main(*commands: Callable[..., None]) -> None:
    """Exit with 2 for bad input, 130 for Ctrl-C, and 1 for any other failure."""
    own_this_process()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    for command in commands:
        app.command(command.__name__.removesuffix("_command"))(command)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (BadInput, Failure, OSError) as error:
        err.print(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadInput) else 1)
