"""Edges in any form: a file, a tensor, an array, a list of pairs, a data frame or a sparse matrix."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.graph.edges import edges_in_table, read_edges, tidy
from trainables.data.reading.table import Table

EdgesGiven: TypeAlias = Any  # a file, `knn`, `none`, None, or anything that `read_edge_object` takes


def as_array(values: Any) -> Array:
    """A tensor on any device, dense or sparse, or anything that NumPy takes."""
    if hasattr(values, "to_dense") and hasattr(values, "detach"):
        values = values.detach().to_dense().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return np.asarray(values)


def read_edge_file(path: Path, nodes: Table, id_column: str | None) -> Array:
    """The edges of an edge list, or of an adjacency matrix that SciPy's `save_npz` wrote."""
    if path.suffix.lower() != ".npz":
        return read_edges(path, nodes, id_column)
    from scipy.sparse import load_npz  # slow to import

    try:
        matrix = load_npz(path)
    except Exception as error:
        raise BadInput(f"cannot be read as a sparse matrix of SciPy's: {str(error)[:200]}") from None
    return read_edge_object(matrix, nodes, id_column)


def read_edge_object(edges: Any, nodes: Table, id_column: str | None) -> Array:
    """[2, edges], as `tidy` gives them. Directions and weights are not kept.

    Args:
        edges: A frame names the nodes as an edge file does, by id if there is an id column. Anything else counts
            them from 0: an `edge_index` of [2, edges], pairs of [edges, 2], or an adjacency matrix.
        nodes: The table of nodes.
        id_column: Its column of ids, if it has one.
    """
    if isinstance(edges, pd.DataFrame) and len(edges):
        return edges_in_table(Table.from_frame(edges), nodes, id_column)
    ends = _ends(edges, nodes.rows)
    if ends.dtype.kind not in "iuf" or (ends.dtype.kind == "f" and (ends % 1 != 0).any()):
        raise BadInput("the ends of edges must be whole numbers. To name nodes by id, pass a data frame of two columns")
    if (unknown := ((ends < 0) | (ends >= nodes.rows)).any(0)).any():
        raise BadInput(
            f"edge {unknown.argmax() + 1} names an unknown node: each end must be a number from 0 to "
            f"{nodes.rows - 1}. To name nodes by id, pass a data frame of two columns"
        )
    return tidy(ends.astype(np.int64, copy=False), nodes.rows)


def _ends(edges: Any, nodes: int) -> Array:
    if hasattr(edges, "tocoo"):  # SciPy's
        _require_square(edges.shape, nodes)
        return np.stack(edges.tocoo().nonzero())
    if str(getattr(edges, "layout", "")).startswith("torch.sparse"):
        _require_square(edges.shape, nodes)
        matrix = edges.to_sparse_coo().coalesce()
        return as_array(matrix.indices()[:, matrix.values() != 0])
    try:
        array = as_array(edges)
    except ValueError:
        raise BadInput("every edge must have two ends") from None
    if not array.size:
        return np.zeros((2, 0), np.int64)
    if array.ndim == 2 and 2 in array.shape:
        pairs = array.shape[0] != 2 or (array.shape[1] == 2 and isinstance(edges, list | tuple))
        return array.T if pairs else array
    if array.shape == (nodes, nodes):
        return np.stack(array.nonzero())
    given = f"an array of {list(array.shape)}" if array.ndim else f"a {type(edges).__name__}"
    raise BadInput(f"edges are a [2, edges] tensor, a data frame or a {nodes:,} × {nodes:,} matrix, and not {given}")


def _require_square(shape: tuple[int, ...], nodes: int) -> None:
    if tuple(shape) != (nodes, nodes):
        raise BadInput(f"the adjacency matrix is {list(shape)}, and there are {nodes:,} nodes")
