"""Which backend runs a method, and a shipped model put together from its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset, World
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Decision
from trainables.scoring.model import FittedModel, Predictor
from trainables.shape import TEST, Shape
from trainables.training.array_backend import ArrayBackend
from trainables.training.backend import Backend, Weights
from trainables.trees.groups import GroupTrees

if TYPE_CHECKING:
    from trainables.training.network_backend import NetworkBackend

BASE, GROUP_TREES = "base.", "group_trees"  # the names among the weights of an adjusted model


class Backends:
    """The backends for one kind of data. Torch is imported only when a network is first asked for.

    Args:
        shape: That of the data on which the methods are, or were, trained.
        device: Where networks run. By default, a GPU if torch sees one.
        data: What to train on, if anything. Its test labels and withheld pairs are not kept, so no method gets them.
    """

    def __init__(self, shape: Shape, device: str | None = "cpu", data: Dataset | None = None) -> None:
        if data is not None:
            tests = data.split == TEST
            weights = None if data.weights is None else np.where(tests, 1, data.weights)  # they may tell the label
            data = replace(data, y=np.where(tests, 0, data.y), weights=weights, withheld=None)
        self.arrays, self._device = ArrayBackend(shape, data), device

    @cached_property
    def networks(self) -> "NetworkBackend":
        """The backend of torch methods."""
        import torch

        from trainables.training.network_backend import NetworkBackend

        device = torch.device(self._device or ("cuda" if torch.cuda.is_available() else "cpu"))
        return NetworkBackend(self.arrays.shape, device, self.arrays.data)

    def of(self, method: MethodRef) -> Backend:
        """The backend that runs this method."""
        return self.networks if method.is_network else self.arrays

    def fitted_model(
        self,
        method: MethodRef,
        values: Mapping[str, Any],
        weights: Weights,
        calibration: Calibration | None,
        decision: Decision,
    ) -> FittedModel:
        """The model with these weights, which are one seed's unless an earlier release shipped the mean of several."""
        settings, group_trees = method.settings(values, self.arrays.shape), None
        if isinstance(settings, AdjusterSettings):
            group_trees = GroupTrees.model_validate_json(weights[min(weights)][GROUP_TREES].tobytes())
            method, values = method.relative(settings.base), settings.parent()[1]
            weights = {
                seed: {name.removeprefix(BASE): array for name, array in own.items() if name.startswith(BASE)}
                for seed, own in weights.items()
            }
        first, *others = self.of(method).load(method, values, weights).values()
        return FittedModel(_Mean([first, *others]) if others else first, calibration, group_trees, decision)


def adjusted_weights(base: Mapping[str, Array], group_trees: GroupTrees) -> dict[str, Array]:
    """The weights of an adjusted model: those of its base, and its trees for the groups."""
    trees = np.frombuffer(group_trees.model_dump_json().encode(), np.uint8)
    return {BASE + name: array for name, array in base.items()} | {GROUP_TREES: trees}


@dataclass(frozen=True)
class _Mean(Predictor):
    predictors: list[Predictor]

    def scores(self, world: World, rows: Array) -> Array:
        return np.mean([predictor.scores(world, rows) for predictor in self.predictors], 0)
