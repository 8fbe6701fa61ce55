"""What a user passes to `FairClassifier`, as the tables that the sweep's reader takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.limits import within_limit
from trainables.data.reading.notation import Notation
from trainables.data.reading.table import Column, Table, column_key
from trainables.data.recipe import Feature
from trainables.data.roles import UnclearValues, sort_columns
from trainables.data.spec import DataSpec

MOST_SPARSE_COLUMNS = 1000  # the fullest, from which groups are inferred beside a wrapped estimator


def checked_features(x: Any) -> Any:
    """A frame of any library as it is; anything else as an array or a sparse matrix with two axes."""
    if hasattr(x, "columns"):
        return x
    x = check_array(x, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
    if x.dtype == object and any(isinstance(cell, Mapping | list) for cell in x.flat):
        raise TypeError("each cell of the argument must be a string, a date or a number")
    return x


def require_one_index(named: Mapping[str, Any]) -> None:
    """Raise `BadInput` unless all the pandas objects among these have the same index, in the same order."""
    indexes = {name: given.index for name, given in named.items() if isinstance(given, pd.Series | pd.DataFrame)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if len(index) == len(indexes[first]) and not index.equals(indexes[first]):
            raise BadInput(
                f"{first} and {name} have different indexes, so their rows may not belong together. "
                f"Align them with .loc, or if they are in the same order pass {name}.to_numpy()"
            )


def _table(given: Any, names: list[str] | None = None) -> Table:
    frame = pd.DataFrame(given.to_pandas() if hasattr(given, "to_pandas") else given)
    return Table.from_frame(frame.set_axis(names or _distinct(frame.columns), axis=1))


def _distinct(names: Iterable[object]) -> list[str]:
    """The reader ignores letter case, so of `G` and `g` the second becomes `g_`."""
    found: dict[str, None] = {}
    for name in map(column_key, names):
        while name in found:
            name += "_"
        found[name] = None
    return list(found)


def read_groups(given: Any) -> dict[str, Column]:
    """Each attribute's groups, from one column, or from a frame or a mapping of several."""
    if isinstance(given, Mapping):  # their indexes are equal or absent, and need no aligning
        given = {name: pd.Series(column).reset_index(drop=True) for name, column in given.items()}
    table = _table(given)
    return {name: table.text(name) for name in table.names}


@dataclass(frozen=True)
class FeatureReader:
    """The sweep's preprocessing of a table of features."""

    features: list[Feature]
    names: list[str]  # of all the columns, by position
    notations: dict[str, Notation]
    sparse_columns: Array | None

    @classmethod
    def fit(cls, x: Any, wrapped: bool) -> tuple["FeatureReader", Array]:
        """The reader, and its numbers for `x`. Beside a `wrapped` estimator they only serve to infer the groups."""
        fullest = None
        if wrapped and sparse.issparse(x):
            fullest = np.sort(np.argsort(-np.bincount(x.indices, minlength=x.shape[1]))[:MOST_SPARSE_COLUMNS])
        table = _table(_dense(x, fullest))
        try:
            columns = sort_columns(table, DataSpec(), {})[1]
        except UnclearValues as error:
            if not wrapped:
                advice = "Replace what means missing by NaN, or give a column of codes the dtype 'category'"
                raise BadInput(f"{error.findings}. {advice}") from None
            table.categories |= set(error.mixed)
            columns = sort_columns(table, DataSpec(), {})[1]
        features = [Feature.fit(name, column) for name, column in columns.items()]
        reader = cls(features, table.names, table.notations, fullest)
        return reader, reader._encoded(columns, table.rows)

    def __call__(self, x: Any) -> Array:
        """[rows, inputs] for features whose columns are in the order of training."""
        table = _table(_dense(x, self.sparse_columns), self.names).read_as(self.notations)
        return self._encoded({feature.name: feature.read(table) for feature in self.features}, table.rows)

    def _encoded(self, columns: Mapping[str, Column], rows: int) -> Array:
        blocks = [feature.encode(columns[feature.name]) for feature in self.features]
        return np.hstack(blocks or [np.zeros((rows, 1))], dtype=np.float32)


def _dense(x: Any, columns: Array | None) -> Any:
    if not sparse.issparse(x):
        return x
    x = x if columns is None else x[:, columns]
    within_limit("cells", x.shape[0] * x.shape[1], "Pass an estimator that takes sparse input")
    return x.toarray()
