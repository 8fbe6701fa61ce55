"""Every use of a private name of Ray's. Without each of them a sweep would be unsafe, or slower by a second or more.

`tests/cluster` has a test for each, starting from `test_internals.py`. Run them before allowing another version of Ray.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


@contextmanager
def loopback_only() -> Iterator[None]:
    """Make this process's own sockets, and the address that it gives Ray's daemons, loopback.

    Ray reads the public switch for this when it is imported, and a user's notebook may have imported it already.
    """
    with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def no_copy_of_the_working_folder() -> Iterator[None]:
    """Under `uv run`, Ray would pack the working folder, data and all. It reads this switch at import too."""
    with mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        yield


@contextmanager
def signals_left_alone() -> Iterator[None]:
    """Keep this process's own handler for SIGTERM, which lets Ray finish starting and then stops the sweep.

    `ray.init` installs two of its own. One exits from the middle of the start, which can crash the process, and the
    other aborts. Either can dump the data into a core file, and neither is removed when Ray shuts down.
    """
    with (
        mock.patch("ray._private.utils.set_sigterm_handler"),
        mock.patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def separate_token() -> Iterator[None]:
    """Ray keeps the first token that a process sees. A private Ray must neither take the user's, nor replace it."""
    AuthenticationTokenLoader.instance().reset_cache()
    try:
        yield
    finally:
        AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def daemons_killed_at_once() -> Iterator[None]:
    """`ray.shutdown` would wait a second for the raylet, and then kill it. A private Ray has nothing to save."""
    kill = Node.kill_all_processes

    def at_once(node: Node, **options: Any) -> None:
        kill(node, **options | {"allow_graceful": False})

    with mock.patch.object(Node, "kill_all_processes", at_once):
        yield


@contextmanager
def actors_in_warm_workers() -> Iterator[None]:
    """Let Tune's actors move into the workers that imported torch while the driver was busy.

    Tune gives its actors environment variables of their own, the driver's AWS keys among them, and such an actor
    needs a new process. Importing everything twice adds over a fifth to a small sweep.
    """
    from ray.tune.execution import class_cache  # here, so that Ray can start before Tune is imported

    with mock.patch.multiple(class_cache, DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=()):
        yield


@contextmanager
def no_census_of_callbacks() -> Iterator[None]:
    """For its usage statistics, even when they are off, Tune imports MLflow and every other tracker that it finds.

    That takes over a second, and the imports add environment variables while Ray's threads are reading them.
    """
    with mock.patch("ray.air._internal.usage.tag_callbacks"):
        yield


def has_a_place(controller: Any, trial: Any) -> bool:
    """Whether a pending trial's actor has its resources, and is starting.

    Tune hands a freed actor to the oldest pending trial, and kills the one that was starting for it. When trials
    end more often than an actor takes to start, no new actor ever comes up, and a new node stays idle.
    """
    inner = controller._tune_controller
    actor = inner._trial_to_actor.get(trial)
    return actor is not None and inner._actor_manager.is_actor_started(actor)


def name_steps(trial: Any, name: str) -> None:
    """Give the trial's next steps this name in Ray's dashboard. An actor's own name stays that of its first trial."""
    actor = trial.temporary_state.ray_actor
    vars(actor).pop("train", None)
    actor.train = actor.train.options(name=f"JobTrainable {name}")


@contextmanager
def saving_only(trials: list[Any]) -> Iterator[None]:
    """Tune's snapshots hold only these trials, and Tune does not load the last one, with its pickles, at the end."""

    def states(controller: Any) -> dict[str, Any]:
        return {trial.trial_id: trial.get_json_state() for trial in trials}

    with (
        mock.patch("ray.tune.execution.tune_controller.TuneController._get_trial_checkpoints", states),
        mock.patch("ray.tune.tune.ExperimentAnalysis"),
    ):
        yield


def keep_no_averages(trial: Any) -> None:
    """A trial with one result needs none over its last 5 and 10. They would be most of its snapshot."""
    trial.run_metadata._n_steps = []


def wandb_in_turn(environment: dict[str, str], seconds: float) -> Any:
    """Ray's callback class for W&B, changed so that its actors have this environment and work one at a time.

    Ray starts two processes for each trial, however many are still sending, and hides their errors. On a cluster they
    would lack `WANDB_MODE=offline`. It would also send the path of the trial's folder.
    """
    from ray.air.integrations import wandb

    class Actor(wandb._WandbLoggingActor):
        def run(self) -> None:
            os.environ.update(environment)
            self._logdir = ""
            super().run()
            self._wandb.teardown()  # or it prints a traceback when it is ended

    class WandbLoggerCallback(wandb.WandbLoggerCallback):
        _logger_actor_cls = Actor

        def log_trial_end(self, trial: Any, failed: bool = False) -> None:
            sending = self._trial_logging_futures[trial]
            super().log_trial_end(trial, failed)
            try:
                ray.get(sending, timeout=seconds)
            finally:
                self.on_experiment_end([])  # ends the actors

    return WandbLoggerCallback
