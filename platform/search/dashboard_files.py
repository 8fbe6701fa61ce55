"""What the dashboards read: Optuna's journal and TensorBoard's events. Both follow the trials on disk."""

import io
import math
import time
import warnings
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from platform.search.hparams import HParamsColumns
from platform.search.samplers import distribution
from platform.store.folder import TRIAL, Run
from platform.store.records import Trial
from search_spaces.schema import Space
from trainables.base.saving import write_whole
from trainables.metrics.names import metric


class DashboardFiles:
    """The journal is written afresh from the `earlier` trials, so it agrees with them however the last sweep ended."""

    def __init__(self, run: Run, space: Space, earlier: list[Trial]) -> None:
        self.run, self.space = run, space
        self._written: Counter[str] = Counter()
        self._columns = HParamsColumns(run, space)
        _write_events(run.path / "tune" / "events.out.tfevents.columns", [_event(self._columns.layout())])
        journal = run.path / "study.log"
        (run.path / "study.log.lock").unlink(missing_ok=True)
        write_whole(journal, b"")
        storage = JournalStorage(JournalFileBackend(str(journal)))
        self._studies = {}
        for info in run.infos:
            directions: list[Literal["maximize", "minimize"]] = [
                "maximize" if metric(name).maximise else "minimize" for name in info.objectives
            ]
            for name in info.methods:
                study = optuna.create_study(storage=storage, study_name=info.prefix + name, directions=directions)
                with warnings.catch_warnings(action="ignore"):  # marked as experimental
                    study.set_metric_names(info.objectives)
                self._studies[info.key, name] = study
        for trial in sorted(earlier, key=lambda trial: trial.clock):
            self._tell(trial)

    def _tell(self, trial: Trial) -> None:
        info = self.run.info_of(trial)
        if trial.variant or trial.status == "stopped" or trial.method not in info.methods:
            return
        ranges = self.space.methods[trial.method].ranges
        values = [trial.mean("val", name) for name in info.objectives]
        sound = trial.status == "ok" and all(map(math.isfinite, values))
        entry = optuna.trial.create_trial(
            state=TrialState.COMPLETE if sound else TrialState.PRUNED if trial.status == "pruned" else TrialState.FAIL,
            params={key: trial.settings[key] for key in ranges},
            distributions={key: distribution(span) for key, span in ranges.items()},
            values=values if sound else None,
            user_attrs={"trial": trial.name},
        )
        ended = datetime.fromtimestamp((self.run.folder(trial.name) / TRIAL).stat().st_mtime)
        entry.datetime_start, entry.datetime_complete = ended - timedelta(seconds=trial.seconds), ended
        self._studies[info.key, trial.method].add_trial(entry)

    def curves(self, trial: Trial, curves: list[dict[str, float]], *more: Event) -> None:
        """Write the points that are new since the last call."""
        events = list(more)
        for point in curves[self._written[trial.name] :]:
            values = {f"{k}/seed{point['seed']}": v for k, v in point.items() if k not in ("seed", "step")}
            events.append(_event(_scalars(values), int(point["step"])))
        self._written[trial.name] = len(curves)
        folder = self.run.path / "tune" / trial.name
        folder.mkdir(mode=0o700, exist_ok=True)
        _write_events(folder / f"events.out.tfevents.{time.time_ns()}", events)

    def finished(self, trial: Trial, curves: list[dict[str, float]]) -> None:
        """Only validation figures go to the dashboards, where they might sway a choice."""
        self._tell(trial)
        objectives = _scalars({f"val/{name}": trial.mean("val", name) for name in self.run.info_of(trial).objectives})
        self.curves(trial, curves, _event(self._columns.row(trial)), _event(objectives))
        del self._written[trial.name]


def _write_events(file: Path, events: list[Event]) -> None:
    records = io.BytesIO()
    for event in events:
        RecordWriter(records).write(event.SerializeToString())
    write_whole(file, records.getvalue())


def _scalars(values: dict[str, float]) -> Summary:
    return Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])


def _event(summary: Summary, step: int = 0) -> Event:
    return Event(wall_time=time.time(), step=step, summary=summary)
