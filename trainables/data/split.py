"""Which rows test, and which validate each seed. No label has a say, and no person spans two splits.

By default validation is cross-fitted: the rows that do not test are cut into `PARTS` parts, and seed s validates
on part s modulo `PARTS` and trains on the others. A split that names its validation rows has one part.
"""

from typing import NamedTuple

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.table import Column
from trainables.shape import NO_PART, PARTS, SPLITS, TEST, TRAIN, UNLABELLED, VAL

_SPELLINGS = {**SPLITS, "training": TRAIN, "valid": VAL, "validation": VAL, "testing": TEST}


class Assignment(NamedTuple):
    """For each row: its split, and the part in which it validates, or `NO_PART`."""

    split: Array
    part: Array


class FoldChoice(NamedTuple):
    """One of `total` disjoint test sets that between them hold everybody."""

    number: int
    total: int


def random_split(person: Array, fractions: tuple[float, ...], seed: int, fold: FoldChoice | None = None) -> Assignment:
    """Split people at random.

    Args:
        person: Whose row each is.
        fractions: The shares of training and test rows, for cross-fitted validation; or of training, validation
            and test rows.
        seed: Decides the order of the people.
        fold: If given, this fold's people test, whatever share `fractions` gives to testing.
    """
    place, people = _shuffled_places(person, seed)
    ends = np.round(np.cumsum(fractions) / sum(fractions) * people)
    if fold:
        # Fold 0 is the last people, as without folds. The others take their turn at the end of the order.
        starts = np.round(np.linspace(0, people, fold.total + 1))
        place = (place + starts[fold.number]) % people
        others = people - (starts[fold.number + 1] - starts[fold.number])
        ends = np.round(np.cumsum(fractions) / sum(fractions[:-1]) * others)
    if len(fractions) == 3:
        return _with_one_part(np.digitize(place, ends[:2]))
    tests = place >= ends[0]
    return Assignment(np.where(tests, TEST, TRAIN), np.where(tests, NO_PART, _parts(place, ends[0])))


def site_split(person: Array, tests: Array, fractions: tuple[float, ...], seed: int) -> Assignment:
    """The rows of the mask `tests` test. Their people's other rows are in no split, and the rest are cut at random."""
    split, part = np.where(tests, TEST, UNLABELLED), np.full(len(tests), NO_PART)
    others = ~np.isin(person, person[tests])
    split[others], part[others] = random_split(person[others], (*fractions[:-1], 0), seed)
    return Assignment(split, part)


def unassigned(column: Column) -> Array:
    """The nodes that a graph's split column leaves out of all three splits."""
    return column.missing | (column.codes(["none", "unassigned"]) >= 0)


def given_split(name: str, column: Column, person: Array, rows: Array, seed: int) -> Assignment:
    """The split that a column states. If it names no validation rows, its training rows are cut into parts.

    Args:
        name: The column's name, for messages.
        column: Its values.
        person: Whose row each is.
        rows: The input's row numbers, for messages.
        seed: Decides the parts.
    """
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
    return with_parts(split, person, seed)


def with_parts(split: Array, person: Array, seed: int) -> Assignment:
    """A stated split with its parts: its validation rows if it has any, or else its training rows cut by person."""
    if (split == VAL).any():
        return _with_one_part(split)
    part, trains = np.full(len(split), NO_PART), split == TRAIN
    part[trains] = _parts(*_shuffled_places(person[trains], seed))
    return Assignment(split, part)


def _with_one_part(split: Array) -> Assignment:
    return Assignment(split, np.where(split == VAL, 0, NO_PART))


def _shuffled_places(person: Array, seed: int) -> tuple[Array, int]:
    """Where each row's person stands in a random order of the people, and how many they are."""
    people, index = np.unique(person, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(people))[index], len(people)


def _parts(place: Array, people: float) -> Array:
    """Equal parts, counted from the end. Part 0 is then the validation set of the shares 0.6, 0.2 and 0.2."""
    return PARTS - 1 - np.digitize(place, np.round(np.arange(1, PARTS) / PARTS * people))
