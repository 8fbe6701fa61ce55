"""The columns of TensorBoard's HParams tab.

Left to itself, the tab ticks the first five settings and the first five curves by name. Its parallel coordinates
then leave out every trial that lacks one of them, which is often all.
"""

from typing import Any

from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2
from tensorboard.plugins.hparams.summary_v2 import hparams_pb

from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.schema import CONSTANT, Space

TICKED = 5  # columns of settings, by TensorBoard: those that are said to differ come first


class HParamsColumns:
    """The objectives, the settings that the space varies, and which trial it is."""

    def __init__(self, run: Run, space: Space) -> None:
        self._run, entries = run, list(space.methods.values())
        self._varied = {entry.name: [*entry.ranges] for entry in entries}
        self._values: dict[str, list[Any]] = {
            "method": [*space.methods, CONSTANT],
            "variant": ["", *(name for entry in entries for name in entry.ablations)],
            "dataset": list(space.datasets),
            "fold": [0],
            "seconds": [0.0],
        }
        self._of_every_trial = list(self._values)
        for entry in entries:
            for key, span in entry.ranges.items():
                ablated = [changes[key] for changes in entry.ablations.values() if key in changes]
                self._values.setdefault(key, []).extend([*span.values, *ablated])

    def _is_number(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self._values[key])

    def layout(self) -> Summary:
        """Ticks the objectives, the method, and the settings of the first method that has any searched."""
        searched = next(filter(None, self._varied.values()), [])
        ticked = list(dict.fromkeys(["method", *searched, *self._of_every_trial]))[:TICKED]
        experiment = api_pb2.Experiment()
        for key, values in self._values.items():
            column = experiment.hparam_infos.add(name=key, type=api_pb2.DATA_TYPE_FLOAT64, differs=key in ticked)
            if not self._is_number(key):
                column.type = api_pb2.DATA_TYPE_STRING
                column.domain_discrete.extend(dict.fromkeys(map(str, values)))
        for name in dict.fromkeys(name for info in self._run.infos for name in info.objectives):
            experiment.metric_infos.add(name=api_pb2.MetricName(tag=f"val/{name}"))
        about = metadata.create_summary_metadata(plugin_data_pb2.HParamsPluginData(experiment=experiment))
        summary = Summary()
        value = summary.value.add(tag=metadata.EXPERIMENT_TAG, metadata=about)
        value.tensor.MergeFromString(metadata.NULL_TENSOR.SerializeToString())
        return summary

    def row(self, trial: Trial) -> Summary:
        """One trial's values in these columns."""
        values = {key: getattr(trial, key) for key in self._of_every_trial}
        values |= {key: trial.settings[key] for key in self._varied.get(trial.method, [])}
        return hparams_pb({key: v if self._is_number(key) else str(v) for key, v in values.items()}, trial.name)
