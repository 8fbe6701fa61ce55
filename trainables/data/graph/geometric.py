"""A PyTorch Geometric `Data` object as a table of nodes and its edges. Neither library is imported here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, unknown
from trainables.data.graph.edge_objects import as_array
from trainables.data.spec import Part, named_arrays

MASKS = {"train_mask": "train", "val_mask": "val", "test_mask": "test"}
SPLIT_COLUMN = "masks"


@dataclass(frozen=True)
class GivenGraph:
    """A graph, or arrays beside a table, that were passed in Python."""

    nodes: pd.DataFrame | None  # None if the nodes come from a file or a named set
    edges: Any  # in any form that `edge_objects.read_edge_object` takes; None if there are none
    hidden: tuple[str, ...] = ()  # columns that are never features
    vectors: Mapping[str, Any] = field(default_factory=dict)  # arrays or files, by the name of their column


def is_geometric(data: object) -> bool:
    """Whether this is one of PyTorch Geometric's objects."""
    return any(base.__module__.startswith("torch_geometric.") for base in type(data).__mro__)


def graph_of(data: Any) -> GivenGraph:
    """The columns of `x` become the features x0, x1, …. Anything else with one value for each node keeps its name."""
    if hasattr(data, "node_types") or not hasattr(data, "to_dict"):
        raise BadInput(f"give one graph as a torch_geometric.data.Data, not a {type(data).__name__}")
    values = data.to_dict()
    if values.get("x") is None:
        raise BadInput("the Data object has no `x`, and every method needs features of the nodes")
    x = as_array(values.pop("x"))
    features = pd.DataFrame(x.reshape(len(x), -1)).add_prefix("x")
    edges = values.pop("edge_index", values.pop("adj_t", None))
    others = {name: _per_node(value, len(x)) for name, value in values.items() if not name.startswith("edge_")}
    columns = {name: column for name, column in others.items() if column is not None and name not in MASKS}
    return GivenGraph(pd.concat([features, pd.DataFrame(columns)], axis=1), edges, tuple(columns))


def with_graph_objects(data: Any, roles: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Move what a `data` block cannot hold, such as a tensor of edges, out of its keys and into a `GivenGraph`.

    Args:
        data: A data frame or a `Data` object; None if the nodes come from a file or a named set.
        roles: The keys of the `data` block, as the user gave them.
    """
    data, keys = _graph_with_roles(data, roles) if is_geometric(data) else (data, dict(roles))
    vectors = named_arrays(keys.get("vectors"))
    if not all(isinstance(own, str) for own in vectors.values()):
        data = data if isinstance(data, GivenGraph) else GivenGraph(data, None)
        data, keys = replace(data, vectors=vectors), keys | {"vectors": {}}
    edges = keys.get("edges")
    if isinstance(edges, os.PathLike):
        return data, keys | {"edges": str(edges)}
    if edges is None or isinstance(edges, str):
        return data, keys
    graph = replace(data, edges=edges) if isinstance(data, GivenGraph) else GivenGraph(data, edges)
    return graph, keys | {"edges": None}


def _graph_with_roles(data: Any, roles: Mapping[str, Any]) -> tuple[GivenGraph, dict[str, Any]]:
    """The graph to sweep, and the keys of its `data` block.

    Args:
        data: A `torch_geometric.data.Data`. Its label is `y`, and its masks are the split.
        roles: The keys that the user gave. `sensitive` is the name of one of the object's attributes, the number of
            a column of `x`, a tensor with a value for each node, or a list of these.
    """
    graph = graph_of(data)
    assert graph.nodes is not None
    nodes, roles = graph.nodes, {"label": "y", **roles}
    if roles["label"] not in nodes:
        raise BadInput(f"the Data object has no `{roles['label']}` with one value for each of its {len(nodes):,} nodes")
    if roles.get("sensitive") is None:
        raise BadInput("say what is sensitive: an attribute of the Data object, a column of x, or a tensor")
    given = roles["sensitive"]
    several = isinstance(given, list | tuple) and len(given) != len(nodes)
    roles["sensitive"] = [_attribute_column(one, nodes) for one in (given if several else [given])]
    if "split" not in roles and "fractions" not in roles and any(name in data for name in MASKS):
        nodes[SPLIT_COLUMN] = _split_of_masks(data, len(nodes), roles.get("split_seed", 0))
        roles["split"] = SPLIT_COLUMN
    copies = _copies_of_attributes(nodes, roles["sensitive"], graph.hidden)
    return GivenGraph(nodes, graph.edges, (*graph.hidden, *copies)), roles


def _per_node(value: Any, nodes: int) -> pd.Series | None:
    """The value as a column, if it has one entry for each node. Among several classes, −1 stands for unknown."""
    if not hasattr(value, "shape") and not (isinstance(value, list) and all(map(np.isscalar, value))):
        return None
    if tuple(np.shape(value)) not in ((nodes,), (nodes, 1)):
        return None
    column = pd.Series(as_array(value).ravel())
    numbered = column.dtype.kind in "if" and column.min() == -1 and (column % 1 == 0).all()
    return column.mask(column == -1) if numbered and column.nunique() > 2 else column


def _attribute_column(given: Any, nodes: pd.DataFrame) -> str:
    """The name of an attribute's column. Values that no column holds yet are added as `sensitive`."""
    if isinstance(given, str):
        return given
    if isinstance(given, int | np.integer):
        if f"x{given}" not in nodes:
            raise unknown("column of x", f"x{given}", nodes.columns)
        return f"x{given}"
    column = _per_node(given, len(nodes))
    if column is None:
        raise BadInput(f"a sensitive attribute needs one value for each of the {len(nodes):,} nodes")
    for name in reversed(nodes.columns):  # the object's own attributes first, so that `predict` finds it again
        if nodes[name].equals(column):
            return str(name)
    name = "sensitive"
    while name in nodes:
        name += "_"
    nodes[name] = column
    return name


def _copies_of_attributes(nodes: pd.DataFrame, attributes: list[str], hidden: tuple[str, ...]) -> list[str]:
    """Published graphs often keep the attribute in `x` too, perhaps rescaled. A blind method must not get it there."""
    features, copies = nodes.drop(columns=list(hidden)).select_dtypes("number"), []
    for name in (Part.parse(text).column for text in attributes):
        if name in nodes:
            values = nodes[name] if nodes[name].dtype.kind in "biuf" else nodes[name].astype("category").cat.codes
            with np.errstate(all="ignore"):  # a constant column has no correlation
                correlations = features.corrwith(values.astype(float)).abs()
            copies += list(correlations.index[correlations > 1 - 1e-6])
    return copies


def _split_of_masks(data: Any, nodes: int, split_seed: int) -> Array:
    """A mask is booleans or node numbers. Of a matrix of masks, `split_seed` chooses the column."""
    split = np.full(nodes, None)
    for name, role in MASKS.items():
        if name not in data:
            continue
        mask = as_array(data[name])
        if mask.ndim == 2:
            if split_seed >= mask.shape[1] > 1:
                raise BadInput(f"{name} holds {mask.shape[1]} splits, so split_seed must be below that")
            mask = mask[:, min(split_seed, mask.shape[1] - 1)]
        if len(mask) == nodes and np.isin(mask, (0, 1)).all():
            mask = np.flatnonzero(mask)
        elif mask.dtype.kind not in "iu" or not ((mask >= 0) & (mask < nodes)).all():
            raise BadInput(f"{name} must have a boolean for each of the {nodes:,} nodes, or hold node numbers")
        if (taken := pd.notna(split[mask])).any():
            node = mask[taken.argmax()]
            raise BadInput(f"node {node} is in both {split[node]}_mask and {name}")
        split[mask] = role
    return split
