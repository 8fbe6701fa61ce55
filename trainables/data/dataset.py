"""The arrays that trials train on. They travel through Ray's object store, and import no pandas."""

from dataclasses import dataclass, field

import numpy as np

from trainables.base.arrays import Array
from trainables.shape import SPLITS, Shape


@dataclass(frozen=True)
class World:
    """What a model sees of every record, as observed or under a counterfactual."""

    x: Array  # [records, features]
    groups: Array  # [records, attributes], −1 if unknown
    series: Array | None = None  # [records, hours, channels], NaN where nothing was measured
    prior: Array | None = None  # [records, outputs], the boosted trees' score; out of fold on training rows
    probes: Array | None = None  # [records, probes], linear read-outs of groups and label; likewise
    edges: Array | None = None  # [2, edges], each undirected edge once
    pairs: Array | None = None  # [2, pairs], the half of the similar pairs that methods may use

    @property
    def working_bytes(self) -> int:
        """Roughly what training on it holds in memory. Attention keeps many numbers for each edge."""
        sizes = ((self.x, 1), (self.series, 2), (self.edges, 32))
        return sum(factor * array.nbytes for array, factor in sizes if array is not None)


@dataclass(frozen=True)
class Dataset:
    shape: Shape
    world: World
    y: Array  # class numbers or values; 0 where unlabelled
    split: Array
    rows: Array  # position in the input
    person: Array
    cells: Array  # [records, partitions]: the groups, then their intersection; −1 if too small to estimate
    covariates: Array  # [records, covariates]
    attributes: dict[str, list[str]]  # the names of each attribute's groups
    min_group: int
    withheld: Array | None = None  # [2, pairs], the half on which SND is measured
    counterfactuals: dict[str, list[World]] = field(default_factory=dict)

    def index(self, split: str) -> Array:
        return np.flatnonzero(self.split == SPLITS[split])
