"""Array methods at work: fitted on the CPU."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.base.process import side_by_side
from trainables.data.dataset import Dataset, World
from trainables.methods.registry import MethodRef
from trainables.shape import PARTS, Shape
from trainables.training.backend import Progress, Weights, filled_scores, weights_from_bytes, weights_to_bytes

SAVED = "saved"  # the name of a method's own bytes among the weights


class ArrayBackend:
    """The `Backend` of array methods. Without `data` it can load and score, but not train."""

    def __init__(self, world: World, shape: Shape, data: Dataset | None = None) -> None:
        self.world, self.shape, self._data = world, shape, data
        # A model that others start from is scored for its own trial and for theirs. It is known by its saved bytes.
        self._shared_digests: WeakKeyDictionary[ArrayMethod[Any], bytes] = WeakKeyDictionary()
        self._latest_scores: dict[int, tuple[object, Array]] = {}  # by seed: what was asked for, and the answer

    @property
    def data(self) -> Dataset:
        """The labels and the split."""
        if self._data is None:
            raise ValueError("labels and counterfactuals exist only during training")
        return self._data

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> "ArrayTraining":
        """See `Backend.start`. An array method's only parent is itself, so any seeds in `parents` are finished."""
        done = weights_from_bytes(saved) if saved else {seed: parents[seed] for seed in seeds if seed in parents}
        return ArrayTraining(self, method, values, seeds, done)

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, ArrayMethod[Any]]:
        """See `Backend.load`."""
        models = {seed: self.build(method, values, seed) for seed in weights}
        for seed, model in models.items():
            model.load(weights[seed][SAVED].tobytes())
            if model.settings.parent():
                self._shared_digests[model] = hashlib.sha256(weights[seed][SAVED].tobytes()).digest()
        return models

    def scores(self, model: ArrayMethod[Any], seed: int, index: Array, world: tuple[str, int] | None = None) -> Array:
        """See `Backend.scores`."""
        if model not in self._shared_digests:
            return self._score(model, seed, index, world)
        asked = (self._shared_digests[model], world, index.tobytes())
        if seed not in self._latest_scores or self._latest_scores[seed][0] != asked:
            self._latest_scores[seed] = asked, self._score(model, seed, index, world)
        return self._latest_scores[seed][1]

    def _score(self, model: ArrayMethod[Any], seed: int, index: Array, world: tuple[str, int] | None) -> Array:
        shown = self.shown(world)
        found = np.asarray(model.score(self.examples(shown, index, seed, model.settings.reads_attribute)))
        return filled_scores(found[:, None] if found.ndim == 1 else found, index, shown, self.shape)

    def shown(self, world: tuple[str, int] | None) -> World:
        """The records as observed, or under the counterfactual of this kind and number."""
        return self.data.counterfactuals[world[0]][world[1]] if world else self.world

    def build(self, method: MethodRef, values: Mapping[str, Any], seed: int) -> ArrayMethod[Any]:
        """One seed's method, not yet fitted."""
        return method.load()(method.settings(values, self.shape), self.shape, seed)

    def examples(self, world: World, index: Array, seed: int, with_groups: bool) -> Examples:
        """These records, as this seed may see them."""
        return Examples(
            x=world.x[index],
            groups=world.groups[index] if with_groups else np.full_like(world.groups[index], -1),
            series=None if world.series is None else world.series[index],
            prior=None if world.prior is None else world.prior[self.shape.part_of(seed), index],
            given=None if world.given is None else world.given[index],
        )

    def labelled(self, split: str, seed: int) -> LabelledExamples:
        """This seed's `train` or `val` records."""
        index, shape = self.data.index(split, seed), self.shape
        y = self.data.y[index] if shape.classes else (self.data.y[index] - shape.label_mean) / shape.label_scale
        examples = self.examples(self.world, index, seed, with_groups=True)
        return LabelledExamples(**vars(examples), y=y, person=self.data.person[index])


class ArrayTraining:
    """Its checkpoint is the seeds that are finished."""

    def __init__(
        self, backend: ArrayBackend, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], done: Weights
    ) -> None:
        self.backend, self.method, self.values, self.seeds, self.done = backend, method, values, seeds, done

    def work(self, seconds: float) -> Progress:
        """See `Trainer.work`."""
        deadline = time.monotonic() + seconds
        at_once = PARTS if self.method.settings(self.values, self.backend.shape).seeds_in_threads else 1
        while seeds := [seed for seed in self.seeds if seed not in self.done][:at_once]:
            fitted = side_by_side(self._fit, seeds) if len(seeds) > 1 else [self._fit(seeds[0])]
            self.done |= dict(zip(seeds, fitted, strict=True))
            if time.monotonic() > deadline and len(self.done) < len(self.seeds):
                return Progress(checkpoint=weights_to_bytes(self.done))
        return Progress(self.done)

    def _fit(self, seed: int) -> dict[str, Array]:
        model = self.backend.build(self.method, self.values, seed)
        model.fit(self.backend.labelled("train", seed), self.backend.labelled("val", seed))
        return {SAVED: np.frombuffer(model.save(), np.uint8)}
