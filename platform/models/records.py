"""New records, read as a model's preprocessing expects them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.data.attributes import Attribute
from trainables.data.catalog import data_spec, locate
from trainables.data.cohort import linked, per_record
from trainables.data.graph.edge_objects import EdgesGiven
from trainables.data.labels import Label
from trainables.data.recipe import Recipe
from trainables.data.series import People, read_ids
from trainables.data.source import Source, open_source, origin, with_vectors
from trainables.data.sources.layouts import holds_several_files, open_layout
from trainables.data.spec import named_arrays


@dataclass(frozen=True)
class Records:
    """The rows of a table, or the people of a long one."""

    name: str
    source: Source
    table_positions: Array  # of the table's rows, as pandas counts them
    id_column: str | None = None
    people: People | None = None

    @classmethod
    def open(
        cls, data: str | Path | pd.DataFrame, id_column: str | None = None, options: Mapping[str, Any] | None = None
    ) -> "Records":
        """The rows of a file, a named data set, a folder or archive in such a set's layout, a frame or a `Data` object.

        `options` are those with which the model's sweep read a named set, with its `name`.
        """
        named, options = isinstance(data, str | os.PathLike), dict(options or {})
        block: Mapping[str, Any] = locate(str(data)) if named else {}
        spec = data_spec(options if "name" in block and block["name"] == options.get("name") else block)
        if spec.path and holds_several_files(path := Path(spec.path).expanduser()):
            source = open_layout(path, options | {"name": None})
        else:
            source = open_source(spec, None if named else data)
        return cls(origin(spec), source, source.table.positions, source.table.key(id_column) if id_column else spec.id)

    def with_vectors(self, vectors: Any) -> "Records":
        """With a column for each array that `--vectors` gives."""
        return replace(self, source=with_vectors(self.source, named_arrays(vectors)))

    def with_missing(self, declared: Sequence[str]) -> "Records":
        """Without the values that `--missing` declares."""
        table = self.source.table.with_missing(declared, [self.id_column])
        return replace(self, source=replace(self.source, table=table))

    def for_recipe(self, recipe: Recipe) -> "Records":
        """As a model with this preprocessing reads them. For a model of series, a table is in long form."""
        table = self.source.table.read_as(recipe.notations)
        table = table.with_missing(recipe.missing, (self.id_column, recipe.id, recipe.time), strict=False)
        own_id = recipe.id if recipe.id and recipe.id in table else None
        records = replace(self, source=replace(self.source, table=table), id_column=self.id_column or own_id)
        if not (recipe.grid and recipe.id and recipe.time) or self.source.hourly:
            return records
        person = own_id or self.id_column or recipe.id
        self.require([person, recipe.time])
        return replace(records, people=People(table, person))

    @property
    def rows(self) -> Array:
        """Each record's row in the table: for a series, the person's first."""
        return self.people.rows if self.people else np.arange(self.source.table.rows)

    @property
    def positions(self) -> Array:
        """The same rows, as pandas counts them."""
        return self.table_positions[self.rows]

    def ids(self, column: str) -> pd.Series:
        """Each record's id, exactly as it was spelled."""
        return self.source.table.spelled(column).iloc[self.rows].reset_index(drop=True)

    def persons(self) -> Array:
        """A number for each record, which is the same for one person's records."""
        return read_ids(self.source.table, self.id_column)[self.rows] if self.id_column else self.rows

    def require(self, columns: list[str]) -> None:
        """Raise `BadInput` unless the table has these columns."""
        if missing := [name for name in columns if name not in self.source.table]:
            raise BadInput(f"{self.name} lacks these columns, which are needed: {listing(missing)}")

    def labels(self, label: Label) -> Array:
        """Class numbers or values, as floats; NaN where the label is missing."""
        self.require([label.column])
        return per_record(self.people, label.column, label.read(self.source.table))

    def groups(self, attributes: list[Attribute]) -> Array:
        """[records, attributes]: group numbers, or −1 where a group is missing or unknown."""
        self.require([part.column for attribute in attributes for part in attribute.parts])
        return np.stack([per_record(self.people, a.name, a.read(self.source.table)) for a in attributes], 1)

    def edges(self, recipe: Recipe, edges: EdgesGiven) -> Array | None:
        """The edges among the records, as row numbers. None stands for nearest neighbours."""
        if edges is None and self.source.edges is None and not recipe.knn:
            raise BadInput("this is a graph model: give the new nodes' edges with --edges FILE, or --edges none")
        return linked(self.source, edges, self.id_column or recipe.id)
