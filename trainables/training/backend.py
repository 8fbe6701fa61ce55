"""What networks, array methods and adjusters have in common once they are at work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
import safetensors.numpy

from trainables.base.arrays import Array
from trainables.data.dataset import World
from trainables.methods.registry import MethodRef
from trainables.scoring.rule import Bound
from trainables.shape import Shape

Weights = dict[int, dict[str, Array]]  # each seed's named arrays


@dataclass(frozen=True)
class Progress:
    """How far a training has come: to its `weights`, or only to a `checkpoint`."""

    weights: Weights = field(default_factory=dict)
    checkpoint: bytes | None = None
    diverged: Sequence[int] = ()  # seeds
    curves: list[dict[str, float]] = field(default_factory=list)
    unbatched_because: str | None = None  # why the seeds could not train as one batched model
    bound: Bound | None = None  # on the threshold, if it is only known after training


class Trainer(Protocol):
    """The training of one configuration's seeds."""

    def work(self, seconds: float) -> Progress:
        """Train for about this long, or to the end."""


class Backend(Protocol):
    """Trains, loads and scores one kind of method on one set of records."""

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> Trainer:
        """Begin training, or go on from the checkpoint `saved`. `parents` are the weights of each seed's parent."""

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, Any]:
        """Each seed's trained model."""

    def scores(self, model: Any, seed: int, index: Array, world: tuple[str, int] | None = None) -> Array:
        """[records, outputs], with zeros outside `index`. `world` is a counterfactual's kind and number."""


@runtime_checkable
class QuantileBackend(Protocol):
    """A backend some of whose methods predict the whole distribution of a numeric label."""

    def quantiles(self, model: Any, seed: int, index: Array, levels: Array) -> Array | None:
        """[records, levels] in the label's own units, with zeros outside `index`; None if the method has none."""


def weights_to_bytes(weights: Weights) -> bytes:
    """The content of `weights.safetensors`."""
    named = {f"seed{seed}.{name}": array for seed, arrays in weights.items() for name, array in arrays.items()}
    return safetensors.numpy.save(named)


def weights_from_bytes(*files: bytes) -> Weights:
    """The seeds in any number of weights files, in order."""
    weights: Weights = {}
    for file in files:
        for key, array in safetensors.numpy.load(file).items():
            seed, _, name = key.removeprefix("seed").partition(".")
            weights.setdefault(int(seed), {})[name] = array
    return dict(sorted(weights.items()))


def filled_scores(found: Array, index: Array, world: World, shape: Shape) -> Array:
    """A method's scores of the records in `index`, checked, and placed in an array for all records."""
    if found.shape != (len(index), shape.outputs):
        raise ValueError(f"score() must return [rows, {shape.outputs}], not {list(found.shape)}")
    scores = np.zeros((len(world.x), shape.outputs), np.float32)
    scores[index] = found
    return scores
