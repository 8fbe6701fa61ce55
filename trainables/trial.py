"""Runs jobs on one data set and one device. It needs no Ray, so it also serves in a notebook."""

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trainables.base.gpu import CUDA_MEMORY_SIGNS
from trainables.base.process import one_torch_thread
from trainables.base.saving import made_once
from trainables.data.dataset import Dataset
from trainables.jobs.fitting import Diverged, TrialFitter
from trainables.jobs.job import WEIGHTS, AuditJob, EncoderJob, Job, ParentJob, TrainingJob, TrialJob, parent_jobs
from trainables.jobs.outcome import OUT_OF_MEMORY, Outcome
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.scoring.decision import Policy
from trainables.scoring.results import Results
from trainables.scoring.rule import DEFAULT_RULE, Rule
from trainables.settings import MethodSettings
from trainables.training.backend import Trainer, Weights, weights_from_bytes, weights_to_bytes
from trainables.training.backends import Backends

if TYPE_CHECKING:
    from trainables.rows import Rows

SMALLER = "Lower batch_size or width, or train fewer seeds"
MAIN_MEMORY_SIGNS = ("can't allocate memory", "bad_alloc")  # from torch, and from C++ libraries such as LightGBM
J = TypeVar("J", bound=TrainingJob)


class ParentFailed(RuntimeError):
    """What a trial builds on could not be trained."""


class Runner:
    """Trains and scores methods on one data set.

    Args:
        data: What to train on.
        device: Where networks run, such as `"cpu"` or `"cuda"`. By default, a GPU if torch sees one.
        shared: A folder in which runners on the same data keep what trials share, such as a graph's backbone.

    Example:
        >>> from trainables.contract import small_dataset
        >>> outcome = Runner(small_dataset(graph=False)).train("cicfm", seeds=4, lam=2)
        >>> outcome.results.mean("val", "auroc") > 0.6
        True
    """

    def __init__(self, data: Dataset, device: str | None = None, shared: Path | None = None) -> None:
        self.data, self.backends = data, Backends(data.shape, device, data)
        self._fitter = TrialFitter(data, self.backends)
        self._shared = shared
        self._parents: dict[str, bytes] = {}  # the weights of those that `job` has trained, by name
        self._job: Job | None = None
        self._trainer: Trainer | None = None
        self._pruned: Outcome | None = None
        self._seconds = 0.0

    @property
    def rows(self) -> "Rows":
        """The data as networks read it."""
        return self.backends.networks.rows

    def train(self, method: str, seeds: int = 1, **settings: Any) -> Outcome:
        """Train one trial from start to end.

        Args:
            method: A built-in name, or `module:Class`.
            seeds: How many to train. Four cover every part of the validation rows.
            **settings: The method's settings.

        Returns:
            Its `results` by seed and split, its `files`, and an `error` if it failed.
        """
        try:
            return self.advance(self.job(MethodRef.find(method), settings, range(seeds)))
        except ParentFailed as error:
            return Outcome(error=str(error))

    def job(
        self, method: MethodRef, settings: dict[str, Any], seeds: Sequence[int], threshold: str = str(DEFAULT_RULE)
    ) -> TrialJob:
        """A trial to `advance`, with any parent that it needs trained here and now."""
        method, rule = method.with_networks([settings]), Rule.parse(threshold)
        job = TrialJob(name=method.name, method=method, settings=settings, seeds=tuple(seeds), rule=rule)
        return self._with_parents(job)

    def _with_parents(self, job: J) -> J:
        parents = parent_jobs(job, self.data.shape)
        for parent in parents:
            if parent.name not in self._parents:
                train = partial(self._trained_parent, parent)
                self._parents[parent.name] = made_once(self._shared / parent.name, train) if self._shared else train()
        return replace(job, parents=tuple(self._parents[parent.name] for parent in parents))

    def _trained_parent(self, parent: ParentJob) -> bytes:
        outcome = self.advance(self._with_parents(parent))
        if outcome.error:
            raise ParentFailed(f"its {parent.title} failed: {outcome.error}")
        return outcome.files[WEIGHTS]

    def advance(self, job: Job, seconds: float = math.inf) -> Outcome:
        """Work on the job for about this long. If that returns a checkpoint, call again with the same job."""
        if job is not self._job:
            self._job, self._trainer, self._pruned, self._seconds = job, None, None, 0.0
        start = time.monotonic()
        try:
            outcome = self._work(job, seconds)
        except Exception as error:
            outcome = _failure(error, job.method.settings(job.settings, self.data.shape))
        self._seconds += time.monotonic() - start
        if outcome.checkpoint is None:
            self._job = self._trainer = None
            if job.method.is_network:
                self.backends.networks.free_memory()
        device = self.rows.device.type if job.method.is_network else "cpu"
        return replace(outcome, seconds=self._seconds, device=device)

    def _work(self, job: Job, seconds: float) -> Outcome:
        if isinstance(job, AuditJob):
            from trainables.jobs.audit import audit  # needs torch

            return Outcome(audit=audit(job, self.backends, self._fitter))
        assert isinstance(job, TrainingJob)
        settings = job.method.settings(job.settings, self.data.shape)
        if isinstance(job, TrialJob) and isinstance(settings, AdjusterSettings):
            return self._fitter.adjusted(job, settings, weights_from_bytes(*job.parents))
        weights: Weights = {}
        if isinstance(job, TrialJob) and job.trained and not settings.refits:
            weights = weights_from_bytes(job.trained)
        if not (seeds := [seed for seed in job.seeds if seed not in weights]):
            return self._finished(job, weights, ())
        self._trainer = self._trainer or self._start(job, seeds)
        progress = self._trainer.work(seconds)
        if self._pruned or not progress.weights:
            outcome = self._pruned or Outcome(checkpoint=progress.checkpoint)
        else:
            outcome = self._finished(job, weights | progress.weights, progress.diverged)
            outcome = outcome if outcome.error else replace(outcome, checkpoint=progress.checkpoint)
        return replace(outcome, curves=progress.curves, unbatched_because=progress.unbatched_because)

    def _start(self, job: TrainingJob, seeds: Sequence[int]) -> Trainer:
        if isinstance(job, EncoderJob):
            from trainables.training.shared_encoder import EncoderTraining  # needs torch

            training = EncoderTraining(job.method, job.settings, self.rows, job.seeds, job.unseen)
            if job.checkpoint:
                training.restore(job.checkpoint)
            return training
        backend, parents = self.backends.of(job.method), weights_from_bytes(*job.parents)

        def start(seeds: Sequence[int], saved: bytes | None) -> Any:
            return backend.start(job.method, job.settings, seeds, parents, saved)

        if isinstance(job, TrialJob) and job.stages > 1 and job.method.is_network:
            from trainables.training.stages import StagedTraining  # needs torch

            return StagedTraining(start, seeds, job.stages, job.checkpoint)
        trainer = start(seeds, job.checkpoint)
        if isinstance(job, TrialJob) and job.rivals:  # only networks have rivals
            trainer.should_stop = partial(self._is_beaten, job)
        return trainer

    def _finished(self, job: TrainingJob, weights: Weights, diverged: Sequence[int]) -> Outcome:
        error = Diverged(diverged) if diverged else None
        if isinstance(job, TrialJob) and not error:
            try:
                return self._fitter.trained(job, weights)
            except Diverged as found:
                error = found
        return Outcome(error=str(error) if error else None, files={WEIGHTS: weights_to_bytes(weights)})

    def _is_beaten(self, job: TrialJob, model: Any, seed: int) -> bool:
        """Whether a rival plainly beats this half-trained model on validation."""
        try:
            models = self._fitter.models({seed: self.backends.networks.predictor(model, seed)}, {}, model.settings)
        except Diverged:
            return False
        policy = Policy(job.rule.for_risks(self.data.shape), model.settings.bound)
        (val,) = self._fitter.scorer.score(models, policy).results.on("val")
        if better := [rival.name for rival in job.rivals if rival.plainly_beats(val.metrics)]:
            cause = f"stopped half-way, when {better[0]} was plainly better in every objective"
            self._pruned = Outcome(pruned=cause, results=Results([val]))
        return bool(better)


class StudyRunner:
    """Runs the jobs of any fold as a worker does: on one thread, and holding one fold's data at a time.

    Args:
        fetch: Gives the data of a job's `fold`.
        device: Where networks run.
        shared: As for a `Runner`, if there is only one fold.
    """

    def __init__(self, fetch: Callable[[str], Dataset], device: str, shared: Path | None = None) -> None:
        self._fetch, self._device, self._shared = fetch, device, shared
        self._runners: dict[str, Runner] = {}

    def _runner(self, fold: str) -> Runner:
        if fold not in self._runners:
            self._runners.clear()
            self._runners[fold] = Runner(self._fetch(fold), self._device, self._shared)
        return self._runners[fold]

    def job(self, method: MethodRef, settings: dict[str, Any], seeds: Sequence[int], threshold: str) -> TrialJob:
        """See `Runner.job`."""
        with one_torch_thread():
            return self._runner("").job(method, settings, seeds, threshold)

    def advance(self, job: Job, seconds: float) -> Outcome:
        """See `Runner.advance`."""
        runner = self._runner(job.fold)
        with one_torch_thread() if job.method.is_network or isinstance(job, AuditJob) else nullcontext():
            return runner.advance(job, seconds)


def slice_seconds() -> float:
    """How long a job runs between two checkpoints."""
    return float(os.environ.get("FAIRSWEEP_CHECKPOINT_SECONDS", 30))


def _failure(error: Exception, settings: MethodSettings) -> Outcome:
    kinds = {kind.__name__ for kind in type(error).__mro__}  # by name, since torch may not be imported
    on_gpu = "OutOfMemoryError" in kinds or any(sign in str(error) for sign in CUDA_MEMORY_SIGNS)
    if not (on_gpu or "MemoryError" in kinds or any(sign in str(error) for sign in MAIN_MEMORY_SIGNS)):
        return Outcome(error=f"{type(error).__name__}: {str(error)[:500]}")
    sizes = ", ".join(f"{key}={value}" for key, value in settings.model_dump(include={"batch_size", "width"}).items())
    return Outcome(error=f"{OUT_OF_MEMORY} at {sizes}. {SMALLER}", out_of_memory="gpu" if on_gpu else "main")
