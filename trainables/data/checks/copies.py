"""Records that are copies of one another, as opposed to records that coincide because columns have few values.

A model that has seen a record recognises its copy, so copies must stay in one split. Labels play no part here.

Where records coincide by chance, many more nearly coincide: they differ in one column alone. So the near misses
tell how many coincidences to expect, whatever the dependence between the columns. A table holds copies if it has
far more repeated records than that.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.data.reading.table import Column
from trainables.data.series import Events

MOST_BLOCKS = 16  # a wider table is compared by blocks of adjacent columns
DEFAULT_RECORD_SHARE = 0.05  # a record that makes up more of a table is a default, such as "nothing measured"


def find_copies(features: dict[str, Column], events: Events | None) -> Array | None:
    """A number for each record that only its copies share; or None if the table holds no copies."""
    columns = [column.values for column in features.values()]
    if events:
        columns.append(_series_hashes(events))
    has_vectors = any(column.kind == "vector" for column in features.values())
    if (len(columns) < 2 and not has_vectors) or not _any_record_repeats(columns):
        return None
    record = pd.factorize(_hashes(columns, range(len(columns))))[0]
    counts = np.bincount(record)
    repeated = (counts > 1) & (counts <= max(10, DEFAULT_RECORD_SHARE * len(record)))
    first = np.unique(record, return_index=True)[1]
    if not _more_than_chance(_without_one_hot([values[first] for values in columns]), repeated):
        return None
    return np.where(repeated[record], first[record], np.arange(len(record)))


def join_people(person: Array, copies: Array) -> Array:
    """Person numbers in which people who share a copied record count as one."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    people = person.max() + 1
    links = coo_array((np.ones(len(person), bool), (person, person[copies])), shape=(people, people))
    return csgraph.connected_components(links, directed=False)[1][person]


def _hashes(columns: list[Array], places: Iterable[int]) -> Array:
    """For each row, a hash of these columns. The hashes of two sets of columns add up to that of both."""
    total = np.zeros(len(columns[0]), np.uint64)
    for place in places:
        values = columns[place]
        if values.dtype.kind == "f":  # with one spelling of NaN and of zero
            values = np.nan_to_num(values + 0.0, nan=np.pi * 1e101)
        total += pd.util.hash_array(pd.util.hash_array(values) + np.uint64(place))
    return total


def _series_hashes(events: Events) -> Array:
    """For each person, a hash of all their measurements, in any order."""
    columns = [events.elapsed().round(6), *(column.values for column in events.channels.values())]
    total = np.zeros(events.person.max() + 1, np.uint64)
    np.add.at(total, events.person, pd.util.hash_array(_hashes(columns, range(len(columns)))))
    return total


def _any_record_repeats(columns: list[Array]) -> bool:
    """The quick answer for most tables, whose first few columns already tell all rows apart."""
    rows, total = np.arange(len(columns[0])), np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(columns), 8):
        block = [values[rows] for values in columns[start : start + 8]]
        total = pd.util.hash_array(total) + _hashes(block, range(len(block)))
        alike = pd.Series(total).duplicated(keep=False).to_numpy()
        rows, total = rows[alike], total[alike]
    return len(rows) > 0


def _without_one_hot(columns: list[Array]) -> list[Array]:
    """Adjacent columns of 0 and 1 that are never 1 together become one, since none of them can differ alone."""
    merged: list[Array] = []
    extendable = False
    for place, values in enumerate(columns):
        ones = values == 1
        is_flag = bool((ones | (values == 0)).all())
        if is_flag and extendable and not merged[-1][ones].any():
            merged[-1] = np.where(ones, place + 1, merged[-1])
        else:
            merged.append(values)
            extendable = is_flag
    return merged


def _more_than_chance(columns: list[Array], repeated: Array) -> bool:
    """Whether too many of these distinct records are `repeated`: among all, or among the most unusual quarter.

    The second finds copies in a table whose common records coincide as well.
    """
    places = np.arange(len(columns))
    whole = _hashes(columns, places)
    narrow = np.array_split(places, min(len(places), MOST_BLOCKS))
    wide = np.array_split(places, 4) if len(places) > 8 else []  # for columns that say the same thing
    chances, rarity = [], np.zeros(len(whole))
    for block in [*narrow, *wide]:
        inside = _hashes(columns, block)
        near_misses = _alike(whole - inside) - 1
        # The odds that a record which matches outside the block matches inside it too.
        same = _alike(inside)
        odds = (same - 1) / np.maximum(len(whole) - same, 1)
        chances.append(np.minimum(near_misses * odds, 1).astype(np.float32))
        rarity -= np.log(same)

    def beyond_chance(records: Array, factor: float) -> float:
        expected = max(float(chance[records].sum()) for chance in chances)
        return float(repeated[records].sum() - factor * expected - 4 * np.sqrt(expected))

    everyone, unusual = np.arange(len(whole)), rarity >= np.quantile(rarity, 0.75)
    # Copying takes unusual records as readily as common ones. Chance does not, so that needs stronger evidence.
    evenly_spread = repeated[unusual].sum() >= 0.05 * repeated.sum()
    return beyond_chance(everyone, 2 if evenly_spread else 10) > 0 or beyond_chance(unusual, 2) > 5


def _alike(hashes: Array) -> Array:
    """For each row, how many rows have its hash."""
    codes = pd.factorize(hashes)[0]
    return np.bincount(codes)[codes]
