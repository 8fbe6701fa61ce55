"""Runs a plan on Ray Tune: a thin Searcher hands out its jobs, and a Stopper takes in their results."""

import gc
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import ray
from pyarrow.fs import LocalFileSystem
from ray import tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.execute.ray import internals
from platform.execute.ray.capacity import Demand
from platform.execute.ray.dispatch import Dispatcher
from platform.execute.ray.environment import python_variables
from platform.execute.ray.experiment import Experiment, job_name
from platform.execute.ray.waiting import Waiting
from trainables.data.dataset import Dataset
from trainables.trainable import JobTrainable, TakeOnce
from trainables.trial import slice_seconds

TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # they would log every job and step; `Experiment` chooses
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "600",  # each snapshot copies the whole experiment
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the `Dispatcher` holds the real limit, which follows the cluster
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000000",  # `Waiting` says more
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_TUNE_CALLBACKS": "",
}


class Feed(Searcher):
    """Makes each job of the plan a trial of Tune's."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        """The next trial's config; None if there is none just now."""
        if self.dispatcher.plan.done:
            return Searcher.FINISHED
        assignment = self.dispatcher.next(trial_id)
        if assignment is None:
            return None
        resources = {"CPU": assignment.request.cpus, "GPU": assignment.request.gpus}
        return {"job": TakeOnce(assignment.job), "resources": resources}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Results have come through `Receiver` by now, and losses go through `TrialEvents`."""

    def save(self, checkpoint_path: str) -> None:
        """The run folder is the record, so Tune has nothing to save."""


class Handover(FIFOScheduler):
    """Gives a freed actor to the oldest trial that can use it, and whose own actor is not already starting."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher
        self.freed: Demand | None = None  # the request of the actor that was released last

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        """Tune asks at every step, so this is also where the dispatcher learns which jobs have found a place."""
        out, waiting = self.dispatcher.out, []
        for trial in tune_controller.get_trials():
            if trial.status == "PENDING" and trial.trial_id in out:
                out[trial.trial_id].placed = internals.has_a_place(tune_controller, trial)
                if not out[trial.trial_id].placed:
                    waiting.append(trial)
        fitting = [trial for trial in waiting if out[trial.trial_id].request == self.freed]
        return next(iter(fitting + waiting), None)

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: Any) -> None:
        """Note what kind of actor has been freed."""
        self.freed = Demand(*(trial.placement_group_factory.required_resources.get(key, 0) for key in ("CPU", "GPU")))

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune's last snapshot would pickle the whole plan


class Receiver(tune.Stopper):
    """Takes in each step's result, and ends a trial once its job is done and its actor is needed elsewhere."""

    def __init__(self, dispatcher: Dispatcher, should_stop: Callable[[], bool]) -> None:
        self.dispatcher, self.should_stop = dispatcher, should_stop
        self.failure: OSError | None = None
        self._idle: dict[str, tuple[Demand, float]] = {}  # by trial: its actor's request, and since when it idles

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        dispatcher = self.dispatcher
        if "gpu" in result:
            dispatcher.checked(result["gpu"])
        if delivery := result["outcome"].take():
            request = dispatcher.out[trial_id].request
            try:
                dispatcher.record(trial_id, *delivery)
            except OSError as error:  # such as a full disk
                self.failure = error
                return True
            if trial_id not in dispatcher.out:
                self._idle[trial_id] = request, time.monotonic()
        if trial_id not in self._idle:
            return False
        request, since = self._idle[trial_id]
        if not dispatcher.should_release(request, time.monotonic() - since):
            return False
        del self._idle[trial_id]
        return True

    def stop_all(self) -> bool:
        """Whether the sweep should end now."""
        return self.failure is not None or self.should_stop()

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Silent(TrialProgressCallback):
    """Stands in for Tune's own, which announces a job without a result whatever the verbosity."""

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """Print nothing."""


class TrialEvents(tune.Callback):
    """Tells the dispatcher of starts and deaths, and keeps the displays up to date."""

    def __init__(self, dispatcher: Dispatcher, on_step: Callable[[], None]) -> None:
        self.dispatcher, self.on_step, self.waiting = dispatcher, on_step, Waiting(dispatcher)

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """Its job has found a place."""
        self.dispatcher.out[trial.trial_id].placed = True

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """Only a dead worker or node gets here: a job's own errors are outcomes."""
        self.dispatcher.lost(trial.trial_id, str(trial.get_error()))

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        """Tune walks its list of trials at every step, so the finished ones are dropped from it."""
        if len(trials) > 4 * len(self.dispatcher.out) + 32:
            trials[:] = [trial for trial in trials if not trial.is_finished()]
        self.waiting.update()
        self.on_step()


def run_on_tune(
    dispatcher: Dispatcher,
    data: dict[str, Dataset],
    should_stop: Callable[[], bool],
    on_step: Callable[[], None],
    trainable: type[JobTrainable] = JobTrainable,
    callbacks: Sequence[tune.Callback] = (),
) -> None:
    """Run the dispatcher's jobs on the connected Ray, until its plan is done or `should_stop`.

    Args:
        dispatcher: Chooses each job and what it asks for, and takes in the outcomes.
        data: Each fold's data, by its prefix.
        should_stop: Asked between any two of Tune's steps.
        on_step: Called after each of them.
        trainable: What the actors run.
        callbacks: Are told of each trial that ends.
    """
    receiver = Receiver(dispatcher, should_stop)
    experiment = Experiment(dispatcher, callbacks, should_stop)
    folds = {prefix: ray.put(fold) for prefix, fold in data.items()}
    with (
        python_variables(TUNE_ENVIRONMENT),
        internals.no_census_of_callbacks(),
        internals.actors_in_warm_workers(),
        internals.saving_only(experiment.trials),
        mock.patch.object(logging.getLogger("ray.tune"), "level", logging.CRITICAL),
    ):
        tune.run(
            tune.with_parameters(trainable, folds=folds, slice_seconds=slice_seconds()),
            search_alg=Feed(dispatcher),
            scheduler=Handover(dispatcher),
            stop=receiver,
            callbacks=[TrialEvents(dispatcher, on_step), experiment, Silent()],
            num_samples=-1,
            reuse_actors=True,
            name=experiment.path.name,
            storage_path=str(experiment.path.parent),
            storage_filesystem=LocalFileSystem(),
            trial_name_creator=job_name,
            trial_dirname_creator=job_name,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            raise_on_failed_trial=False,
            verbose=0,
        )
    experiment.tidy()
    gc.collect()  # Tune's handles must go while Ray is up: freed during its shutdown, they end the process
    if receiver.failure:
        raise receiver.failure
