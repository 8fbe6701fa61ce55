"""A data set on a device, and the batch through which a method reads it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from trainables.base.arrays import Array, one_hot
from trainables.base.weights import drawn
from trainables.data.dataset import Dataset, World
from trainables.shape import TEST, Shape
from trainables.tensors.links import Links
from trainables.tensors.noise import Noise

MEMO_BYTES = 256 << 20
PRIOR, PROBES = "trees.prior", "trees.probes"  # the keys of each seed's tree outputs among a batch's extras
T = TypeVar("T")


class SeedsDiffer(RuntimeError):
    """Seeds that train together were asked for something that each has its own of. They then train one by one."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Every record of one world. Each tensor is made when it is first used, and kept for later trials.

    `for_seed` and `for_scoring` give views, which share the tensors.
    """

    world: World
    shape: Shape
    device: torch.device
    _data: Dataset | None = None
    _part: int | None = 0  # None in the view of seeds that hold out different parts
    _blind: bool = False
    _tensors: dict[Hashable, Any] = field(default_factory=dict)
    _memo: dict[Hashable, Tensor] = field(default_factory=dict)
    _links: dict[int, Links] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, device: torch.device) -> "Rows":
        """The observed world of a data set, with its labels."""
        return cls(data.world, data.shape, device, data)

    def for_seed(self, *seeds: int) -> "Rows":
        """The view in which `train`, `val`, `prior` and `probes` are those of this seed, or of these seeds."""
        parts = {self.shape.part_of(seed) for seed in seeds}
        return replace(self, _part=parts.pop() if len(parts) == 1 else None)

    def with_split(self, data: Dataset) -> "Rows":
        """The same records under another split, without the trees' outputs."""
        inputs: dict[Hashable, Any] = {"x": self.x} | ({"series": self.series} if self.shape.hours else {})
        return Rows(replace(self.world, prior=None, probes=None), data.shape, self.device, data, _tensors=inputs)

    def for_scoring(self, reads_attribute: bool) -> "Rows":
        """The view that a trained model gets: without labels, and without groups unless it says that it reads them."""
        if reads_attribute:
            return replace(self, _data=None)
        unknown = np.broadcast_to(-1, self.world.groups.shape)
        return replace(self, world=replace(self.world, groups=unknown), _data=None, _blind=True)

    def __len__(self) -> int:
        return len(self.world.x)

    def tensor(self, array: Array | None, dtype: torch.dtype = torch.float32) -> Tensor:
        """A copy of the array on the device."""
        if array is None:
            raise ValueError("this data has no such column")
        return torch.tensor(array, dtype=dtype, device=self.device)

    def memo(self, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
        """Work that later trials on this worker can reuse."""
        if key not in self._memo:
            while self._memo and sum(kept.nbytes for kept in self._memo.values()) > MEMO_BYTES:
                self._memo.popitem()
            self._memo[key] = make()
        return self._memo[key]

    def _kept(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._tensors:
            self._tensors[key] = make()
        return self._tensors[key]

    def _require_sight(self) -> None:
        if self._blind:
            raise ValueError("score() reads the attribute, so the method's settings must say `reads_attribute`")

    @property
    def has_labels(self) -> bool:
        """Whether this is the view of a model in training."""
        return self._data is not None

    @property
    def data(self) -> Dataset:
        """The split, and the labels of the rows that do not test."""
        if self._data is None:
            raise ValueError("labels and counterfactuals exist only during training")
        return self._data

    @property
    def part(self) -> int:
        """The part of the validation rows that this view's seed holds out."""
        if self._part is None:
            raise SeedsDiffer("the loss reads `train`, `val`, `prior` or `probes` of `batch.all`, which differ by seed")
        return self._part

    @property
    def x(self) -> Tensor:
        """[records, features]."""
        return self._kept("x", lambda: self.tensor(self.world.x))

    @property
    def prior(self) -> Tensor:
        """[records, outputs]: the trees' score."""
        return self._kept("prior", lambda: self.tensor(self.world.prior))[self.part]

    @property
    def probes(self) -> Tensor:
        """[records, probes]: read-outs of the groups and the label from the features."""
        return self._kept("probes", lambda: self.tensor(self.world.probes))[self.part]

    @property
    def series(self) -> Tensor:
        """[records, hours, 2·channels]: each channel's latest value (0 before the first), then the mask."""
        return self._kept("series", self._carried_forward)

    def _carried_forward(self) -> Tensor:
        values = self.tensor(self.world.series)
        seen, latest = ~values.isnan(), torch.zeros_like(values[:, 0])
        for hour in range(values.shape[1]):
            values[:, hour] = latest = torch.where(seen[:, hour], values[:, hour], latest)
        return torch.cat([values, seen], 2)

    @property
    def groups(self) -> Tensor:
        """[records, attributes]: group numbers, −1 if unknown."""
        self._require_sight()
        return self._kept("groups", lambda: self.tensor(self.world.groups, torch.long))

    @property
    def attribute(self) -> Tensor:
        """[records, all groups]: one indicator for each group of each attribute."""
        self._require_sight()
        columns = zip(self.world.groups.T, self.shape.groups, strict=True)
        return self._kept("attribute", lambda: self.tensor(np.hstack([one_hot(*column) for column in columns])))

    @property
    def y(self) -> Tensor:
        """Class numbers, or standardised values. A test row has 0."""
        data, shape = self.data, self.shape
        dtype = torch.long if shape.classes else torch.float32
        return self._kept(
            "y",
            lambda: self.tensor(
                np.where(data.split == TEST, 0, (data.y - shape.label_mean) / shape.label_scale), dtype
            ),
        )

    @property
    def cells(self) -> Tensor:
        """[records, partitions]: the groups, then their large intersections; −1 if in none."""
        self._require_sight()
        cells = self.data.cells
        return self._kept("cells", lambda: self.tensor(cells, torch.long))

    @property
    def covariates(self) -> Tensor:
        """[records, covariates]: the continuous attributes, standardised over the training rows."""
        self._require_sight()
        data = self.data

        def standardised() -> Tensor:
            z, train = self.tensor(data.covariates), self.tensor(data.index("train"), torch.long)
            return (z - z[train].mean(0)) / (z[train].std(0) + 1e-6) if z.shape[1] else z

        return self._kept("covariates", standardised)

    @property
    def train(self) -> Tensor:
        """The records that this seed learns from. Weighted ones are repeated in proportion to their weights."""
        return self._index("train")

    @property
    def val(self) -> Tensor:
        """The records that this seed validates on, likewise."""
        return self._index("val")

    def _index(self, split: str) -> Tensor:
        data, part = self.data, self.part
        return self._kept((split, part), lambda: self.tensor(drawn(data.index(split, part), data.weights), torch.long))

    def epoch(self, generator: torch.Generator) -> Tensor:
        """The training records in random order. Weighted ones are drawn afresh, so that light ones get their turn."""
        train = self.train
        if self.shape.weighted:
            own, start = self.data.index("train", self.part), float(torch.rand(1, generator=generator))
            train = self.tensor(drawn(own, self.data.weights, len(own), start), torch.long)
        return train[torch.randperm(len(train), generator=generator).to(self.device, non_blocking=True)]

    @property
    def edges(self) -> Links:
        """The graph."""
        return self._linked(self.world.edges)

    @property
    def pairs(self) -> Links:
        """The half of the similar pairs that methods may use."""
        return self._linked(self.world.pairs)

    def _linked(self, edges: Array | None) -> Links:
        if id(edges) not in self._links:  # counterfactuals often keep the edges, and then share the work
            self._links[id(edges)] = Links(self.tensor(edges, torch.long), len(self))
        return self._links[id(edges)]

    @cached_property
    def counterfactuals(self) -> dict[str, list["Rows"]]:
        """The worlds of each kind of counterfactual."""
        return {
            kind: [self._other_world(world, (kind, number)) for number, world in enumerate(worlds)]
            for kind, worlds in self.data.counterfactuals.items()
        }

    def _other_world(self, world: World, key: Hashable) -> "Rows":
        shared: dict[Hashable, Any] = {"x": self.x} if world.x is self.world.x else {}
        tensors, memo = self._kept(key, lambda: (shared, dict[Hashable, Tensor]()))
        return replace(self, world=world, _data=None, _tensors=tensors, _memo=memo)


@dataclass(frozen=True)
class Batch:
    """Some rows, for one seed. Each property has one entry for each of them.

    Attributes:
        all: Every record, which graph methods need.
        index: The rows' positions in `all`.
        noise: The seed's randomness for this step.
        progress: The share of training that is done.
    """

    all: Rows
    index: Tensor
    noise: Noise
    progress: float = 1.0
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # from `Method.prepare`

    def __len__(self) -> int:
        return self.index.shape[0]

    def __getitem__(self, name: str) -> Tensor:
        return self.extras[name].index_select(0, self.index)

    def at(self, index: Tensor) -> "Batch":
        """Other rows, with the same noise."""
        return replace(self, index=index)

    @property
    def x(self) -> Tensor:
        """[rows, features]: static columns, then the summaries of any series."""
        return self.all.x.index_select(0, self.index)

    @property
    def series(self) -> Tensor:
        """[rows, hours, 2·channels]: each channel's latest value, then whether it was measured in that hour."""
        return self.all.series.index_select(0, self.index)

    @property
    def prior(self) -> Tensor:
        """[rows, outputs]: the trees' out-of-fold score."""
        return self[PRIOR] if PRIOR in self.extras else self.all.prior.index_select(0, self.index)

    @property
    def probes(self) -> Tensor:
        """[rows, probes]: read-outs of the groups and the label from the features."""
        return self._all_probes()[:, : self.all.shape.probes]

    @property
    def group_probes(self) -> Tensor:
        """[rows, group_probes]: the trees' read-outs of the groups, if the settings say `uses_group_trees`."""
        return self._all_probes()[:, self.all.shape.probes :]

    def _all_probes(self) -> Tensor:
        return self[PROBES] if PROBES in self.extras else self.all.probes.index_select(0, self.index)

    @property
    def y(self) -> Tensor:
        """[rows]: class numbers, or standardised values. `score` cannot read it."""
        return self.all.y.index_select(0, self.index)

    @property
    def groups(self) -> Tensor:
        """[rows, attributes]: group numbers, −1 if unknown."""
        return self.all.groups.index_select(0, self.index)

    @property
    def attribute(self) -> Tensor:
        """[rows, all groups]: one indicator for each group of each attribute."""
        return self.all.attribute.index_select(0, self.index)

    @property
    def cells(self) -> Tensor:
        """[rows, partitions]: the groups, then their large intersections; −1 if in none."""
        return self.all.cells.index_select(0, self.index)

    @property
    def covariates(self) -> Tensor:
        """[rows, covariates]: any continuous attributes."""
        return self.all.covariates.index_select(0, self.index)
