"""The arrays that trials train on. They travel through Ray's object store, and import no pandas."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.shape import NO_PART, SPLITS, TRAIN, Shape


@dataclass(frozen=True)
class World:
    """What a model sees of every record, as observed or under a counterfactual.

    `prior` and `probes` have an entry for each validation part, made without that part's labels. On a training row
    they are also made without that row.
    """

    x: Array  # [records, features]
    groups: Array  # [records, attributes], −1 if unknown
    series: Array | None = None  # [records, hours, channels], NaN where nothing was measured
    prior: Array | None = None  # [parts, records, outputs], the boosted trees' score
    probes: Array | None = None  # [parts, records, probes], read-outs of the groups and the label
    own_scores: Array | None = None  # [records], the `--scores` column as it stands
    given: Array | None = None  # [records], the logit of the risk that goes with it
    as_given: Any = None  # the features as they were passed to `FairClassifier`, for the estimator that it wraps
    edges: Array | None = None  # [2, edges], each undirected edge once
    pairs: Array | None = None  # [2, pairs], the half of the similar pairs that methods may use

    @property
    def working_bytes(self) -> int:
        """Roughly what training on it holds in memory. Attention keeps many numbers for each edge."""
        sizes = ((self.x, 1), (self.series, 2), (self.edges, 32))
        return sum(factor * array.nbytes for array, factor in sizes if array is not None)


@dataclass(frozen=True)
class Dataset:
    """One data set under one split, ready to train on."""

    shape: Shape
    world: World
    y: Array  # class numbers or values; 0 where unlabelled
    split: Array  # when validation is cross-fitted, every row that does not test is a training row
    part: Array  # the part in which a row validates, or `NO_PART`
    rows: Array  # position in the input
    person: Array
    cells: Array  # [records, partitions]: the groups, then their intersection; −1 if too small to estimate
    covariates: Array  # [records, covariates]
    attributes: dict[str, list[str]]  # the names of each attribute's groups
    min_group: int
    # Records with a label that are in no split, since the model behind `--scores` learned from them.
    spare: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    weights: Array | None = None  # how much of the population each record stands for, unless they are equal
    withheld: Array | None = None  # [2, pairs], the half on which SND is measured
    counterfactuals: dict[str, list[World]] = field(default_factory=dict)

    def checksum(self) -> str:
        """A short name for the inputs, the labels, the groups, the split and any weights."""
        found = hashlib.sha256()
        for array in (self.world.x, self.world.groups, self.y, self.split, self.part, self.weights):
            found.update(b"" if array is None else np.ascontiguousarray(array).data)
        return found.hexdigest()[:16]

    def index(self, split: str, seed: int | None = None) -> Array:
        """The records that serve one seed as `train`, `val` or `test`; without a seed, those that serve any."""
        own_part = self.part != NO_PART if seed is None else self.part == self.shape.part_of(seed)
        if split == "val":
            return np.flatnonzero(own_part)
        if split == "train" and seed is not None:
            return np.flatnonzero((self.split == TRAIN) & ~own_part)
        return np.flatnonzero(self.split == SPLITS[split])

    def held_out(self, seed: int) -> Array:
        """The seed's validation rows, and then the test rows."""
        return np.concatenate([self.index("val", seed), self.index("test")])
