"""The sites or periods of `--folds-by`, each of which is the test set of one fold."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.data.reading.table import Column, Table
from trainables.data.spec import Part

MOST_SITES = 50
FEWEST_ROWS = 100  # that a fold tests. A smaller site shares its fold
PERIODS = {"year": "Y", "quarter": "Q", "month": "M"}
_PERIOD_NAME = re.compile(r"(19|20)\d\d(\D.*)?")


@dataclass(frozen=True)
class SiteColumn:
    """`hospital`; `admitted:year`, for the periods of a date; or `year:2015,2018`, for bands."""

    part: Part
    period: str | None = None

    @classmethod
    def parse(cls, table: Table, text: str) -> "SiteColumn":
        """A column's own name may hold a colon."""
        name, _, period = text.rpartition(":")
        if text in table or not name:
            return cls(Part(text))
        if period in PERIODS:
            return cls(Part(name), period)
        if not re.search(r"\d", period):
            raise BadInput(f"'{period[:40]}' is not a period. Choose from: {listing(PERIODS)}")
        return cls(Part.parse(text))

    def read(self, table: Table) -> Column:
        """Each row's site. Periods and bands are in rising order."""
        name, cuts = self.part.column, self.part.cuts
        if not (self.period or cuts):
            return table.text(name)
        column = table.numbers(name)
        if (column.kind == "date") != bool(self.period):
            remedy = f"a period, as in {name}:year" if cuts else "its name alone, or bands"
            raise BadInput(f"column '{name}' holds {column.kind}s. Give {remedy}")
        if not self.period:
            return Column("text", np.where(column.missing, -1, np.digitize(column.values, cuts)), self.part.bands)
        codes, periods = pd.to_datetime(column.values, unit="D").to_period(PERIODS[self.period]).factorize(sort=True)
        return Column("text", codes, list(map(str, periods)))


@dataclass(frozen=True)
class Sites:
    """The fold in which each record is tested, or −1; and the names of each fold's sites."""

    fold: Array
    names: list[list[str]]

    @classmethod
    def of(cls, column: Column, is_banded: bool, cells: Array, min_group: int) -> "Sites":
        """From the latest period, or else from the smallest site, whose fold learns from the most rows.

        The first fold's model is the one to ship, so the first that can measure the most rates is moved there.

        Args:
            column: Each record's site; missing if the record is not to be used.
            is_banded: Whether the sites are bands of a number.
            cells: [records, attributes]: a number for each record's class and group, or −1 for an unknown group.
            min_group: The fewest rows on which a rate is measured.
        """
        sites, sizes = np.unique(column.values[~column.missing], return_counts=True)
        if len(sites) > MOST_SITES:
            raise BadInput(
                f"the column has {len(sites):,} values, and the limit is {MOST_SITES}. Merge sites into regions, or "
                "cut a date into periods, as in admitted:year, or a number into bands, as in year:2015,2018"
            )
        are_periods = is_banded or all(_PERIOD_NAME.fullmatch(column.levels[site]) for site in sites)
        order = np.argsort(-sites if are_periods else sizes, kind="stable")
        folds = _large_enough(dict(zip(sites[order].tolist(), sizes[order].tolist(), strict=True)))
        if len(folds) < 2:
            raise BadInput(f"it takes at least two sites or periods of {FEWEST_ROWS} labelled rows each")

        def measured_cells(own: list[int]) -> int:
            tested = cells[np.isin(column.values, own)].T
            return sum(int((np.bincount(codes[codes >= 0]) >= min_group).sum()) for codes in tested)

        folds.insert(0, folds.pop(int(np.argmax(list(map(measured_cells, folds))))))
        fold = np.full(len(column.values), -1)
        for number, own in enumerate(folds):
            fold[np.isin(column.values, own)] = number
        return cls(fold, [[column.levels[site] for site in sorted(own)] for own in folds])


def _large_enough(sizes: dict[int, int]) -> list[list[int]]:
    """The sites in this order, each with as many of the next as it takes to make `FEWEST_ROWS`."""
    folds: list[list[int]] = [[]]
    for site in sizes:
        folds[-1].append(site)
        if sum(sizes[own] for own in folds[-1]) >= FEWEST_ROWS:
            folds.append([])
    return [*folds[:-2], folds[-2] + folds[-1]] if len(folds) > 1 else folds
