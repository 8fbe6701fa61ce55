"""New records, read as a model's preprocessing expects them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.data.attributes import Attribute
from trainables.data.catalog import data_spec, locate
from trainables.data.cohort import linked, per_record
from trainables.data.dataset import World
from trainables.data.recipe import Recipe
from trainables.data.series import Events, People
from trainables.data.source import Source, open_source, origin


@dataclass(frozen=True)
class Records:
    """The rows of a table, or the people of a long one."""

    name: str
    source: Source
    people: People | None

    @classmethod
    def open(cls, data: str | Path | pd.DataFrame, recipe: Recipe | None = None) -> "Records":
        named = isinstance(data, str | os.PathLike)
        spec = data_spec(locate(str(data)) if named else {})
        source = open_source(spec, None if named else data)
        records = cls(origin(spec), source, None)
        if recipe and recipe.grid and recipe.id and recipe.time and not source.hourly:
            records.require([recipe.id, recipe.time, *(channel.name for channel in recipe.channels)])
            return cls(records.name, source, People(source.table, recipe.id))
        return records

    @property
    def rows(self) -> Array:
        return self.people.rows if self.people else np.arange(self.source.table.rows)

    def require(self, columns: list[str]) -> None:
        if missing := [name for name in columns if name not in self.source.table]:
            raise BadInput(f"{self.name} lacks these columns, which are needed: {listing(missing)}")

    def groups(self, attributes: list[Attribute]) -> Array:
        self.require([part.column for attribute in attributes for part in attribute.parts])
        return np.stack([per_record(self.people, a.name, a.read(self.source.table)) for a in attributes], 1)

    def world(self, recipe: Recipe, with_groups: bool) -> World:
        table, people = self.source.table, self.people
        self.require([feature.name for feature in recipe.features])
        columns = {feature.name: feature.read(table) for feature in recipe.features}
        events = None
        if people and recipe.time:
            columns = {name: people.static(name, column) for name, column in columns.items()}
            events = Events.read(table, people, recipe.time, {c.name: c.read(table) for c in recipe.channels})
        series = recipe.series(self.source.hourly or events)
        unknown = np.full((len(self.rows), len(recipe.attributes)), -1)
        return World(recipe.inputs(columns, series), self.groups(recipe.attributes) if with_groups else unknown, series)

    def edges(self, recipe: Recipe, edges: str | Path | None, id_column: str | None) -> Array | None:
        """None stands for nearest neighbours."""
        if edges is None and self.source.edges is None and not recipe.knn:
            raise BadInput("this is a graph model: give the new nodes' edges with --edges FILE")
        return linked(self.source, None if edges is None else str(edges), id_column or recipe.id)
