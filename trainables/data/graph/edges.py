"""Edge lists: read from a file, and reduced to each undirected edge once."""

import re
from pathlib import Path

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.files import PARQUET, file_format, read_grid, read_parquet
from trainables.data.reading.table import Column, Table
from trainables.data.series import read_ids

HEAD = 5  # lines among which a header may be


def tidy(edges: Array, nodes: int) -> Array:
    """[2, edges], sorted, with the smaller end first. Repeats and self-loops are gone."""
    low, high = edges.min(0).astype(np.int64), edges.max(0)
    keys = np.sort((low * nodes + high)[low != high])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes))


def read_edges(path: Path, nodes: Table, id_column: str | None) -> Array:
    """The first two columns of a file, with or without a header: ids, or row numbers from 0."""
    ends = _ends(path)
    if id_column:
        rows = read_ids(nodes, id_column)
        if len(np.unique(rows)) < len(rows):
            raise BadInput(f"column '{id_column}' repeats, so an edge cannot tell which node it means")
        ids, expected = list(nodes.text(id_column).levels), f"a value of '{id_column}'"
        edges = np.stack([np.append(np.argsort(rows), -1)[end.codes(ids)] for end in ends])
    else:
        ids, expected = (list(map(str, range(nodes.rows))), f"a row number from 0 to {nodes.rows - 1} (or give --id)")
        edges = np.stack([end.codes(ids) for end in ends])
    edges = edges[:, _header_lines(ends, edges, ids) :]
    if not edges.size:
        raise BadInput("there are no edges")
    if (bad := (edges < 0).any(0)).any():
        raise BadInput(f"edge {bad.argmax() + 1} names an unknown node: each end must be {expected}")
    return tidy(edges, nodes.rows)


def _ends(path: Path) -> list[Column]:
    columns, mark = (read_parquet(path).columns, ".") if file_format(path) in PARQUET else read_grid(path, ",;\t| ")
    names = [str(column[0]).strip().lower() for column in columns if len(column)]
    if {"source", "target"} <= set(names):
        columns = [columns[names.index("source")], columns[names.index("target")]]
    elif len(names) > 2 and not names[0]:  # a data frame's index
        columns = columns[1:]
    if len(columns) < 2:
        raise BadInput("an edge list needs two columns")
    table = Table(["from", "to"], columns[:2], mark)
    return [table.text(name) for name in table.names]


def _header_lines(ends: list[Column], edges: Array, ids: list[str]) -> int:
    """A header is two words that are not spelt like the ids. Any title comes before it."""
    spellings, count = {re.sub(r"\d", "", id) for id in ids[:1000]}, 0
    for line in range(min(HEAD, edges.shape[1])):
        if (edges[:, line] >= 0).all():
            break
        words = [re.sub(r"\d", "", end.levels[end.values[line]]) for end in ends if end.values[line] >= 0]
        if (edges[:, line] < 0).all() and sum(any(map(str.isalpha, w)) and w not in spellings for w in words) == 2:
            count = line + 1
    return count
