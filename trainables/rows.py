"""A dataset on a device, and the batch through which a method reads it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from trainables.base.arrays import Array, one_hot
from trainables.data.dataset import Dataset, World
from trainables.shape import TEST, Shape
from trainables.tensors.links import Links
from trainables.tensors.noise import Noise

MEMO_BYTES = 256 << 20


class Rows:
    """Every record of one world. Each tensor is made when it is first used, and kept for later trials."""

    def __init__(self, world: World, shape: Shape, device: torch.device, data: Dataset | None = None) -> None:
        self.world, self.shape, self.device, self._data = world, shape, device, data
        self._memo: dict[Hashable, Tensor] = {}
        self._links: dict[int, Links] = {}

    @classmethod
    def of(cls, data: Dataset, device: torch.device) -> "Rows":
        return cls(data.world, data.shape, device, data)

    def __len__(self) -> int:
        return len(self.world.x)

    def tensor(self, array: Array | None, dtype: torch.dtype = torch.float32) -> Tensor:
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

    @property
    def data(self) -> Dataset:
        if self._data is None:
            raise ValueError("labels and counterfactuals exist only during training")
        return self._data

    @cached_property
    def x(self) -> Tensor:
        return self.tensor(self.world.x)

    @cached_property
    def prior(self) -> Tensor:
        return self.tensor(self.world.prior)

    @cached_property
    def probes(self) -> Tensor:
        return self.tensor(self.world.probes)

    @cached_property
    def series(self) -> Tensor:
        """[records, hours, 2·channels]: each channel's latest value (0 before the first), then the mask."""
        values = self.tensor(self.world.series)
        seen = ~values.isnan()
        latest = (seen * torch.arange(values.shape[1], device=self.device)[:, None]).cummax(1).values
        return torch.cat([values.nan_to_num().gather(1, latest), seen], 2)

    @cached_property
    def groups(self) -> Tensor:
        return self.tensor(self.world.groups, torch.long)

    @cached_property
    def attribute(self) -> Tensor:
        """[records, all groups]: one indicator for each group of each attribute."""
        return self.tensor(np.hstack(list(map(one_hot, self.world.groups.T, self.shape.groups))))

    @cached_property
    def y(self) -> Tensor:
        """Class numbers, or standardised values. Test labels are blanked, so no method can see them."""
        y = np.where(self.data.split == TEST, 0, (self.data.y - self.shape.label_mean) / self.shape.label_scale)
        return self.tensor(y, torch.float32 if self.shape.task == "regression" else torch.long)

    @cached_property
    def cells(self) -> Tensor:
        return self.tensor(self.data.cells, torch.long)

    @cached_property
    def covariates(self) -> Tensor:
        z = self.tensor(self.data.covariates)
        return (z - z[self.train].mean(0)) / (z[self.train].std(0) + 1e-6) if z.shape[1] else z

    @cached_property
    def train(self) -> Tensor:
        return self.tensor(self.data.index("train"), torch.long)

    @cached_property
    def val(self) -> Tensor:
        return self.tensor(self.data.index("val"), torch.long)

    @property
    def edges(self) -> Links:
        return self._linked(self.world.edges)

    @property
    def pairs(self) -> Links:
        return self._linked(self.world.pairs)

    def _linked(self, edges: Array | None) -> Links:
        if id(edges) not in self._links:  # counterfactuals often keep the edges, and then share the work
            self._links[id(edges)] = Links(self.tensor(edges, torch.long), len(self))
        return self._links[id(edges)]

    @cached_property
    def counterfactuals(self) -> dict[str, list["Rows"]]:
        found = {
            kind: [Rows(world, self.shape, self.device) for world in worlds]
            for kind, worlds in self.data.counterfactuals.items()
        }
        for rows in (rows for worlds in found.values() for rows in worlds):
            rows._links = self._links
        return found


@dataclass(frozen=True)
class Batch:
    """Some rows, for one seed. `batch.all` is every record, which graph methods need."""

    all: Rows
    index: Tensor
    noise: Noise
    progress: float = 1.0  # the share of training done
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # from `Method.prepare`
    blind: bool = False  # hides the attribute from a method that says that it predicts without it

    def __len__(self) -> int:
        return self.index.shape[0]

    def __getitem__(self, name: str) -> Tensor:
        return self.extras[name].index_select(0, self.index)

    def at(self, index: Tensor) -> "Batch":
        return replace(self, index=index)

    @property
    def x(self) -> Tensor:
        """[rows, features]: static columns, then the summaries of any series."""
        return self.all.x.index_select(0, self.index)

    @property
    def series(self) -> Tensor:
        return self.all.series.index_select(0, self.index)

    @property
    def prior(self) -> Tensor:
        return self.all.prior.index_select(0, self.index)

    @property
    def probes(self) -> Tensor:
        return self.all.probes.index_select(0, self.index)

    @property
    def y(self) -> Tensor:
        return self.all.y.index_select(0, self.index)

    @property
    def groups(self) -> Tensor:
        """[rows, attributes]: group numbers, −1 if unknown."""
        return self._sensitive().groups.index_select(0, self.index)

    @property
    def attribute(self) -> Tensor:
        return self._sensitive().attribute.index_select(0, self.index)

    @property
    def cells(self) -> Tensor:
        """[rows, partitions]: the groups, then their large intersections; −1 if in none."""
        return self._sensitive().cells.index_select(0, self.index)

    @property
    def covariates(self) -> Tensor:
        return self._sensitive().covariates.index_select(0, self.index)

    def _sensitive(self) -> Rows:
        if self.blind:
            raise ValueError("score() reads the attribute, so the method's settings must say `reads_attribute`")
        return self.all
