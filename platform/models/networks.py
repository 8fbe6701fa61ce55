"""The seeds of a model whose method is a torch module. No other part of a picked model imports torch."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch

from trainables.base.arrays import Array
from trainables.data.dataset import World
from trainables.methods.registry import MethodRef
from trainables.rows import Batch, Rows
from trainables.shape import Shape
from trainables.training.inference import CHUNK, load_models, raw_scores
from trainables.training.loop import scoring_batch


@runtime_checkable
class HasQuantiles(Protocol):
    """A method that predicts the whole distribution of a numeric label."""

    def quantile(self, batch: Batch, level: float) -> torch.Tensor:
        """[rows, 1]: the standardised value below which this share of the label's distribution lies."""


class Networks:
    """One network for each seed, on the CPU."""

    def __init__(self, method: MethodRef, settings: Mapping[str, Any], shape: Shape, weights: bytes) -> None:
        self._shape = shape
        nobody = World(np.zeros((0, shape.features), np.float32), np.zeros((0, len(shape.groups)), np.int64))
        self._networks = load_models(method, settings, self._rows(nobody), weights)

    def scores(self, world: World) -> list[Array]:
        """Each seed's raw scores, [records, outputs]."""
        rows = self._rows(world)
        return [raw_scores(network, seed, rows, np.arange(len(rows))) for seed, network in self._networks.items()]

    @torch.no_grad()
    def representations(self, world: World) -> Array | None:
        """The first seed's, if the method makes any. Each seed has its own axes, so their mean would mean nothing."""
        rows = self._rows(world)
        seed, network = next(iter(self._networks.items()))
        found = network.represent(scoring_batch(rows, torch.arange(len(rows)), seed))
        return None if found is None else found.numpy()

    @torch.no_grad()
    def quantiles(self, world: World, level: float) -> list[Array] | None:
        """Each seed's raw quantile of a numeric label, [records, 1], if the method has quantiles."""
        rows, found = self._rows(world), []
        for seed, network in self._networks.items():
            if not isinstance(network, HasQuantiles):
                return None
            batches = [scoring_batch(rows, chunk, seed) for chunk in torch.arange(len(rows)).split(CHUNK)]
            found.append(torch.cat([network.quantile(batch, level) for batch in batches]).numpy())
        return found

    def _rows(self, world: World) -> Rows:
        return Rows(world, self._shape, torch.device("cpu"))
