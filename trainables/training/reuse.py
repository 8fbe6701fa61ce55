"""Trials that differ only in what happens after the last optimiser step share one training on each worker."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import torch

from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.tensors.cuda import repeatable
from trainables.training.backend import Progress, Weights, weights_to_bytes
from trainables.training.loop import Training, as_tensors

MOST_KEPT = 16  # trainings, of which the oldest is forgotten first


class TrainingKey(NamedTuple):
    """All that the optimiser's steps depend on."""

    method: MethodRef
    seeds: tuple[int, ...]
    settings: str  # those that training reads, as JSON
    parents: bytes  # a checksum of their weights


FinishedTrainings = dict[TrainingKey, Progress]


class SharedTraining(Training):
    """A training that takes no optimiser step if `earlier` holds one that it would only repeat.

    It then gives exactly what training would: the same curves, and the same weights with `finish` run afresh.
    """

    def __init__(
        self,
        method: MethodRef,
        values: Mapping[str, Any],
        rows: Rows,
        seeds: Sequence[int],
        parents: Weights,
        earlier: FinishedTrainings,
    ) -> None:
        super().__init__(method, values, rows, seeds, parents)
        self._method, self._parents, self._earlier = method, parents, earlier

    @cached_property
    def _key(self) -> TrainingKey:
        read = self.settings.model_dump(mode="json", exclude=self.settings.read_only_after_training())
        checksum = hashlib.sha256(weights_to_bytes(self._parents)).digest()
        return TrainingKey(method=self._method, seeds=tuple(self.seeds), settings=json.dumps(read), parents=checksum)

    def work(self, seconds: float) -> Progress:
        """See `Trainer.work`."""
        # A trial that may be stopped half-way must train, or its fate would depend on what ran before it.
        if self.should_stop or not self.settings.read_only_after_training():
            return super().work(seconds)
        if self._key in self._earlier:
            return self._finished_again(self._earlier[self._key])
        progress = super().work(seconds)
        if progress.checkpoint is None and not progress.diverged:
            self._earlier[self._key] = progress
            if len(self._earlier) > MOST_KEPT:
                del self._earlier[next(iter(self._earlier))]
        return progress

    @torch.no_grad()
    def _finished_again(self, earlier: Progress) -> Progress:
        with repeatable(self.rows.device):
            for seed, model in zip(self.seeds, self.models, strict=True):
                model.eval().load_state_dict(as_tensors(earlier.weights[seed]))
            self._finish_seeds(self.seeds)
        return replace(earlier, weights=self._weights(self.models))
