"""TensorBoard's events for one data set, whichever executor runs the trials.

Tune's own logger would need Ray in a small sweep, and gives the HParams tab the columns of whichever trial it finds
first. That tab ticks five of them, and its parallel coordinates leave out every trial that lacks one.
"""

import io
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from platform.store.records import RunInfo, Trial
from search_spaces.schema import Space, slug
from trainables.base.saving import write_whole

TICKED = 5  # columns of settings, by TensorBoard: those that are said to differ come first


class Board:
    """Only validation figures go here, where they might sway a choice."""

    def __init__(self, folder: Path, info: RunInfo, space: Space) -> None:
        self._folder, self._objectives = folder, info.objectives
        self._written: Counter[str] = Counter()
        entries = [space.methods[name] for name in info.methods]
        self._values: dict[str, list[Any]] = {
            "method": list(info.methods),
            "variant": ["", *(name for entry in entries for name in entry.ablations)],
            "fold": [0],
            "seconds": [0.0],
            "status": ["ok", "pruned", "failed"],
        }
        self._fields = list(self._values)
        for entry in entries:
            for key, span in entry.ranges.items():
                ablated = [changes[key] for changes in entry.ablations.values() if key in changes]
                self._values.setdefault(key, []).extend([*span.values, *ablated])
        self._numbers = {key for key, values in self._values.items() if all(map(_is_number, values))}
        kinds = {entry.name: entry.method.settings_class for entry in entries}
        penalties = {key: 0 for kind in kinds.values() for key in kind.fairer_when_higher}
        self._implied = {name: penalties if kind.unconstrained else {} for name, kind in kinds.items()}
        self._shown = {
            entry.name: {
                *entry.ranges,
                *(self._numbers & {*kinds[entry.name].model_fields, *self._implied[entry.name]}),
            }
            for entry in entries
        }
        for parent in (folder.parent, folder):
            parent.mkdir(mode=0o700, exist_ok=True)
        _write(folder, "columns", [_event(self._layout())])

    def _layout(self) -> Summary:
        """Ticks only columns that every trial has."""
        common = [key for key in self._values if all(key in shown for shown in self._shown.values())]
        ticked = list(dict.fromkeys(["method", *common, *self._fields]))[:TICKED]
        experiment = api_pb2.Experiment()
        for key, values in self._values.items():
            column = experiment.hparam_infos.add(name=key, type=api_pb2.DATA_TYPE_FLOAT64, differs=key in ticked)
            if key not in self._numbers:
                column.type = api_pb2.DATA_TYPE_STRING
                column.domain_discrete.extend(dict.fromkeys(map(str, values)))
        for name in self._objectives:
            experiment.metric_infos.add(name=api_pb2.MetricName(tag=f"val/{name}"))
        about = metadata.create_summary_metadata(plugin_data_pb2.HParamsPluginData(experiment=experiment))
        summary = Summary()
        value = summary.value.add(tag=metadata.EXPERIMENT_TAG, metadata=about)
        value.tensor.MergeFromString(metadata.NULL_TENSOR.SerializeToString())
        return summary

    def curves(self, trial: Trial, curves: list[dict[str, float]]) -> None:
        """Write the points that are new since the last call."""
        events = []
        for point in curves[self._written[trial.name] :]:
            values = {f"{k}/seed{point['seed']}": v for k, v in point.items() if k not in ("seed", "step")}
            events.append(_event(_scalars(values), int(point["step"])))
        self._written[trial.name] = len(curves)
        if events:
            _write(self._folder / trial.name, str(time.time_ns()), events)

    def result(self, trial: Trial) -> None:
        """Write the trial's row of the HParams tab. An unconstrained model's penalties are 0."""
        settings = self._implied[trial.method] | trial.settings
        values = {key: settings.get(key) for key in self._shown[trial.method]}
        values |= {key: getattr(trial, key) for key in self._fields}
        row: dict[str, Any] = {key: str(value) for key, value in values.items() if key not in self._numbers}
        row |= {key: value for key, value in values.items() if key in self._numbers and _is_number(value)}
        figures = _scalars({f"val/{name}": trial.mean("val", name) for name in self._objectives})
        short = trial.name.removeprefix(f"{slug(trial.dataset)}-")  # the table cuts long names off
        _write(self._folder / trial.name, "result", [_event(hparams_pb(row, short)), _event(figures)])


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _write(folder: Path, name: str, events: list[Event]) -> None:
    records = io.BytesIO()
    for event in events:
        RecordWriter(records).write(event.SerializeToString())
    folder.mkdir(mode=0o700, exist_ok=True)
    write_whole(folder / f"events.out.tfevents.{name}", records.getvalue())


def _scalars(values: dict[str, float]) -> Summary:
    return Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])


def _event(summary: Summary, step: int = 0) -> Event:
    return Event(wall_time=time.time(), step=step, summary=summary)
