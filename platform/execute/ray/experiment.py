"""What Tune keeps of a sweep: one experiment under `tune/`, with the name, settings and figures of each trial."""

import shutil
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from ray import tune
from ray.tune.logger import JsonLoggerCallback

from platform.execute.ray import internals
from platform.execute.ray.dispatch import Dispatcher
from platform.execute.ray.trackers import Relay
from platform.fronts.privacy import DECIMALS, Sharing, described_counts
from platform.store.records import RunInfo, Trial
from trainables.jobs.job import Job, TrialJob
from trainables.metrics.names import METRICS


def shared_figures(trial: Trial, info: RunInfo, sharing: Sharing) -> dict[str, float]:
    """The trial's validation figures, with no more of a small group in them than the page has."""
    names = [name for name in trial.metrics if name in info.objectives or (name in METRICS and sharing.may_plot(name))]
    figures = sharing.figures({name: trial.mean("val", name) for name in names})
    return {name: round(float(value), DECIMALS) if sharing.rounds else value for name, value in figures.items()}


def job_name(trial: Any) -> str:
    """What a new trial of Tune's is called."""
    return trial.config["job"].content.name


class Experiment(tune.Callback):
    """Tune runs every job as a trial. Only the sweep's own trials are logged and saved, each once it is on disk.

    So no logger meets a parent, an audit, an idle step, or an attempt whose worker died.

    Args:
        dispatcher: Knows which jobs have ended. Every figure is taken from its plan's record.
        callbacks: Trackers, and the user's own.
        should_stop: Whether the sweep has been told to stop.
    """

    def __init__(
        self, dispatcher: Dispatcher, callbacks: Sequence[tune.Callback], should_stop: Callable[[], bool]
    ) -> None:
        self.dispatcher, self.should_stop = dispatcher, should_stop
        self.run = run = dispatcher.plan.run
        self.path = run.path.resolve() / "tune" / datetime.now().strftime("sweep_%Y-%m-%d_%H-%M-%S")
        self.trials: list[Any] = []  # Tune's own, of those that have ended
        self._sharing = {
            info.key: Sharing.of(described_counts(info.data).values(), info.min_group) for info in run.infos
        }
        self._logger = JsonLoggerCallback()
        self._relays = [Relay(callback, self.trials) for callback in callbacks]
        self._awaited: set[str] = set()  # the ids of Tune's trials that are ours too, and are running

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """The actor has the job now, so Tune need not keep it, nor its weights."""
        job: Job = trial.config["job"].take()
        internals.name_steps(trial, job.name)
        if isinstance(job, TrialJob):
            self._awaited.add(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Any, **info: Any) -> None:
        """Tune keeps `result` as the trial's last. So it becomes the trial's figures, and idle steps repeat them."""
        ended = trial.trial_id not in self.dispatcher.out
        if ended:
            internals.name_steps(trial, "idle")
        result.clear()
        result.update((ended and self._logged(trial)) or trial.run_metadata.last_result)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """A trial whose workers die again and again has ended too."""
        if result := self._logged(trial):
            trial.update_last_result(result)

    def _logged(self, trial: Any) -> dict[str, Any] | None:
        """Log the trial and return its result, unless it is not ours, was logged before, or is to run again."""
        record = self.run.trials.get(str(trial)) if trial.trial_id in self._awaited else None
        self._awaited.discard(trial.trial_id)
        if record is None or record.status == "stopped":
            return None
        config = {key: getattr(record, key) for key in ("method", "variant", "dataset", "fold")} | record.settings
        trial.set_config(config)
        trial.set_experiment_tag(record.name)
        trial.evaluated_params = config
        internals.keep_no_averages(trial)
        info = self.run.info_of(record)
        result = {"trial": record.name, "status": record.status, "time_total_s": record.seconds}
        result |= shared_figures(record, info, self._sharing[info.key])
        result |= {"trial_id": trial.trial_id, "training_iteration": 1, "done": True, "config": config}
        self.trials.append(trial)
        self._logger.log_trial_result(0, trial, result)
        self._logger.log_trial_end(trial)
        for relay in self._relays:
            relay.send(trial, result)
        return result

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        """The callbacks must have written their files before Tune's last snapshot copies them."""
        if self._relays and (self.dispatcher.plan.done or self.should_stop()):
            self.on_experiment_end(trials)

    def on_experiment_end(self, trials: list[Any], **info: Any) -> None:
        """Let the callbacks catch up."""
        while self._relays:
            self._relays.pop().close(self.should_stop)

    def tidy(self) -> None:
        """Remove the folders that Tune made for its other trials."""
        own = {trial.relative_logdir for trial in self.trials}
        for folder in self.path.glob("*/"):
            if folder.name not in own:
                shutil.rmtree(folder, ignore_errors=True)
