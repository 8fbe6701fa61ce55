"""Tells trackers and a user's callbacks of each trial that has ended, without letting them hold up the sweep."""

import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ray import tune

from platform.console import err
from platform.execute.ray import internals

PROJECT = "fairsweep"  # unless the service's own variable names another
PATIENCE_SECONDS = 60  # at the end of a sweep, for each trial that is still to be sent
HURRIED_SECONDS = 5  # and for all of them, once the sweep has been told to stop

# Unless these are off, W&B also sends the command line, code, git state, packages, console and the machine's details.
WANDB_SETTINGS = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": PROJECT,
    "save_code": False,
    "silent": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def tracker(name: str, run: Path) -> tune.Callback:
    """Ray's own callback for `mlflow` or `wandb`, set up from the service's environment variables."""
    if name == "wandb":
        own = {key: value for key, value in os.environ.items() if key.startswith("WANDB_")}
        own["WANDB_DIR"] = str(Path(own.get("WANDB_DIR", run / "tune")).resolve())
        callback = internals.wandb_in_turn(own | {"WANDB_ERROR_REPORTING": "false"}, PATIENCE_SECONDS)
        project, group = own.get("WANDB_PROJECT", PROJECT), own.get("WANDB_RUN_GROUP", run.name)
        return callback(project, group, upload_timeout=0, settings=WANDB_SETTINGS)
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # by default it tries for minutes
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    experiment = os.environ.get("MLFLOW_EXPERIMENT_NAME", PROJECT)
    return MLflowLoggerCallback(
        os.environ.get("MLFLOW_TRACKING_URI"), experiment_name=experiment, tags={"run": run.name}
    )


class Relay:
    """Calls one callback in a thread of its own. If that fails, it misses one trial, and is tried with the next."""

    def __init__(self, callback: tune.Callback, trials: Sequence[Any]) -> None:
        self._callback, self._trials, self._name = callback, trials, type(callback).__name__
        self._queue: queue.SimpleQueue[tuple[Any, dict[str, Any]] | None] = queue.SimpleQueue()
        self._is_set_up = self._is_closing = self._gave_up = self._has_warned = False
        self._sent, self._heard = 0, 0.0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def send(self, trial: Any, result: dict[str, Any]) -> None:
        """Returns at once. The settings are in `trial.config`: left in the result, MLflow takes them for metrics."""
        self._queue.put((trial, {key: value for key, value in result.items() if key != "config"}))

    def _work(self) -> None:
        self._attempt(lambda: None)  # so that a wrong address or key is told at once
        while (item := self._queue.get()) and not self._gave_up:
            if self._attempt(self._tell, *item):
                self._sent, self._heard = self._sent + 1, time.monotonic()
            elif self._is_closing:
                break
        if self._is_set_up and not self._gave_up:
            self._attempt(lambda: self._callback.on_experiment_end(trials=list(self._trials)))

    def _attempt(self, call: Callable[..., None], *arguments: Any) -> bool:
        try:
            if not self._is_set_up:
                self._callback.setup()
                self._is_set_up = True
            call(*arguments)
        except Exception as error:  # another's code, or a service that is down
            if not self._has_warned:
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
                err.print(f"Warning: {self._name} failed, and the sweep goes on. {cause}")
            self._has_warned = True
            return False
        return True

    def _tell(self, trial: Any, result: dict[str, Any]) -> None:
        callback, about = self._callback, {"iteration": self._sent, "trials": list(self._trials), "trial": trial}
        callback.on_trial_start(**about)
        try:
            callback.on_trial_result(**about, result=result)
        finally:
            (callback.on_trial_error if result["status"] == "failed" else callback.on_trial_complete)(**about)

    def close(self, is_hurried: Callable[[], bool]) -> None:
        """Wait for what is still to be sent, for as long as the callback is taking it in."""
        self._is_closing = True
        self._queue.put(None)
        self._heard = unhurried = time.monotonic()
        self._thread.join(2)
        if self._thread.is_alive():
            err.print(f"Waiting for {self._name}, which has {self._sent} of {len(self._trials)} trials")
        while self._thread.is_alive() and time.monotonic() < min(
            self._heard + PATIENCE_SECONDS, unhurried + HURRIED_SECONDS
        ):
            self._thread.join(0.1)
            unhurried = unhurried if is_hurried() else time.monotonic()
        self._gave_up = True
        if missed := len(self._trials) - self._sent:
            err.print(f"Warning: {self._name} missed {missed} of {len(self._trials)} trials. The run folder has all")
