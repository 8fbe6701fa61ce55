"""Edge lists: read from a file or a table, and reduced to each undirected edge once."""

import re
from pathlib import Path

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.files import read_content
from trainables.data.reading.grid import TextGrid
from trainables.data.reading.table import Column, Table, column_key
from trainables.data.series import read_ids

HEAD = 5  # lines among which a header may be


def tidy(edges: Array, nodes: int) -> Array:
    """[2, edges], sorted, with the smaller end first. Repeats and self-loops are gone."""
    low, high = edges.min(0).astype(np.int64), edges.max(0)
    keys = np.sort((low * nodes + high)[low != high])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes))


def read_edges(path: Path, nodes: Table, id_column: str | None) -> Array:
    """The first two columns of a file, with or without a header: ids, or row numbers from 0."""
    if path.is_file() and path.stat().st_size <= len("\r\n"):
        return np.zeros((2, 0), np.int64)
    return edges_in_table(read_content(path), nodes, id_column)


def edges_in_table(content: Table | TextGrid, nodes: Table, id_column: str | None) -> Array:
    """[2, edges], as `tidy` gives them, from the columns `source` and `target` or else the first two."""
    table, names = _ends(content)
    if id_column:
        expected = f"a value of '{id_column}'"
        read_ids(nodes, id_column)
        ids, ends = nodes.ids(id_column), [table.ids(name) for name in names]
        if all((end.codes(ids.levels) < 0).all() for end in ends):
            # Another program saved the edges, and spelled every id in its own way: 1.0 for 1, say.
            ids, ends = nodes.folded(id_column), [table.folded(name) for name in names]
    else:
        expected = f"a row number from 0 to {nodes.positions[-1]} (or give --id)"
        ids = Column("text", np.arange(nodes.rows), list(map(str, nodes.positions)))
        ends = [table.folded(name) for name in names]
    if len(ids.levels) < nodes.rows:
        raise BadInput(f"column '{id_column}' repeats, so an edge cannot tell which node it means")
    edges = np.stack([np.append(np.argsort(ids.values), -1)[end.codes(ids.levels)] for end in ends])
    edges = edges[:, _header_lines(ends, edges, list(ids.levels)) :]
    if (bad := (edges < 0).any(0)).any():
        raise BadInput(f"edge {bad.argmax() + 1} names an unknown node: each end must be {expected}")
    return tidy(edges, nodes.rows)


def _ends(table: Table | TextGrid) -> tuple[Table, list[str]]:
    """The content as a table, with any header among its rows, and the names of the two columns that hold the ends."""
    if isinstance(table, TextGrid):
        titles = [column_key(column[0]) for column in table.columns]
        table = Table(range(len(titles)), table.columns, table.mark)
        names = dict(zip(table.names, titles, strict=True))
    else:
        names = {name: name for name in table.names if name not in table.index}
    ends = [name for name, title in names.items() if title in ("source", "target")]
    if len(ends) < 2:
        ends = [name for name, title in names.items() if title or len(names) == 2]  # an index has no title
    if len(ends) < 2:
        raise BadInput("an edge list needs two columns")
    return table, ends[:2]


def _header_lines(ends: list[Column], edges: Array, ids: list[str]) -> int:
    """A header is two words that are not spelt like the ids. Any title comes before it."""
    spellings, count = {re.sub(r"\d", "", id) for id in ids[:1000]}, 0
    for line in range(min(HEAD, edges.shape[1])):
        if (edges[:, line] >= 0).all():
            break
        words = [re.sub(r"\d", "", end.levels[end.values[line]]) for end in ends if end.values[line] >= 0]
        if (edges[:, line] < 0).all() and sum(any(map(str.isalpha, w)) and w not in spellings for w in words) == 2:
            count = line + 1
        elif line == count == 1 and not words:  # dashes under the header
            count = 2
    return count
