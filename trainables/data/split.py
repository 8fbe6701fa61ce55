"""Train, validation and test rows. No label has a say, and no person spans two splits."""

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.table import Column
from trainables.shape import SPLITS

_SPELLINGS = {**SPLITS, "training": 0, "valid": 1, "validation": 1, "testing": 2}


def random_split(person: Array, fractions: tuple[float, float, float], seed: int) -> Array:
    people, index = np.unique(person, return_inverse=True)
    place = np.random.default_rng(seed).permutation(len(people))
    ends = np.round(np.cumsum(fractions)[:2] / sum(fractions) * len(people))
    return np.digitize(place, ends)[index]


def given_split(name: str, column: Column, person: Array, rows: Array) -> Array:
    """The split that a column states. `rows` are the input's row numbers, for messages."""
    codes = column.codes(list(_SPELLINGS))
    if (codes < 0).any():
        bad = int(np.argmax(codes < 0))
        value = "an empty cell" if column.missing[bad] else repr(column.levels[column.values[bad]][:40])
        raise BadInput(f"column '{name}', row {rows[bad] + 1}: {value} is not one of train, val and test")
    split = np.array(list(_SPELLINGS.values()))[codes]
    _, first, index = np.unique(person, return_index=True, return_inverse=True)
    if (spans := split != split[first][index]).any():
        bad = int(spans.argmax())
        pair = f"rows {rows[first[index[bad]]] + 1} and {rows[bad] + 1}"
        raise BadInput(f"column '{name}': {pair} are one person in two splits")
    return split
