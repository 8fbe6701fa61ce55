"""Preprocessing: fitted on training rows, saved as JSON, and applied alike in a sweep and to a new file."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array, one_hot
from trainables.data.attributes import Attribute
from trainables.data.cohort import Cohort
from trainables.data.labels import Label
from trainables.data.reading.table import Column, Table
from trainables.data.series import Events, Grid, summarise
from trainables.data.source import Hourly
from trainables.shape import TRAIN

MOST_LEVELS = 64  # the commonest categories of a column; the rest share one input
MOST_SERIES_LEVELS = 8
FEWEST_PER_LEVEL = 5  # so that no single person's text is kept in a model


class Scale(BaseModel):
    """`3·asinh((x − median) / 3s)`: nearly linear in the bulk, and gentle with impossible values."""

    center: float
    spread: float

    @classmethod
    def fit(cls, values: Array) -> "Scale":
        values = values[~np.isnan(values)].astype(np.float64)
        if not len(values):
            return cls(center=0, spread=1)
        low, center, high = np.quantile(values, [0.01, 0.5, 0.99])
        return cls(center=center, spread=np.clip(values, low, high).std() or values.std() or 1.0)

    def __call__(self, values: Array) -> Array:
        return (3 * np.arcsinh((values - self.center) / (3 * self.spread))).astype(np.float32)


class Feature(BaseModel):
    """A number (`scale`, and a flag if it was ever missing) or a category (`levels`, other, missing)."""

    name: str
    scale: Scale | None = None
    flagged: bool = False
    levels: list[str] = []
    pooled: bool = False  # has an input for all other categories

    @classmethod
    def fit(cls, name: str, column: Column, most: int = MOST_LEVELS) -> "Feature":
        flagged = bool(column.missing.any())
        if column.kind != "text":
            return cls(name=name, scale=Scale.fit(column.values), flagged=flagged)
        counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
        common = [code for code in np.argsort(-counts, kind="stable")[:most] if counts[code] >= FEWEST_PER_LEVEL]
        levels = [column.levels[code] for code in sorted(common)]
        return cls(name=name, flagged=flagged, levels=levels, pooled=counts.sum() > counts[common].sum())

    def read(self, table: Table) -> Column:
        return table.numbers(self.name) if self.scale else table.text(self.name)

    def values(self, column: Column) -> Array:
        """[rows, inputs], NaN where the cell is missing."""
        if self.scale:
            return self.scale(column.values)[:, None]
        inputs = one_hot(column.codes(self.levels, len(self.levels)), len(self.levels) + self.pooled)
        inputs[column.missing] = np.nan
        return inputs

    def encode(self, column: Column) -> Array:
        inputs = np.nan_to_num(self.values(column), copy=False)
        return np.hstack([inputs, column.missing[:, None]], dtype=np.float32) if self.flagged else inputs

    @property
    def ordered(self) -> list[bool]:
        """For each input, whether its values have ranks that a counterfactual can shift."""
        return ([True] if self.scale else [False] * (len(self.levels) + self.pooled)) + [False] * self.flagged


class Recipe(BaseModel):
    label: Label
    attributes: list[Attribute]
    features: list[Feature]
    channels: list[Feature] = []
    grid: Grid | None = None
    summaries: dict[int, Scale] = {}  # by position; those that never vary are left out
    id: str | None = None
    time: str | None = None
    knn: bool = False

    @classmethod
    def fit(cls, cohort: Cohort) -> "Recipe":
        train = cohort.split == TRAIN
        recipe = cls(
            label=cohort.label,
            attributes=cohort.attributes,
            features=[Feature.fit(name, column.take(train)) for name, column in cohort.features.items()],
            id=cohort.spec.id,
            time=cohort.spec.time,
            knn=cohort.knn,
        )
        if hourly := cohort.source.hourly:
            recipe.id, recipe.time = "id", "time"  # for new records, which come in long form
            recipe.grid = Grid(steps=hourly.values.shape[1], width=1, relative=False)
            recipe.channels = [
                Feature(name=name, scale=Scale.fit(hourly.values[train, :, place]))
                for place, name in enumerate(hourly.channels)
            ]
        elif events := cohort.events:
            rows = train[events.person]
            recipe.grid = Grid.fit(events.elapsed()[rows])
            recipe.channels = [
                Feature.fit(name, column.take(rows), MOST_SERIES_LEVELS) for name, column in events.channels.items()
            ]
        if (series := recipe.series(hourly or cohort.events)) is not None:
            columns = summarise(series[train]).T
            varies = np.fmax.reduce(columns, 1) > np.fmin.reduce(columns, 1)
            recipe.summaries = {int(place): Scale.fit(columns[place]) for place in np.flatnonzero(varies)}
        return recipe

    def series(self, data: Hourly | Events | None) -> Array | None:
        """[records, steps, channels], scaled, NaN where nothing was measured."""
        if data is None or self.grid is None:
            return None
        if isinstance(data, Hourly):
            scales = {feature.name: feature.scale for feature in self.channels if feature.scale}
            return np.stack([s(data.values[..., data.channels.index(n)]) for n, s in scales.items()], 2)
        time, people = data.elapsed() if self.grid.relative else data.time, data.person.max() + 1
        grids = []
        for feature in self.channels:
            column = data.channels[feature.name]
            raw = column.values[:, None] if feature.scale else feature.values(column)
            binned = [self.grid.bin(data.person, time, values, people) for values in raw.T]
            grids += [feature.scale(binned[0])] if feature.scale else binned
        return np.stack(grids, 2)

    def inputs(self, features: dict[str, Column], series: Array | None) -> Array:
        """[records, features]: the static columns, then the summaries of the series."""
        blocks = [feature.encode(features[feature.name]) for feature in self.features]
        if series is not None:
            columns = summarise(series)
            blocks += [np.nan_to_num(scale(columns[:, [place]])) for place, scale in self.summaries.items()]
        return np.hstack(blocks, dtype=np.float32)

    @property
    def ordered(self) -> Array:
        return np.array([flag for feature in self.features for flag in feature.ordered], bool)
