"""Runs jobs on one dataset and one device. It needs no Ray, so it also serves in a notebook."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from trainables.data.dataset import Dataset
from trainables.jobs.job import PREDICTIONS, WEIGHTS, Job, Outcome
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.scoring.rule import Rule
from trainables.scoring.scorer import Scorer
from trainables.settings import Settings
from trainables.training.inference import model_outputs
from trainables.training.loop import Training, to_bytes

SMALLER = "Lower batch_size or width, train fewer seeds, or raise --gpus-per-trial"


class Runner:
    def __init__(self, data: Dataset, device: str | None = None) -> None:
        self.rows = Rows.of(data, torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu")))
        self.scorer = Scorer(data)
        self._training: Training | None = None
        self._job: Job | None = None
        self._seconds = 0.0

    def job(self, method: MethodRef, settings: dict[str, Any], seeds: Sequence[int], threshold: str = "f1") -> Job:
        """A trial to `advance`, with any parent that it needs trained here and now."""
        parents = []
        if parent := method.settings(settings, self.rows.shape).parent():
            for seed in seeds:
                outcome = self.advance(Job("parent", parent[0], MethodRef(parent[0]), parent[1], (seed,)))
                if outcome.error:
                    raise RuntimeError(f"the shared {parent[0]} failed: {outcome.error}")
                parents.append(outcome.files[WEIGHTS])
        return Job("trial", method.name, method, settings, tuple(seeds), Rule.parse(threshold), tuple(parents))

    def train(self, method: str, seeds: int = 1, **settings: Any) -> Outcome:
        """One trial from start to end."""
        return self.advance(self.job(MethodRef.find(method), settings, range(seeds)))

    def advance(self, job: Job, seconds: float = math.inf) -> Outcome:
        """Work on the job for about this long. If that returns a checkpoint, call again with the same job."""
        if job is not self._job:
            self._job, self._training, self._seconds = job, None, 0.0
        start = time.monotonic()
        try:
            outcome = self._work(job, seconds)
        except Exception as error:
            outcome = Outcome(error=_cause(error, job.method.settings(job.settings, self.rows.shape)))
        self._seconds += time.monotonic() - start
        if outcome.checkpoint is None:
            self._job = self._training = None
            if self.rows.device.type == "cuda":
                torch.cuda.empty_cache()  # other trials share this GPU
        return replace(outcome, seconds=self._seconds)

    def _work(self, job: Job, seconds: float) -> Outcome:
        if job.kind == "audit":
            from trainables.jobs.audit import audit

            return Outcome(details=audit(job, self.rows, self.scorer))
        if self._training is None:
            self._training = Training(job.method, job.settings, self.rows, job.seeds, job.parents)
            if job.saved:
                self._training.restore(job.saved)
        training = self._training
        if not training.advance(seconds):
            return Outcome(curves=list(training.curves), checkpoint=training.checkpoint())
        files, diverged = {WEIGHTS: to_bytes(training.weights())}, set(training.diverged)
        details: dict[str, Any] = {}
        if job.kind == "trial":
            models = zip(job.seeds, training.models, strict=True)
            outputs = {s: model_outputs(m, s, self.rows, self.scorer) for s, m in models if s not in diverged}
            diverged |= {seed for seed, found in outputs.items() if not found.finite}
            if sound := {seed: found for seed, found in outputs.items() if seed not in diverged}:
                details, files[PREDICTIONS] = self.scorer.score(sound, job.rule, training.settings.bound)
        error = f"seeds {sorted(diverged)} diverged (not finite). Lower lr or the penalty" if diverged else None
        return Outcome(error, details=details, files=files, curves=training.curves)


def _cause(error: Exception, settings: Settings) -> str:
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        sizes = settings.model_dump(include={"batch_size", "width"})
        return f"out of memory at {', '.join(f'{key}={value}' for key, value in sizes.items())}. {SMALLER}"
    return f"{type(error).__name__}: {str(error)[:500]}"
