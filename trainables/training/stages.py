"""Training in a few stages, after each of which all the seeds have come equally far."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.numpy

from trainables.training.backend import Progress, Weights
from trainables.training.loop import Training

Start = Callable[[Sequence[int], bytes | None], Training]  # from some seeds, and any checkpoint of theirs


class StagedTraining:
    """A `Trainer` whose every `work` is one stage. Until the last, it gives the weights so far beside a checkpoint.

    Seeds that cannot train as one batched model have a training each, and take turns.
    """

    def __init__(self, start: Start, seeds: Sequence[int], stages: int, saved: bytes | None) -> None:
        self._start, self._seeds, self._stages = start, seeds, stages
        stored = safetensors.numpy.load(saved) if saved else {}
        self._done = int(stored.pop("done", [0])[0])
        self._unbatched_because: str | None = None
        self._ended: dict[Training, Progress] = {}  # those whose patience ran out, or that had nothing to train
        if len(stored) > 1:
            self._trainings = [start([seed], stored[str(seed)].tobytes() or None) for seed in seeds]
        else:
            self._trainings = [start(seeds, stored[str(seeds[0])].tobytes() if stored else None)]

    def work(self, seconds: float) -> Progress:
        """Train one more stage, however long that takes."""
        self._done += 1
        if self._done == 1 and self._trainings[0].together:
            self._advance(self._trainings[0], 0)  # the first step shows whether the seeds can be batched
        if len(self._trainings) < len(self._seeds) and not self._trainings[0].together:
            self._unbatched_because = self._trainings[0].unbatched_because
            self._trainings = [self._start([seed], None) for seed in self._seeds]
        each = [self._advance(training, math.inf) for training in self._trainings]
        weights: Weights = {}
        for training, progress in zip(self._trainings, each, strict=True):
            weights |= progress.weights or training.weights_so_far()
        return Progress(
            weights=weights,
            checkpoint=self._checkpoint(each) if any(own.checkpoint for own in each) else None,
            diverged=[seed for own in each for seed in own.diverged],
            curves=[point for own in each for point in own.curves],
            unbatched_because=self._unbatched_because,
        )

    def _advance(self, training: Training, seconds: float) -> Progress:
        training.pause_at = self._done / self._stages
        progress = self._ended.get(training) or training.work(seconds)
        if progress.checkpoint is None:
            self._ended[training] = progress
        return progress

    def _checkpoint(self, each: Sequence[Progress]) -> bytes:
        """A seed that has ended early has none of its own, and trains again to the same end."""
        pairs = zip(self._trainings, each, strict=True)
        own = {str(training.seeds[0]): np.frombuffer(found.checkpoint or b"", np.uint8) for training, found in pairs}
        return safetensors.numpy.save(own | {"done": np.array([self._done])})
