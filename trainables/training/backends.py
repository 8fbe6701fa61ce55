"""Which backend runs a method."""

from functools import cached_property
from typing import TYPE_CHECKING

from trainables.data.dataset import Dataset, World
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.shape import Shape
from trainables.training.adjuster_backend import AdjusterBackend
from trainables.training.array_backend import ArrayBackend
from trainables.training.backend import Backend

if TYPE_CHECKING:
    from trainables.training.network_backend import NetworkBackend


class Backends:
    """The backends for one set of records. Torch is imported only when a network is first asked for.

    Args:
        world: The records.
        shape: That of the data on which the methods are, or were, trained.
        device: Where networks run. By default, a GPU if torch sees one.
        data: The labels and the split, which only training needs.
    """

    def __init__(self, world: World, shape: Shape, device: str | None = "cpu", data: Dataset | None = None) -> None:
        self.arrays = ArrayBackend(world, shape, data)
        self.adjusters = AdjusterBackend(self.arrays, self.of)
        self._device, self._data = device, data

    @cached_property
    def networks(self) -> "NetworkBackend":
        """The backend of torch methods."""
        import torch

        from trainables.rows import Rows
        from trainables.training.network_backend import NetworkBackend

        device = torch.device(self._device or ("cuda" if torch.cuda.is_available() else "cpu"))
        return NetworkBackend(Rows(self.arrays.world, self.arrays.shape, device, self._data))

    def of(self, method: MethodRef) -> Backend:
        """The backend that runs this method."""
        if issubclass(method.settings_class, AdjusterSettings):
            return self.adjusters
        return self.networks if method.is_network else self.arrays
