"""What a reader returns: the data as published, before any role is given to a column."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, within
from trainables.data.catalog import CATALOG
from trainables.data.graph.edge_objects import as_array, read_edge_object
from trainables.data.graph.geometric import GivenGraph, graph_of, is_geometric
from trainables.data.reading.files import read_table
from trainables.data.reading.table import Table
from trainables.data.reading.vectors import read_array
from trainables.data.spec import DataSpec


@dataclass(frozen=True)
class Hourly:
    """Series on a regular grid, one for each row of the table."""

    values: Array  # [rows, hours, channels], NaN where nothing was measured
    channels: list[str]


@dataclass(frozen=True)
class Source:
    """A table, and what its reader knows beyond it."""

    table: Table
    hidden: tuple[str, ...] = ()  # columns that are not features, unless the user keeps them
    covariates: tuple[str, ...] = ()  # continuous attributes, also never features
    hourly: Hourly | None = None
    edges: Array | None = None  # [2, edges] row numbers
    knn: bool = False  # graph methods link nearest neighbours unless told otherwise
    twin: "Source | None" = None  # the exact counterfactual, which only a simulation knows
    notes: dict[str, int] = field(default_factory=dict)  # counts of what the reader left out
    known_leaks: tuple[str, ...] = ()  # features that give away the label, and that the user has asked for
    warnings: tuple[str, ...] = ()  # for the report


def origin(spec: DataSpec) -> str:
    """What to call the data in a message."""
    return spec.name or spec.path or "the data frame"


def open_source(spec: DataSpec, frame: pd.DataFrame | GivenGraph | None = None) -> Source:
    """Read `frame` if it is given, and else the named set or the file of `spec`."""
    if is_geometric(frame):
        frame = graph_of(frame)
    if not isinstance(frame, GivenGraph):
        return with_vectors(_read(spec, frame), spec.vectors)
    source = with_vectors(open_source(spec, frame.nodes), frame.vectors)
    with within("edges"):
        edges = source.edges if frame.edges is None else read_edge_object(frame.edges, source.table, spec.id)
    return replace(source, hidden=source.hidden + frame.hidden, edges=edges, twin=None)


def _read(spec: DataSpec, frame: Any) -> Source:
    with within(origin(spec)):
        if frame is None:
            return read_named(spec) if spec.name else Source(read_table(Path(spec.path or "").expanduser()))
        frame = frame.to_pandas() if hasattr(frame, "to_pandas") else frame
        if not isinstance(frame, pd.DataFrame):
            raise BadInput(f"give a name, a file, a data frame or a Data object, and not a {type(frame).__name__}")
        return Source(Table.from_frame(frame))


def with_vectors(source: Source, vectors: Mapping[str, Any]) -> Source:
    """The source with a column for each of these `.npy` files or arrays."""
    for name, given in vectors.items():
        with within(given if isinstance(given, str) else name):
            if isinstance(given, pd.Series | pd.DataFrame):
                raise BadInput("rows are matched by their order, not by an index. Give an array, or a column of them")
            matrix = read_array(Path(given).expanduser()) if isinstance(given, str) else as_array(given)
            source = replace(source, table=source.table.with_vectors(name, matrix), twin=None)
    return source


def read_named(spec: DataSpec) -> Source:
    """Run a named set's reader. If `spec` has a path too, the reader takes its files from that folder."""
    module, _, function = CATALOG[str(spec.name)].reader.partition(":")
    return getattr(import_module(f"trainables.data.sources.{module}"), function)(spec)
