"""Series in long form, their hourly grid, and their summaries."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array, in_blocks, ratio
from trainables.base.errors import BadInput
from trainables.data.reading.table import Column, Table

MOST_STEPS = 48
SUMMARIES = ("first", "last", "min", "max", "mean", "sd", "count")


def read_ids(table: Table, name: str) -> Array:
    """A number for each row, the same for rows with the same id."""
    column = table.ids(name)
    if column.missing.any():
        raise BadInput(f"{table.place(name, column.missing)}: the id is missing")
    return column.values


class People:
    """The people of a long table, in the order in which they first appear."""

    def __init__(self, table: Table, id_column: str) -> None:
        _, first, index = np.unique(read_ids(table, id_column), return_index=True, return_inverse=True)
        self.rows = np.sort(first)  # each person's first row
        self.of_row = np.searchsorted(self.rows, first)[index]

    def _collapse(self, column: Column) -> tuple[Column, Array]:
        present = np.flatnonzero(~column.missing)[::-1]
        rows = self.rows.copy()
        rows[self.of_row[present]] = present
        return column.take(rows), ~column.missing & (column.values != column.values[rows][self.of_row])

    def varies(self, column: Column) -> bool:
        """Whether any person has two different values in the column."""
        return bool(self._collapse(column)[1].any())

    def static(self, name: str, column: Column) -> Column:
        """Each person's one value. It may stand on all of their rows or only on some."""
        values, differs = self._collapse(column)
        if differs.any():
            raise BadInput(f"column '{name}', row {differs.argmax() + 1}: one person has two different values")
        return values


@dataclass(frozen=True)
class Events:
    """The rows of a long table: whose each is, its time, and what was measured then."""

    person: Array
    time: Array
    channels: dict[str, Column]

    @classmethod
    def read(cls, table: Table, people: People, time_column: str, channels: dict[str, Column]) -> "Events":
        """The events of a table. A row with a measurement must have a time."""
        time = table.numbers(time_column)
        measured = np.any([~column.missing for column in channels.values()], axis=0)
        if (untimed := measured & time.missing).any():
            raise BadInput(f"column '{time_column}', row {untimed.argmax() + 1}: a measurement has no time")
        return cls(people.of_row, time.values, channels)

    def elapsed(self) -> Array:
        """Time since each person's first row."""
        start = np.full(self.person.max() + 1, np.inf)
        np.fmin.at(start, self.person, self.time)
        return self.time - start[self.person]


class Grid(BaseModel):
    """Equal time bins. Anything later than the last bin counts towards it."""

    steps: int
    width: float
    relative: bool = True  # time runs from each person's first row, not from 0

    @classmethod
    def fit(cls, elapsed: Array) -> "Grid":
        """Up to `MOST_STEPS` bins that cover nearly all of these times, and are no finer than the times are."""
        times = np.unique(np.round(elapsed[~np.isnan(elapsed)], 9))
        if len(times) < 2:
            raise BadInput("no person has rows at two different times. Leave out --time")
        horizon = float(np.nanquantile(elapsed, 0.999, method="higher")) or times[-1]
        width = max(float(np.diff(times).min()), horizon / (MOST_STEPS - 1))
        return cls(steps=int(horizon / width + 1e-6) + 1, width=width)

    def bin(self, person: Array, time: Array, values: Array, people: int) -> Array:
        """[people, steps]: the mean of each bin's values, NaN where it has none."""
        seen = ~np.isnan(values)
        step = np.clip(time[seen] / self.width + 1e-6, 0, self.steps - 1).astype(np.int64)
        cell, size = person[seen] * self.steps + step, people * self.steps
        means = ratio(np.bincount(cell, values[seen], size), np.bincount(cell, minlength=size))
        return means.reshape(people, self.steps).astype(np.float32)


def summarise(series: Array) -> Array:
    """[rows, hours, channels] to [rows, summaries × channels], in the order of `SUMMARIES`."""
    return np.vstack([_summaries(rows) for rows in in_blocks(series)])


def _summaries(series: Array) -> Array:
    seen = ~np.isnan(series)
    count = seen.sum(1, dtype=np.float32)
    first = np.take_along_axis(series, seen.argmax(1)[:, None], 1)[:, 0]
    last = np.take_along_axis(series[:, ::-1], seen[:, ::-1].argmax(1)[:, None], 1)[:, 0]
    mean = ratio(np.nansum(series, 1), count)
    sd = np.sqrt(ratio(np.nansum((series - mean[:, None]) ** 2, 1), count))
    return np.hstack([first, last, np.fmin.reduce(series, 1), np.fmax.reduce(series, 1), mean, sd, count])
