"""The splits in which the literature reports on NIFTY's and FairGNN's graphs."""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd

from trainables.base.arrays import Array

PUBLISHED_SEED = 20


class SplitProtocol(NamedTuple):
    """How a paper splits one graph."""

    label: str  # the column
    training_labels: int
    by_class: bool  # each class is split by itself, and gives equally many training nodes


PROTOCOLS = {
    "german": SplitProtocol("GoodCustomer", 100, by_class=True),
    "credit": SplitProtocol("NoDefaultNextMonth", 6000, by_class=True),
    "bail": SplitProtocol("RECID", 100, by_class=True),
    "nba": SplitProtocol("SALARY", 100, by_class=False),
    "pokec": SplitProtocol("field", 500, by_class=False),
}


def literature_split(nodes: pd.DataFrame, protocol: SplitProtocol, split_seed: int) -> Array:
    """`train`, `val`, `test` or None for each node. With `split_seed` 0 the shuffle is the papers' own.

    The labelled nodes are shuffled. The last quarter tests, the quarter before it validates, and the first
    few of the other half train. The rest of that half is left unassigned.
    """
    labels = nodes[protocol.label].to_numpy(float)
    known = ~np.isnan(labels)
    pools = [labels == value for value in np.unique(labels[known])] if protocol.by_class else [known]
    generator = random.Random(PUBLISHED_SEED + split_seed)  # the papers shuffle with Python's own generator
    split = np.full(len(labels), None)
    for pool in pools:
        order = np.flatnonzero(pool).tolist()
        generator.shuffle(order)
        half, three_quarters = len(order) // 2, 3 * len(order) // 4
        split[order[: min(half, protocol.training_labels // len(pools))]] = "train"
        split[order[half:three_quarters]] = "val"
        split[order[three_quarters:]] = "test"
    return split
