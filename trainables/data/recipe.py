"""Preprocessing: fitted on training rows, saved as JSON, and applied alike in a sweep and to a new file."""

from collections.abc import Iterator, Mapping

import numpy as np
from pydantic import BaseModel, Field

from trainables.base.arrays import Array, one_hot
from trainables.data.attributes import Attribute
from trainables.data.checks.learned import LearnedRecords, column_hashes
from trainables.data.checks.profile import CategoryProfile, ColumnCells, GroupProfile, NumberProfile, Profile
from trainables.data.cohort import Cohort
from trainables.data.given_scores import GivenScores
from trainables.data.labels import Label
from trainables.data.reading.notation import Notation
from trainables.data.reading.table import Column, Table, column_key
from trainables.data.roles import CHECKED_FOR_CODES
from trainables.data.series import Events, Grid, summarise
from trainables.data.source import Hourly
from trainables.data.spec import CURRENT_SEARCH, NeighbourSearch
from trainables.shape import TEST, TRAIN, VAL

MOST_LEVELS = 64  # the commonest categories of a column; the rest share one input
MOST_SERIES_LEVELS = 8
FEWEST_PER_LEVEL = 5  # so that no single person's text is kept in a model
SCALING_ROWS = 10_000  # the most from which vectors are scaled
FARTHEST = 10.0  # in deviations, that an entry of a vector can lie from its mean


class Scale(BaseModel):
    """`3·asinh((x − median) / 3s)`: nearly linear in the bulk, and gentle with impossible values."""

    center: float
    spread: float

    @classmethod
    def fit(cls, values: Array) -> "Scale":
        """From the training values, of which the highest and lowest hundredth do not set the spread."""
        values = values[~np.isnan(values)].astype(np.float64)
        if not len(values):
            return cls(center=0, spread=1)
        low, center, high = np.quantile(values, [0.01, 0.5, 0.99])
        return cls(center=center, spread=np.clip(values, low, high).std() or values.std() or 1.0)

    def __call__(self, values: Array) -> Array:
        return (3 * np.arcsinh((values - self.center) / (3 * self.spread))).astype(np.float32)


class VectorScale(BaseModel):
    """Gives each dimension of some vectors a mean of 0 and a deviation of 1."""

    center: list[float]
    spread: list[float]

    @classmethod
    def fit(cls, vectors: Array, present: Array) -> "VectorScale":
        """From the training vectors, of which the mask `present` marks those that are not missing."""
        rows = np.flatnonzero(present)
        sample = vectors[rows[:: 1 + len(rows) // SCALING_ROWS]] if len(rows) else np.zeros_like(vectors[:1])
        spread = np.where(np.ptp(sample, axis=0) > 0, sample.std(0, np.float64), 1)
        return cls(center=sample.mean(0, np.float64).tolist(), spread=spread.tolist())

    def __call__(self, vectors: Array | None) -> Array:
        assert vectors is not None
        scaled = vectors - np.array(self.center, np.float32)
        scaled /= np.array(self.spread, np.float32)
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)


class Feature(BaseModel):
    """A number (`scale`), a vector (`vector`) or a category (`levels`, other), and a flag if it was ever missing."""

    name: str
    scale: Scale | None = None
    flagged: bool = False
    levels: list[str] = []
    pooled: bool = False  # has an input for all other categories
    vector: VectorScale | None = Field(None, exclude_if=lambda scale: scale is None)

    @classmethod
    def fit(cls, name: str, column: Column, most: int = MOST_LEVELS) -> "Feature":
        """From the training cells. At `most` this many categories get an input of their own."""
        flagged = bool(column.missing.any())
        if column.vectors is not None:
            return cls(name=name, vector=VectorScale.fit(column.vectors, ~column.missing), flagged=flagged)
        if column.kind != "text":
            return cls(name=name, scale=Scale.fit(column.values), flagged=flagged)
        counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
        common = [code for code in np.argsort(-counts, kind="stable")[:most] if counts[code] >= FEWEST_PER_LEVEL]
        levels = [column.levels[code] for code in sorted(common)]
        return cls(name=name, flagged=flagged, levels=levels, pooled=counts.sum() > counts[common].sum())

    def read(self, table: Table) -> Column:
        """This feature's column of a table, parsed as it was in training."""
        if self.vector:
            return table.vectors(self.name, len(self.vector.center))
        return table.numbers(self.name) if self.scale else table.text(self.name)

    def values(self, column: Column) -> Array:
        """[rows, inputs], NaN where the cell is missing."""
        if self.scale:
            return self.scale(column.values)[:, None]
        inputs = one_hot(column.codes(self.levels, len(self.levels)), len(self.levels) + self.pooled)
        inputs[column.missing] = np.nan
        return inputs

    def encode(self, column: Column) -> Array:
        """[rows, inputs] with 0 where the cell is missing, and then the flag that says so."""
        if self.vector:
            inputs = self.vector(column.vectors)
            inputs[column.missing] = 0
        elif self.scale is None and len(column.values) > len(column.levels) + 1:  # each category is worked out once
            distinct = Column("text", np.r_[np.arange(len(column.levels)), -1], column.levels)
            return self.encode(distinct).take(column.values, 0)
        else:
            inputs = np.nan_to_num(self.values(column), copy=False)
        return np.hstack([inputs, column.missing[:, None]], dtype=np.float32) if self.flagged else inputs

    def profiled(self, cells: ColumnCells) -> ColumnCells:
        """What a profile describes of these cells: of vectors, how far each lies from the mean, in deviations."""
        if self.vector is None:
            return cells
        scaled = self.vector(cells.column.vectors)
        return ColumnCells.one_each(Column("number", np.sqrt(np.einsum("ij,ij->i", scaled, scaled) / scaled.shape[1])))

    @property
    def ordered(self) -> list[bool]:
        """For each input, whether its values have ranks that a counterfactual can shift."""
        if self.vector:
            return [True] * len(self.vector.center) + [False] * self.flagged
        return ([True] if self.scale else [False] * (len(self.levels) + self.pooled)) + [False] * self.flagged


def input_cells(features: Mapping[str, Column], series: Hourly | Events | None) -> Iterator[tuple[str, ColumnCells]]:
    """Each input column by name: the static ones, then the variables of any series."""
    for name, column in features.items():
        yield name, ColumnCells.one_each(column)
    if isinstance(series, Hourly):
        for place, name in enumerate(series.channels):
            values = series.values[..., place].ravel()
            seen = np.flatnonzero(~np.isnan(values))
            yield name, ColumnCells(Column("number", values[seen]), seen // series.values.shape[1], len(series.values))
    elif series is not None:
        for name, column in series.channels.items():
            yield name, ColumnCells(column, series.person, int(series.person.max()) + 1)


class Recipe(BaseModel):
    """Everything that turns a table's columns into a model's inputs, and what those columns were like in training."""

    label: Label
    attributes: list[Attribute]
    features: list[Feature]
    channels: list[Feature] = []
    grid: Grid | None = None
    summaries: dict[int, Scale] = {}  # by position; those that never vary are left out
    id: str | None = None
    time: str | None = None
    knn: bool = False
    neighbour_search: NeighbourSearch = CURRENT_SEARCH
    notations: dict[str, Notation] = {}  # how each column was written
    profiles: dict[str, Profile] = {}  # of the features and the channels
    group_profiles: dict[str, GroupProfile] = {}
    time_kind: str | None = None  # "number" or "date"
    span_profile: NumberProfile | None = None  # of how long each series lasts
    learned: LearnedRecords | None = None
    given: GivenScores | None = None  # the `--scores` column
    weight: str | None = None  # the `--weight` column, which only `evaluate` reads
    missing: list[str] = []  # as `--missing` declared
    signed: list[str] = []  # the label and attributes whose negative values `--keep` declared to be real

    @classmethod
    def fit(cls, cohort: Cohort) -> "Recipe":
        """From the cohort's training rows."""
        train = cohort.split == TRAIN
        recipe = cls(
            label=cohort.label,
            attributes=cohort.attributes,
            features=[Feature.fit(name, column.take(train)) for name, column in cohort.features.items()],
            id=cohort.spec.id,
            time=cohort.spec.time,
            knn=cohort.knn,
            given=cohort.given.column if cohort.given else None,
            neighbour_search=cohort.spec.stored_search,
            weight=cohort.spec.weight,
            missing=cohort.spec.missing,
            signed=[name for name in map(column_key, cohort.spec.keep) if cohort.roles.get(name) in CHECKED_FOR_CODES],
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
        recipe._describe_training(cohort, train)
        return recipe

    def _describe_training(self, cohort: Cohort, train: Array) -> None:
        series = cohort.source.hourly or cohort.events
        features = {feature.name: feature for feature in self.features + self.channels}
        hashes = np.zeros(len(train), np.uint64)
        for name, cells in input_cells(cohort.features, series):
            hashes += column_hashes(name, cells)
            feature = features[name]
            seen = feature.profiled(cells).of(train)
            is_text = seen.column.kind == "text"
            self.profiles[name] = CategoryProfile.fit(seen, feature.levels) if is_text else NumberProfile.fit(seen)
        for attribute, groups in zip(self.attributes, cohort.groups[train].T, strict=True):
            self.group_profiles[attribute.name] = GroupProfile(unknown=round(float((groups < 0).mean()), 2))
        if series is not None:
            self.time_kind = cohort.source.table.numbers(self.time).kind if cohort.events and self.time else "number"
            self.span_profile = NumberProfile.fit(self.spans(series).of(train))
            if limits := self.span_profile.limits:
                self.span_profile.limits = (0, limits[1])  # a stay may be scored before it has ended
        self.notations = dict(sorted(cohort.source.table.notations.items()))
        self.learned = LearnedRecords.fit(hashes, np.isin(cohort.split, (TRAIN, VAL)), cohort.split == TEST)

    def spans(self, series: Hourly | Events) -> ColumnCells:
        """The time of each record's last row, on the clock of the grid."""
        if isinstance(series, Hourly):
            measured = np.isfinite(series.values).sum(2) > 0
            last = measured.shape[1] - measured[:, ::-1].argmax(1).astype(np.float64)
        else:
            last = np.full(series.person.max() + 1, np.nan)
            np.fmax.at(last, series.person, self._clock(series))
        return ColumnCells.one_each(Column("number", last))

    def _clock(self, events: Events) -> Array:
        return events.elapsed() if self.grid and self.grid.relative else events.time

    def series(self, data: Hourly | Events | None) -> Array | None:
        """[records, steps, channels], scaled, NaN where nothing was measured."""
        if data is None or self.grid is None:
            return None
        if isinstance(data, Hourly):
            scales = {feature.name: feature.scale for feature in self.channels if feature.scale}
            return np.stack([s(data.values[..., data.channels.index(n)]) for n, s in scales.items()], 2)
        time, people = self._clock(data), data.person.max() + 1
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
        """`Feature.ordered`, for all the static inputs."""
        return np.array([flag for feature in self.features for flag in feature.ordered], bool)
