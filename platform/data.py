"""`python -m platform.data`: list the named data sets, or show how some data is understood."""

import json as json_module
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from platform import cli, console
from search_spaces.syntax import parse_override
from trainables.data.catalog import CATALOG, data_spec, locate

if TYPE_CHECKING:
    import pandas as pd

    from trainables.data.cohort import Cohort
    from trainables.data.dataset import Dataset


def describe(data: "str | Path | pd.DataFrame", **columns: Any) -> dict[str, Any]:
    """Say what a sweep would make of some data, without training anything.

    Args:
        data: The name of a data set, the path of a file, a data frame, or a PyTorch Geometric `Data` object.
        **columns: Keys of a space's `data` block, such as `label`, `sensitive`, `missing` and `id`.

    Returns:
        What `describe --json` prints. `columns` has each column's role and type, `counts` the rows of each group,
        `leaks` the columns that give away the label, `proxies` those that best predict each attribute,
        `warnings` what deserves a look, and `hints` the features that may be survey weights or codes. Two readings
        hold the same values if their `exact_fingerprint` is the same; `fingerprint` is of seven digits.

    Example:
        >>> describe("simulation", rows=500)["attributes"]
        {'group': ['0', '1']}
    """
    from trainables.data import describe as described
    from trainables.data.checks.hints import hints

    cohort = _cohort(data, columns)
    return described.describe(cohort) | {"hints": hints(cohort)}


def load(data: "str | Path | pd.DataFrame", **columns: Any) -> "Dataset":
    """Read, check and split some data as a sweep would, for a Trainable in your own Tuner or for a `Runner`.

    It also fits the trees that trials share. Data with edges is loaded as a graph.

    Args:
        data: As for `describe`.
        **columns: As for `describe`.

    Raises:
        BadInput: If a sweep would refuse the data.
    """
    from trainables.data.prepare import prepare
    from trainables.trees.shared import with_trees

    return with_trees(prepare(_cohort(data, columns), graph=True)[0])


def _cohort(data: "str | Path | pd.DataFrame", columns: dict[str, Any]) -> "Cohort":
    from trainables.data.cohort import load_cohort
    from trainables.data.graph.geometric import with_graph_objects

    named = isinstance(data, str | os.PathLike)
    frame, roles = with_graph_objects(None if named else data, cli.given(**columns))
    spec = data_spec((locate(str(data)) if named else {}) | roles)
    return load_cohort(spec, frame)


def list_command() -> None:
    """List the named data sets. They come from $FAIRSWEEP_DATA/NAME, or else from their publisher.

    Example: `python -m platform.data list`
    """
    for name, entry in CATALOG.items():
        console.out.print(f"{name:15} {entry.about}. Attributes: {', '.join(entry.defaults['sensitive'])}")


def describe_command(
    data: Annotated[str, typer.Argument(metavar="NAME|PATH", help="A named data set, or a file.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON, in which two readings can be compared.")] = False,
    set: cli.Set = None,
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
    """Show what a sweep would make of the data: roles, types, counts, the noise floor, leaks and proxies.

    Example: `python -m platform.data describe cohort.csv --label died --sensitive sex --sensitive age:65`
    """
    options = {key: value for key, value in locals().items() if key not in ("json", "set")}
    found = describe(**options | {key.removeprefix("data."): value for key, value in map(parse_override, set or ())})
    if json:
        print(json_module.dumps(found, indent=1))
        for warning in found["warnings"]:
            console.err.print(f"Warning: {warning}")
    else:
        from platform.reporting.description import print_description

        print_description(found)


if __name__ == "__main__":
    cli.main(list_command, describe_command)
