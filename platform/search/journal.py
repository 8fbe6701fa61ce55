"""Optuna's journal, which follows the trials on disk: a study for each method that is searched."""

import math
import warnings
from datetime import datetime, timedelta
from typing import Literal

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from platform.fronts import pareto
from platform.search.samplers import distribution
from platform.store.folder import TRIAL, Run, read_run_file
from platform.store.records import RunInfo, Trial
from search_spaces.schema import MethodSpace, Space, slug
from trainables.base.saving import write_whole
from trainables.metrics.names import metric


class Study:
    """Optuna numbers trials as they come. So each waits for those before it, and Trial 17 is `cicfm-0017`."""

    def __init__(
        self, storage: JournalStorage, run: Run, info: RunInfo, entry: MethodSpace, left_out: set[str]
    ) -> None:
        self._run, self._info, self._entry, self._left_out = run, info, entry, left_out
        self._waiting: dict[str, Trial] = {}
        self._count = 0
        directions: list[Literal["maximize", "minimize"]] = [
            "maximize" if metric(name).maximise else "minimize" for name in info.objectives
        ]
        self._study = optuna.create_study(storage=storage, study_name=info.prefix + entry.name, directions=directions)
        with warnings.catch_warnings(action="ignore"):  # marked as experimental
            self._study.set_metric_names([f"val_{name}" for name in info.objectives])

    def tell(self, trial: Trial) -> None:
        """One of its trials has ended."""
        self._waiting[trial.name] = trial
        while self._next in self._waiting or self._next in self._left_out:
            self._add_next()

    def close(self) -> None:
        """Add the trials that still wait, and then the unconstrained model, which has none of the settings."""
        last = max((int(name.rpartition("-")[2]) for name in self._waiting), default=-1)
        while self._count <= last:
            self._add_next()
        info = self._info
        plain = {name for name, method in info.methods.items() if method.unconstrained}
        trials = [own for own in self._run.trials.values() if own.method in plain and self._run.info_of(own) is info]
        if self._entry.name not in plain and (baseline := pareto.most_accurate(trials, info.objectives)):
            self._study.add_trial(self._frozen(baseline))

    @property
    def _next(self) -> str:
        return f"{self._info.prefix}{slug(self._entry.name)}-{self._count:04}"

    def _add_next(self) -> None:
        trial = self._waiting.pop(self._next, None)
        gap = {"trial": self._next, "note": "unfinished, or of an earlier space"}
        self._study.add_trial(self._frozen(trial) if trial else create_trial(state=TrialState.WAITING, user_attrs=gap))
        self._count += 1

    def _frozen(self, trial: Trial) -> FrozenTrial:
        ranges = self._entry.ranges if trial.method == self._entry.name else {}
        values = [trial.mean("val", name) for name in self._info.objectives]
        sound = trial.status == "ok" and all(map(math.isfinite, values))
        frozen = create_trial(
            state=TrialState.COMPLETE if sound else TrialState.PRUNED if trial.status == "pruned" else TrialState.FAIL,
            params={key: trial.settings[key] for key in ranges},
            distributions={key: distribution(span) for key, span in ranges.items()},
            values=values if sound else None,
            user_attrs={"trial": trial.name},
        )
        ended = datetime.fromtimestamp((self._run.folder(trial.name) / TRIAL).stat().st_mtime)
        frozen.datetime_start, frozen.datetime_complete = ended - timedelta(seconds=trial.seconds), ended
        return frozen


def new_studies(run: Run, space: Space) -> dict[tuple[str, int, str], Study]:
    """By data set, fold and method. The journal starts afresh, so it agrees with the record however a sweep ended."""
    (run.path / "study.log.lock").unlink(missing_ok=True)
    write_whole(run.path / "study.log", b"")
    storage = JournalStorage(JournalFileBackend(str(run.path / "study.log")))
    left_out = set(read_run_file(run.path).trials_left_out)
    return {
        (*info.key, name): Study(storage, run, info, space.methods[name], left_out)
        for info in run.infos
        for name in info.methods
        if space.methods[name].ranges
    }
