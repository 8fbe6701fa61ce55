"""Edge lists: read from a file, and reduced to each undirected edge once."""

from pathlib import Path

import numpy as np

from trainables.arrays import Array
from trainables.data.files import PARQUET, file_format, read_grid, read_parquet
from trainables.data.series import read_ids
from trainables.data.table import Table
from trainables.errors import BadInput


def tidy(edges: Array, nodes: int) -> Array:
    """[2, edges], sorted, with the smaller end first. Repeats and self-loops are gone."""
    low, high = edges.min(0).astype(np.int64), edges.max(0)
    keys = np.sort((low * nodes + high)[low != high])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes))


def read_edges(path: Path, nodes: Table, id_column: str | None) -> Array:
    """The first two columns of a file, with or without a header: ids, or row numbers from 0."""
    columns, mark = (
        (read_parquet(path).columns, ".") if file_format(path) in PARQUET else read_grid(path, ",;\t| ")
    )
    names = [str(column[0]).strip().lower() for column in columns] if len(columns[0]) else []
    if {"source", "target"} <= set(names):
        columns = [columns[names.index("source")], columns[names.index("target")]]
    elif len(columns) > 2 and names[:1] == [""]:  # a data frame's index
        columns = columns[1:]
    if len(columns) < 2:
        raise BadInput("an edge list needs two columns")
    ends = Table(["from", "to"], columns[:2], mark)
    edges = np.stack(
        [_by_id(ends, end, nodes, id_column) if id_column else _by_row(ends, end) for end in ends.names]
    )
    known = (edges >= 0) & (edges < nodes.rows)
    header = not known[:, 0].any() and all(any(map(str.isalpha, name)) for name in names[:2])
    if len(bad := np.flatnonzero(~known.all(0))[int(header) :]):
        expected = (
            f"a value of '{id_column}'"
            if id_column
            else f"a row number from 0 to {nodes.rows - 1} (or give --id)"
        )
        raise BadInput(f"edge {bad[0] + 1 - header} names an unknown node: each end must be {expected}")
    if edges.shape[1] == header:
        raise BadInput("there are no edges")
    return tidy(edges[:, int(header) :].astype(np.int64), nodes.rows)


def _by_row(ends: Table, end: str) -> Array:
    column = ends.text(end)
    numbers = [float(level) if level.isascii() and level.isdigit() else -1 for level in column.levels]
    return np.array([*numbers, -1])[column.values]


def _by_id(ends: Table, end: str, nodes: Table, id_column: str) -> Array:
    ids = read_ids(nodes, id_column)
    if len(np.unique(ids)) < len(ids):
        raise BadInput(f"column '{id_column}' repeats, so an edge cannot tell which node it means")
    return np.append(np.argsort(ids), -1)[ends.text(end).codes(nodes.text(id_column).levels)]
