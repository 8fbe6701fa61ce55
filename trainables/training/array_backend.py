"""Array methods at work: fitted on the CPU."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.base.process import side_by_side
from trainables.base.weights import at, drawn
from trainables.data.dataset import Dataset, World
from trainables.methods.registry import MethodRef
from trainables.scoring.model import Predictor
from trainables.scoring.splits import rounds
from trainables.shape import PARTS, Shape
from trainables.training.backend import Progress, Weights, checked_scores, weights_from_bytes, weights_to_bytes

SAVED, REFIT = "saved", "refit"  # among a seed's weights: its own fit, and that on all the rows of its round


@dataclass(frozen=True)
class ArrayPredictor(Predictor):
    """One fit of an array method."""

    model: ArrayMethod[Any]

    def scores(self, world: World, rows: Array) -> Array:
        """See `Predictor.scores`."""
        model = self.model
        found = np.asarray(model.score(_examples(world, rows, model, model.settings.reads_attribute)))
        return checked_scores(found[:, None] if found.ndim == 1 else found, rows, model.shape)


def _examples(world: World, rows: Array, model: ArrayMethod[Any], with_groups: bool) -> Examples:
    """These records, as this model may see them."""
    return Examples(
        x=world.x[rows],
        groups=world.groups[rows] if with_groups else np.full_like(world.groups[rows], -1),
        series=None if world.series is None else world.series[rows],
        prior=None if world.prior is None else world.prior[model.shape.part_of(model.seed), rows],
        given=None if world.given is None else world.given[rows],
    )


class ArrayBackend:
    """The `Backend` of array methods. Without `data` it can load, but not train."""

    def __init__(self, shape: Shape, data: Dataset | None = None) -> None:
        self.shape, self.data = shape, data

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> "ArrayTraining":
        """See `Backend.start`. An array method's only parent is itself, so any seeds in `parents` are finished."""
        done = weights_from_bytes(saved) if saved else {seed: parents[seed] for seed in seeds if seed in parents}
        return ArrayTraining(self, method, values, seeds, done)

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, ArrayPredictor]:
        """See `Backend.load`."""
        models = {seed: self.build(method, values, seed) for seed in weights}
        for seed, model in models.items():
            model.load(weights[seed][SAVED].tobytes())
        return {seed: ArrayPredictor(model) for seed, model in models.items()}

    def refits(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, ArrayPredictor]:
        """Each round's fit on all its rows, under its first seed."""
        return self.load(method, values, refit_weights(weights))

    def build(self, method: MethodRef, values: Mapping[str, Any], seed: int) -> ArrayMethod[Any]:
        """One seed's method, not yet fitted."""
        return method.load()(method.settings(values, self.shape), self.shape, seed)

    def labelled(self, model: ArrayMethod[Any], split: str, seed: int | None) -> LabelledExamples:
        """The `train` or `val` records of one seed, or of all."""
        assert self.data is not None
        rows, shape, weights = self.data.index(split, seed), self.shape, self.data.weights
        if not model.settings.takes_weights:
            rows, weights = drawn(rows, weights), None
        y = self.data.y[rows] if shape.classes else (self.data.y[rows] - shape.label_mean) / shape.label_scale
        examples = _examples(self.data.world, rows, model, with_groups=True)
        return LabelledExamples(**vars(examples), y=y, person=self.data.person[rows], weights=at(weights, rows))


def refit_weights(weights: Weights) -> Weights:
    """The refits among these weights, each as the weights of a model by itself."""
    return {seed: {SAVED: own[REFIT]} for seed, own in weights.items() if REFIT in own}


class ArrayTraining:
    """Its checkpoint is the seeds that are finished."""

    def __init__(
        self, backend: ArrayBackend, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], done: Weights
    ) -> None:
        self.backend, self.method, self.values, self.seeds, self.done = backend, method, values, seeds, done

    def work(self, seconds: float) -> Progress:
        """See `Trainer.work`."""
        deadline, settings = time.monotonic() + seconds, self.method.settings(self.values, self.backend.shape)
        at_once = PARTS if settings.seeds_in_threads else 1
        while seeds := [seed for seed in self.seeds if seed not in self.done][:at_once]:
            fitted = side_by_side(self._fit, seeds) if len(seeds) > 1 else [self._fit(seeds[0])]
            self.done |= dict(zip(seeds, fitted, strict=True))
            if time.monotonic() > deadline and len(self.done) < len(self.seeds):
                return Progress(checkpoint=weights_to_bytes(self.done))
        for seeds in rounds(self.seeds, self.backend.shape.parts) if settings.refits else ():
            if len(seeds) > 1 and REFIT not in self.done[seeds[0]]:  # a single member is shipped as it is
                self.done[seeds[0]] |= self._refit(seeds)
        return Progress(self.done)

    def _fit(self, seed: int) -> dict[str, Array]:
        model = self.backend.build(self.method, self.values, seed)
        model.fit(self.backend.labelled(model, "train", seed), self.backend.labelled(model, "val", seed))
        return {SAVED: np.frombuffer(model.save(), np.uint8)}

    def _refit(self, seeds: Sequence[int]) -> dict[str, Array]:
        members = self.backend.load(self.method, self.values, {seed: self.done[seed] for seed in seeds})
        model = self.backend.build(self.method, self.values, seeds[0])
        model.refit(self.backend.labelled(model, "train", None), [member.model for member in members.values()])
        return {REFIT: np.frombuffer(model.save(), np.uint8)}
