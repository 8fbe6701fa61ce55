"""A model's inputs, read from new records and compared with what the model was trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from platform.models.records import Records
from trainables.base.arrays import Array
from trainables.base.errors import BadInput, unknown
from trainables.data.checks.profile import MOST_OUTSIDE, ColumnCells, ColumnFinding
from trainables.data.cohort import per_record
from trainables.data.dataset import World
from trainables.data.given_scores import GivenScores
from trainables.data.reading.table import Column, column_key
from trainables.data.recipe import Feature, Recipe, input_cells
from trainables.data.series import Events
from trainables.data.source import Hourly
from trainables.shape import ScoreScale


@dataclass(frozen=True)
class ColumnNote:
    """Something about one column of the new records that the user should know."""

    column: str
    finding: ColumnFinding

    def __str__(self) -> str:
        return f"column '{self.column}' {self.finding.text}"


class ModelInputs:
    """The columns that a model reads. Building this raises `BadInput` if one has changed and is not accepted."""

    def __init__(
        self, records: Records, recipe: Recipe, with_groups: bool, accept: Iterable[str] = (), with_scores: bool = False
    ) -> None:
        self._records, self._recipe = records, recipe
        self._accepted = _accepted_columns(recipe, accept)
        self.notes: list[ColumnNote] = []
        for name in (own.name for own in recipe.features if own.vector and own.name not in records.source.table):
            raise BadInput(f"{records.name} lacks the vectors '{name}'. Give that column, or --vectors '{name}=FILE'")
        records.require([feature.name for feature in recipe.features])
        self.features = {feature.name: self._read(feature) for feature in recipe.features}
        self.series: Hourly | Events | None = records.source.hourly
        if records.people and recipe.time:
            self.features = {name: records.people.static(name, column) for name, column in self.features.items()}
            channels = {channel.name: self._read(channel) for channel in recipe.channels}
            self.series = Events.read(records.source.table, records.people, recipe.time, channels)
        elif isinstance(self.series, Hourly):
            self.series = _with_channels(self.series, [channel.name for channel in recipe.channels])
        self.groups = np.full((len(records.rows), len(recipe.attributes)), -1)
        if with_groups:
            self.groups = records.groups(recipe.attributes)
            self._compare_groups()
        self._scores = self._read_scores(recipe.given) if recipe.given and with_scores else None
        self._compare_columns()
        self._compare_time()
        self._refuse_changes()

    def cells(self) -> Iterator[tuple[str, ColumnCells]]:
        """Each input column, by name."""
        return input_cells(self.features, self.series)

    def world(self, scale: ScoreScale | None = None) -> World:
        """The arrays that the model scores. `scale` is that of its `--scores` column."""
        series: Array | None = self._recipe.series(self.series)
        world = World(self._recipe.inputs(self.features, series), self.groups, series)
        if self._recipe.given and self._scores is not None:
            return self._recipe.given.added_to(world, self._scores, scale, self.features)
        return world

    def _read_scores(self, given: GivenScores) -> Array:
        records = self._records
        records.require([given.column])
        scores = per_record(records.people, given.column, given.read(records.source.table))
        if (blank := np.isnan(scores)).any():
            raise BadInput(f"column '{given.column}' has no score in row {records.positions[blank.argmax()] + 1}")
        self._add(given.column, given.compare(scores))
        return scores

    def _read(self, feature: Feature) -> Column:
        """A variable of a series that is absent is blank, and so is a word among numbers."""
        table = self._records.source.table
        if feature.name not in table:
            self.notes.append(
                ColumnNote(feature.name, ColumnFinding("is absent, so it counts as never measured", False))
            )
            return _blank(feature, table.rows)
        if feature.scale is None:
            return feature.read(table)
        try:
            return table.numbers(feature.name)
        except BadInput:
            column = table.numbers(feature.name, lenient=True)  # raises again if the cause is no stray word
        words = column.missing & ~table.text(feature.name).missing
        example = str(table.spelled(feature.name).iloc[words.argmax()])[:40]
        text = f"has text such as {example!r} (row {table.positions[words.argmax()] + 1}), and held numbers in training"
        changed = words.sum() >= MOST_OUTSIDE * (words | ~column.missing).sum()
        self._add(feature.name, [ColumnFinding(f"{text}. Such cells ({words.sum():,}) count as blank", bool(changed))])
        return column

    def _compare_columns(self) -> None:
        profiles = self._recipe.profiles
        unreadable = {note.column for note in self.notes if note.finding.changed}
        features = {feature.name: feature for feature in self._recipe.features + self._recipe.channels}
        for name, cells in self.cells():
            if name in profiles and name not in unreadable:
                findings = profiles[name].compare(features[name].profiled(cells))
                how = "(as each vector's distance from the mean of training) " if features[name].vector else ""
                self._add(name, [ColumnFinding(how + finding.text, finding.changed) for finding in findings])

    def _compare_groups(self) -> None:
        for attribute, groups in zip(self._recipe.attributes, self.groups.T, strict=True):
            profile = self._recipe.group_profiles[attribute.name]
            self._add(attribute.name, profile.compare(ColumnCells.one_each(Column("text", groups, attribute.groups))))

    def _compare_time(self) -> None:
        recipe = self._recipe
        if not isinstance(self.series, Events) or recipe.span_profile is None or recipe.time is None:
            return
        kind = self._records.source.table.numbers(recipe.time).kind
        if recipe.time_kind not in (None, kind):
            self._add(recipe.time, [ColumnFinding(f"holds {kind}s, and held {recipe.time_kind}s in training", True)])
            return
        for finding in recipe.span_profile.compare(recipe.spans(self.series)):
            self._add(recipe.time, [ColumnFinding(f"(as the length of each series) {finding.text}", finding.changed)])

    def _add(self, column: str, findings: list[ColumnFinding]) -> None:
        self.notes += [ColumnNote(column, finding) for finding in findings]

    def _refuse_changes(self) -> None:
        changes = [note for note in self.notes if note.finding.changed and note.column not in self._accepted]
        if changes:
            lines = "".join(f"\n  {note}" for note in changes)
            options = " ".join(f"--accept '{name}'" for name in dict.fromkeys(note.column for note in changes))
            raise BadInput(
                f"{self._records.name} is not like the data that this model was trained on:{lines}\n"
                f"Give the values the units and codes of training. To score them as they are, pass {options}"
            )


def _accepted_columns(recipe: Recipe, accept: Iterable[str]) -> set[str]:
    known = [feature.name for feature in recipe.features + recipe.channels]
    known += [attribute.name for attribute in recipe.attributes]
    if recipe.time:
        known.append(recipe.time)
    if recipe.given:
        known.append(recipe.given.column)
    accepted = {column_key(name) for name in ([accept] if isinstance(accept, str) else accept)}
    for name in sorted(accepted - set(known)):
        raise unknown("column to --accept", name, known)
    return accepted


def _with_channels(hourly: Hourly, names: list[str]) -> Hourly:
    """A small cohort in a named set's layout may never have measured some variable."""
    if not (absent := [name for name in names if name not in hourly.channels]):
        return hourly
    values = np.pad(hourly.values, [(0, 0), (0, 0), (0, len(absent))], constant_values=np.nan)
    return Hourly(values, [*hourly.channels, *absent])


def _blank(feature: Feature, rows: int) -> Column:
    return Column("number", np.full(rows, np.nan)) if feature.scale else Column("text", np.full(rows, -1))
