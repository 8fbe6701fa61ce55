"""What each column was like in training, and whether a column of new records is plainly another one.

New records may differ from the training rows: they may be older, sicker or from one ward. So a column is refused only
when many of its values lie where the training rows had almost none, which is what other units or codes look like.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import listing
from trainables.data.reading.table import Column

FEWEST_RECORDS = 5  # fewer cannot show that a column has changed, unless its type has
MOST_OUTSIDE = 0.2  # the share of values outside the training range from which a column is refused
SHRUNKEN = 5  # a column is also refused if nearly all its values are this many times smaller than was typical
TEN_YEARS = 3653  # in days: new dates are expected to follow the training dates


@dataclass(frozen=True)
class ColumnCells:
    """A column's cells, each with the number of its record. A record of a series has many cells."""

    column: Column
    record: Array
    records: int

    @classmethod
    def one_each(cls, column: Column) -> "ColumnCells":
        """The cells of a static column."""
        return cls(column, np.arange(len(column.values)), len(column.values))

    def of(self, chosen: Array) -> "ColumnCells":
        """The cells of the records that the mask `chosen` selects."""
        kept = chosen[self.record]
        return ColumnCells(self.column.take(kept), (np.cumsum(chosen) - 1)[self.record[kept]], int(chosen.sum()))

    def records_with(self, cells: Array) -> int:
        """How many records have at least one of the cells that the mask `cells` selects."""
        return int(np.count_nonzero(np.bincount(self.record[cells])))

    @property
    def blank_records(self) -> int:
        """How many records have no value at all."""
        return self.records - self.records_with(~self.column.missing)


@dataclass(frozen=True)
class ColumnFinding:
    """How a new column differs. If it is `changed`, scores made from it would be wrong; otherwise it needs a note."""

    text: str
    changed: bool


class NumberProfile(BaseModel):
    """A column of numbers or dates. What is None is not known, and is not checked."""

    kind: Literal["number", "date"] | None
    blank: float | None = None  # the share of records with no value
    zeros: float = 0.0  # the share of values that are 0, if that is common. Zero looks the same in any unit
    limits: tuple[float, float] | None = None  # nearly all other values lie between these
    outside: float = 0.0  # the share that may be expected not to
    extremes: tuple[float, float] | None = None  # no value came near these
    typical: float | None = None  # their median size

    @classmethod
    def fit(cls, cells: ColumnCells) -> "NumberProfile":
        """Describe the training cells. No single record's value is kept."""
        values = cells.column.values[~cells.column.missing].astype(np.float64)
        profile = cls(
            kind="date" if cells.column.kind == "date" else "number", blank=cells.blank_records / cells.records
        )
        if len(values) and (values == 0).mean() >= 0.01:
            profile.zeros, values = float((values == 0).mean()), values[values != 0]
        if len(values) < 4 * FEWEST_RECORDS:
            return profile
        tail = float(np.clip(3 / len(values), 0.005, 0.05))
        low, high = np.quantile(values, [tail, 1 - tail]).tolist()
        margin = max(0.1 * (high - low), 0.05 * abs(low), 0.05 * abs(high))
        profile.limits = (max(low - margin, 0.8 * low) if low > 0 else low - margin, high + margin)
        profile.outside = max(float(((values < profile.limits[0]) | (values > profile.limits[1])).mean()), tail)
        lowest, highest, width = float(values.min()), float(values.max()), high - low
        floor = lowest - width
        if lowest > 0:  # a value near 0 is odd only in a column that keeps well away from it
            floor = lowest / 2 if low > high / 10 else 0.0
        profile.extremes = (
            float(f"{floor - 0.05 * abs(floor):.2g}"),
            float(f"{highest + width + 0.05 * abs(highest):.2g}"),
        )
        profile.typical = float(np.median(np.abs(values)))
        return profile

    def compare(self, cells: ColumnCells) -> list[ColumnFinding]:
        """How these new cells differ from the training cells."""
        column = cells.column
        if self.kind not in (None, column.kind) and not column.missing.all():
            return [ColumnFinding(f"holds {column.kind}s, and held {self.kind}s in training", changed=True)]
        return _compare_blanks(cells, self.blank) + self._compare_values(cells)

    def _compare_values(self, cells: ColumnCells) -> list[ColumnFinding]:
        values, dates = cells.column.values, cells.column.kind == "date"
        compared = ~cells.column.missing & (values != 0) if self.zeros else ~cells.column.missing
        if self.limits is None or not compared.any():
            return []
        low, high = (self.limits[0] - TEN_YEARS, self.limits[1] + TEN_YEARS) if dates else self.limits
        outside = compared & ((values < low) | (values > high))
        records, odd_records = cells.records_with(compared), cells.records_with(outside)
        share = outside.sum() / compared.sum()
        known = (
            "the dates seen in training"
            if dates
            else f"the training range of about {_roughly(low)} to {_roughly(high)}"
        )
        median = "" if dates else f" (their median is {_roughly(np.median(values[compared]))})"
        if share >= MOST_OUTSIDE and _surely_more(share, records, max(self.outside, 0.05)):
            return [ColumnFinding(f"has {share:.0%} of its values outside {known}{median}", changed=True)]
        if self.zeros >= 0.2 and odd_records >= FEWEST_RECORDS and not (values == 0).any():
            return [ColumnFinding(f"has values outside {known}, and no 0, which was common in training", changed=True)]
        if self.typical and not dates:
            small = float((np.abs(values[compared]) < self.typical / SHRUNKEN).mean())
            if small >= 0.9 and _surely_more(small, records, 0.3):
                text = f"has far smaller values{median} than in training (about {_roughly(self.typical)})"
                return [ColumnFinding(text, changed=True)]
        lowest, highest = self.extremes or (low - 2 * (high - low), high + 2 * (high - low))
        extreme = outside & ((values < lowest) | (values > highest))
        if extreme.any() and not _unusual(share, records, self.outside):
            where = _some_records(cells.records_with(extreme), cells)
            return [ColumnFinding(f"is far outside {known} in {where}", changed=False)]
        if _unusual(share, records, self.outside):
            return [ColumnFinding(f"is outside {known} in {_some_records(odd_records, cells)}", changed=False)]
        return []


class CategoryProfile(BaseModel):
    """A column of categories. What is None is not known, and is not checked."""

    blank: float | None = None  # the share of records with no value
    shares: dict[str, float]  # of each category that the model knows, roughly; 0 if the share is not known
    other: float = 0.0  # the share of values in no such category

    @classmethod
    def fit(cls, cells: ColumnCells, levels: list[str]) -> "CategoryProfile":
        """Describe the training cells, of which the model knows the categories `levels`."""
        codes = cells.column.codes(levels, len(levels))
        counts = np.bincount(codes[codes >= 0], minlength=len(levels) + 1)
        *shares, other = (counts / max(counts.sum(), 1)).tolist()
        rounded = {level: round(share, 2) for level, share in zip(levels, shares, strict=True)}
        return cls(blank=cells.blank_records / cells.records, shares=rounded, other=other)

    def compare(self, cells: ColumnCells) -> list[ColumnFinding]:
        """How these new cells differ from the training cells."""
        return _compare_blanks(cells, self.blank) + self._compare_values(cells)

    def _compare_values(self, cells: ColumnCells) -> list[ColumnFinding]:
        column, levels = cells.column, list(self.shares)
        codes = column.codes(levels, len(levels))
        unseen = codes == len(levels)
        if not unseen.any() or not levels:
            return []
        names = [column.levels[code] for code in np.unique(column.values[unseen])]
        new, known = listing((repr(name[:40]) for name in names), 4), listing(map(repr, levels), 4)
        records, share = cells.records_with(codes >= 0), unseen.sum() / (codes >= 0).sum()
        if share == 1 and all(map(_is_number, names)) and not any(map(_is_number, levels)):
            return [ColumnFinding(f"holds numbers ({new}), and held words in training ({known})", changed=True)]
        if share == 1 and not any(map(_is_number, names)) and all(map(_is_number, levels)) and not self.other:
            return [ColumnFinding(f"holds words ({new}), and held numbers in training ({known})", changed=True)]
        if share >= (1 + self.other) / 2 and _surely_more(share, records, max(self.other, 0.1)):
            return [
                ColumnFinding(
                    f"has {share:.0%} of its values ({new}) in no category of training ({known})", changed=True
                )
            ]
        counts = np.bincount(codes[codes >= 0], minlength=len(levels) + 1)[:-1]
        gone = [level for level, count in zip(levels, counts, strict=True) if not count]
        gone = [level for level in gone if records * self.shares[level] >= 10 and self.shares[level] >= 0.05]
        if gone and share >= 0.04 and _surely_more(share, records, max(self.other, 0.005)):
            return [
                ColumnFinding(f"has {new}, unseen in training, in place of {listing(map(repr, gone), 4)}", changed=True)
            ]
        if not self.other or _unusual(share, records, self.other):
            where = _some_records(cells.records_with(unseen), cells)
            return [ColumnFinding(f"has a category that the model does not know ({new}) in {where}", changed=False)]
        return []


class GroupProfile(BaseModel):
    """A sensitive attribute, for a model that reads it."""

    unknown: float  # the share of records in no group

    def compare(self, cells: ColumnCells) -> list[ColumnFinding]:
        """`cells` are missing where a record's group is blank, or is none that the model knows."""
        if not (unknown := cells.blank_records):
            return []
        share = unknown / cells.records
        changed = share >= self.unknown + 0.3 * (1 - self.unknown)
        text = f"is blank or no group of training in {_some_records(unknown, cells)}"
        return [ColumnFinding(text, changed and _surely_more(share, cells.records, max(self.unknown, 0.1)))]


Profile = NumberProfile | CategoryProfile


def _compare_blanks(cells: ColumnCells, usual: float | None) -> list[ColumnFinding]:
    blank = cells.blank_records
    share = blank / cells.records
    if usual is None or not _unusual(share, cells.records, usual) or (usual and share < usual + 0.1):
        return []
    nearly_all = 1 - share <= (1 - usual) / 4 and _surely_more(share, cells.records, max(usual, 0.1))
    return [
        ColumnFinding(f"is blank in {_some_records(blank, cells)}, against {usual:.0%} in training", changed=nearly_all)
    ]


def _chance_of_more(count: int, among: int, rate: float) -> float:
    """The chance of `count` or more among this many, at this rate."""
    from scipy.special import bdtrc  # slow to import, and a sweep never needs it

    return float(bdtrc(count - 1, among, rate)) if count else 1.0


def _unusual(share: float, records: int, rate: float) -> bool:
    """Whether a note is due. A handful of records could never reach the level that many must."""
    return _chance_of_more(round(share * records), records, rate) < (0.03 if records < FEWEST_RECORDS else 1e-4)


def _surely_more(share: float, records: int, rate: float) -> bool:
    count = round(share * records)
    return count >= FEWEST_RECORDS and _chance_of_more(count, records, rate) < 1e-4


def _some_records(count: int, cells: ColumnCells) -> str:
    return "the record" if cells.records == 1 else f"{count:,} of {cells.records:,} records"


def _roughly(value: float) -> str:
    return np.format_float_positional(value, precision=4 if abs(value) >= 1000 else 3, fractional=False, trim="-")


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?\d+([.,]\d*)?", text) is not None
