"""How a model recognises the records that it learned from, without keeping anything that points to one person."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from trainables.base.arrays import Array
from trainables.data.checks.profile import ColumnCells

RECORDS_PER_COUNTER = 8


def column_hashes(name: str, cells: ColumnCells) -> Array:
    """A number for each record, from its own cells of one column, at the precision that training sees."""
    present = ~cells.column.missing
    values = cells.column.values[present]
    if cells.column.kind == "text":
        each = pd.util.hash_array(np.array(cells.column.levels, object))[values]
    else:
        each = pd.util.hash_array(values.astype(np.float32) + 0)  # adding 0 turns −0 into 0
    total = np.repeat(pd.util.hash_array(np.array([name], object)), cells.records)
    np.add.at(total, cells.record[present], each)  # a sum, so that the order of a series' rows does not matter
    return pd.util.hash_array(total)


def record_hashes(inputs: Iterable[tuple[str, ColumnCells]]) -> Array:
    """The sum of each record's `column_hashes`."""
    return sum((column_hashes(name, cells) for name, cells in inputs), np.zeros(1, np.uint64))


class LearnedRecords(BaseModel):
    """The whole data is recognised exactly, in any order. A part of it is recognised only in bulk.

    A list of the records' hashes would tell anyone with a person's record whether that person was in the study. So
    each record only adds 1 or −1 to a counter that it shares with several others (a count sketch).
    """

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    digest: str  # of all the records
    tests: bytes  # a bit for each record, in the order of their hashes
    counters: bytes
    coincidence: float  # the share of test records that equal a learned one, as when columns have few values

    @classmethod
    def fit(cls, hashes: Array, learned: Array, tests: Array) -> "LearnedRecords":
        """`learned` and `tests` are masks of the records."""
        distinct = np.unique(hashes[learned])
        size = 1 + len(distinct) // RECORDS_PER_COUNTER
        return cls(
            digest=_digest(hashes),
            tests=np.packbits(tests[np.argsort(hashes, kind="stable")]).tobytes(),
            counters=_sketch(distinct, size).astype(np.int8).tobytes(),
            coincidence=float(np.isin(hashes[tests], distinct).sum() / max(tests.sum(), 1)),
        )

    def test_records(self, hashes: Array) -> Array | None:
        """If these are the very records of the sweep, a mask of those that were held out for testing."""
        if _digest(hashes) != self.digest:
            return None
        tests = np.empty(len(hashes), bool)
        tests[np.argsort(hashes, kind="stable")] = np.unpackbits(np.frombuffer(self.tests, np.uint8))[: len(hashes)]
        return tests

    def learned_share(self, hashes: Array) -> float:
        """Roughly what share of these records the model learned from; 0 unless that is plainly more than chance."""
        distinct, counters = np.unique(hashes), np.frombuffer(self.counters, np.int8).astype(np.float64)
        share = float(counters @ _sketch(distinct, len(counters))) / len(distinct)
        noise = np.sqrt(np.mean(counters**2) / len(distinct))
        return min(share, 1.0) if share > 2 * self.coincidence + 3.5 * noise else 0.0


def _digest(hashes: Array) -> str:
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()[:32]


def _sketch(hashes: Array, size: int) -> Array:
    counter = ((hashes >> np.uint64(1)) % np.uint64(size)).astype(np.int64)
    return np.bincount(counter, np.where(hashes & np.uint64(1), 1.0, -1.0), size)
