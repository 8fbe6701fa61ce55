"""A picked model's seeds, one trained model for each. Torch is imported only if they are networks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.data.dataset import World
from trainables.methods.registry import MethodRef
from trainables.shape import Shape
from trainables.training.backend import QuantileBackend, weights_from_bytes
from trainables.training.backends import Backends


class Seeds:
    """They are loaded once, and score any records on the CPU."""

    def __init__(self, method: MethodRef, settings: Mapping[str, Any], shape: Shape, weights: bytes) -> None:
        self._method, self._shape = method, shape
        nobody = World(np.zeros((0, shape.features), np.float32), np.zeros((0, len(shape.groups)), np.int64))
        self._models = Backends(nobody, shape).of(method).load(method, settings, weights_from_bytes(weights))

    def scores(self, world: World) -> list[Array]:
        """Each seed's raw scores, [records, outputs]."""
        backend = Backends(world, self._shape).of(self._method)
        return [backend.scores(model, seed, np.arange(len(world.x))) for seed, model in self._models.items()]

    def representations(self, world: World) -> Array | None:
        """The first seed's, if the method makes any. Each seed has its own axes, so their mean would mean nothing."""
        if not self._method.is_network:
            return None
        seed, model = next(iter(self._models.items()))
        return Backends(world, self._shape).networks.representations(model, seed)

    def quantiles(self, world: World, levels: Array) -> list[Array] | None:
        """Each seed's own quantiles of a numeric label, [records, levels], if the method predicts any."""
        backend, everyone = Backends(world, self._shape).of(self._method), np.arange(len(world.x))
        if not isinstance(backend, QuantileBackend):
            return None
        found = [backend.quantiles(model, seed, everyone, levels) for seed, model in self._models.items()]
        return [each for each in found if each is not None] or None
