"""What networks and array methods have in common once they are at work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import safetensors.numpy

from trainables.base.arrays import Array
from trainables.methods.registry import MethodRef
from trainables.scoring.model import Predictor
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


class Trainer(Protocol):
    """The training of one configuration's seeds."""

    def work(self, seconds: float) -> Progress:
        """Train for about this long, or to the end."""


class Backend(Protocol):
    """Trains and loads one kind of method."""

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> Trainer:
        """Begin training, or go on from the checkpoint `saved`. `parents` are the weights of each seed's parent."""

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> Mapping[int, Predictor]:
        """Each seed's trained model."""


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


def checked_scores(found: Array, rows: Array, shape: Shape) -> Array:
    """What a method's `score` gave for these rows, if it has the right shape."""
    if found.shape != (len(rows), shape.outputs):
        raise ValueError(f"score() must return [rows, {shape.outputs}], not {list(found.shape)}")
    return found.astype(np.float32)
