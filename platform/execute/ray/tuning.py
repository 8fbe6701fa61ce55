"""Runs a plan on Ray Tune: a thin Searcher hands out its jobs, and a Stopper takes in their results."""

import gc
import logging
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import ray
from ray import tune
from ray.tune.execution import class_cache
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.execute.ray.capacity import Capacity
from platform.search.plan import Plan, jobs_out_at_once, search_window
from trainables.data.dataset import Dataset
from trainables.jobs.job import Job
from trainables.trainable import JobTrainable, TakeOnce
from trainables.trial import slice_seconds

LINGER_SECONDS = 30.0  # how long an idle actor is kept for a job that is not ready yet
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # they write pickles; `Logs` feeds TensorBoard
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the run folder is the record, not Tune's snapshots
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # `Feed` holds the real limit, which follows the cluster
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000000",
    "RAY_AIR_NEW_OUTPUT": "0",
}


class Feed(Searcher):
    def __init__(self, plan: Plan, capacity: Capacity) -> None:
        super().__init__()
        self.plan, self.capacity = plan, capacity
        self.jobs: dict[str, Job] = {}  # by Tune's trial id, until the job is finished
        self.wanted = False  # whether a job is waiting for an actor
        self._slots, self._counted = 0, 0.0

    @property
    def depth(self) -> int:
        """Jobs out at once: a few more than slots, so that a freed actor finds the next one waiting."""
        if time.monotonic() - self._counted > 5:
            self._slots, self._counted = self.capacity.slots(), time.monotonic()
        return jobs_out_at_once(self._slots)

    def suggest(self, trial_id: str) -> Any:
        if self.plan.done:
            return Searcher.FINISHED
        job = self.plan.next(search_window(self._slots)) if len(self.jobs) < self.depth else None
        if job is None:
            return None
        self.jobs[trial_id] = job
        return {"job": TakeOnce(job)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Results have come through `Receiver` by now, and losses go through `TrialEvents`."""

    def save(self, checkpoint_path: str) -> None:
        pass


class Handover(FIFOScheduler):
    """Gives a freed actor to the oldest trial whose own actor is not already starting.

    Tune would take the oldest of all and kill its starting actor. With trials that end more often than an actor
    takes to start, no new actor would ever come up.
    """

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        controller = tune_controller._tune_controller
        started, actors = controller._actor_manager.is_actor_started, controller._trial_to_actor
        pending = (trial for trial in controller.get_trials() if trial.status == "PENDING")
        trial = next((trial for trial in pending if trial not in actors or not started(actors[trial])), None)
        self.feed.wanted = trial is not None
        return trial

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Receiver(tune.Stopper):
    def __init__(self, feed: Feed, should_stop: Callable[[], bool]) -> None:
        self.feed, self.should_stop = feed, should_stop
        self.failure: OSError | None = None
        self._idle_since: dict[str, float] = {}

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        feed = self.feed
        if delivery := result["outcome"].take():
            try:
                feed.plan.record(feed.jobs[trial_id], *delivery)
            except OSError as error:  # such as a full disk
                self.failure = error
                return True
            if delivery[0].checkpoint is not None:
                return False
            del feed.jobs[trial_id]
        # Tune ends an actor that no queued trial wants, and a new one takes seconds to start.
        idle = time.monotonic() - self._idle_since.setdefault(trial_id, time.monotonic())
        if not (feed.wanted or feed.plan.done or idle > LINGER_SECONDS):
            return False
        del self._idle_since[trial_id]
        return True

    def stop_all(self) -> bool:
        return self.failure is not None or self.should_stop()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune's last snapshot would pickle the whole plan


class TrialEvents(tune.Callback):
    def __init__(self, feed: Feed, on_step: Callable[[], None]) -> None:
        self.feed, self.on_step = feed, on_step

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        trial.config["job"].take()

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if job := self.feed.jobs.pop(trial.trial_id, None):
            self.feed.plan.lost(job, " ".join(str(trial.get_error()).split())[-300:])

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if len(trials) > 4 * self.feed.depth + 32:  # Tune walks this list at every step
            for trial in trials:
                if trial.is_finished():  # and keeps running statistics of every trial to the end
                    trial.run_metadata.metric_n_steps, trial.run_metadata.metric_analysis = {}, {}
            trials[:] = [trial for trial in trials if not trial.is_finished()]
        self.on_step()


def in_warm_workers() -> AbstractContextManager[object]:
    """With an environment of its own, an actor could not move into a worker that has already started."""
    return mock.patch.multiple(class_cache, DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=())


def run_on_tune(
    plan: Plan,
    data: dict[str, Dataset],
    capacity: Capacity,
    should_stop: Callable[[], bool],
    on_step: Callable[[], None],
    trainable: type[JobTrainable] = JobTrainable,
) -> None:
    feed = Feed(plan, capacity)
    receiver = Receiver(feed, should_stop)
    folds = {prefix: ray.put(fold) for prefix, fold in data.items()}
    with (
        tempfile.TemporaryDirectory(prefix="fs-", ignore_cleanup_errors=True) as storage,
        mock.patch.dict(os.environ, TUNE_ENVIRONMENT),
        in_warm_workers(),
        mock.patch.object(logging.getLogger("ray.tune"), "level", logging.CRITICAL),
    ):
        tune.run(
            tune.with_parameters(trainable, folds=folds, slice_seconds=slice_seconds()),
            search_alg=feed,
            scheduler=Handover(feed),
            stop=receiver,
            callbacks=[TrialEvents(feed, on_step)],
            num_samples=-1,
            resources_per_trial=capacity.resources,
            reuse_actors=True,
            storage_path=storage,
            trial_dirname_creator=lambda trial: trial.trial_id,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            raise_on_failed_trial=False,
            verbose=0,
        )
    gc.collect()  # Tune's handles must go while Ray is up: freed during its shutdown, they end the process
    if receiver.failure:
        raise receiver.failure
