"""The trials of a user's own Tuner as a sweep's: the space that they came from, and their places in a run folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from platform.search.method_search import MethodSearch
from platform.store.writer import Writer
from search_spaces.schema import Space
from trainables.base.errors import BadInput
from trainables.data.dataset import Dataset
from trainables.jobs.job import WEIGHTS
from trainables.jobs.tuned import TunedTrial
from trainables.methods.registry import MethodRef
from trainables.methods.shared.graph_settings import OnBackboneSettings


def finished_trials(results: Any) -> list[TunedTrial]:
    """Those of a `ResultGrid` that trained to their end, and of equal ones the first."""
    found: dict[str, TunedTrial] = {}
    for result in results:
        if result.checkpoint and not result.error:
            with result.checkpoint.as_directory() as folder:
                if trial := TunedTrial.read(Path(folder)):
                    found.setdefault(trial.record.model_dump_json(), trial)
    if not found:
        raise BadInput("no trial of this Tuner has a checkpoint from the end of its training")
    if len({(own.method, own.seeds, own.threshold, own.data) for own, _ in found.values()}) > 1:
        raise BadInput("the trials must have one method and one data set, with the same seeds and threshold")
    return list(found.values())


def space_of(trials: Sequence[TunedTrial]) -> dict[str, Any]:
    """A space whose search these trials use up, beside an unconstrained model of the same kind."""
    first, entry, fixed = trials[0].record, dict[str, Any](), dict[str, Any]()
    for key in dict.fromkeys(key for record, _ in trials for key in record.keys):
        values = list({json.dumps(record.settings[key]): record.settings[key] for record, _ in trials}.values())
        if len(values) > 1:
            entry[key] = {"choice": values}
        else:
            fixed[key] = values[0]
    name = first.method.rpartition(":")[2]
    methods = {name: {"method": first.method} | fixed | entry}
    method = MethodRef.find(first.method)
    if not method.settings_class.unconstrained:
        methods |= _unconstrained(method, fixed)
    return {"trials": len(trials), "seeds": first.seeds, "threshold": first.threshold, "methods": methods}


def _unconstrained(method: MethodRef, fixed: dict[str, Any]) -> dict[str, Any]:
    """The entry of the same model without a penalty. With its schedule, it shares the trials' encoder or backbone."""
    if not method.is_network:
        return {"trees": {}}
    if issubclass(method.settings_class, OnBackboneSettings):  # whose own `steps` and `width` are not the backbone's
        of_backbone = ("backbone", "network_settings", "read_attribute")
        fixed = {key.removeprefix("backbone_"): value for key, value in fixed.items() if key.startswith(of_backbone)}
    name = "gat" if method.settings_class.on_graphs else "plain"
    return {name: {key: value for key, value in fixed.items() if key in MethodRef(name).settings_class.model_fields}}


def require_same_data(trials: Sequence[TunedTrial], data: Dataset) -> None:
    """Scores of other rows would be wrong, and those of another split would flatter."""
    if trials[0].record.data != data.checksum():
        raise BadInput("the Tuner's trials trained on other data or another split. Give what `platform.data.load` got")


def store(trials: Sequence[TunedTrial], space: Space, writer: Writer) -> None:
    """Put them in a new run folder as unfinished trials that have all their weights, so the sweep only scores them."""
    entry = next(iter(space.methods.values()))
    search = MethodSearch(entry, space, writer.run.folds[0], writer.left_out)
    for index, (record, weights) in enumerate(trials):
        trial = search.add({key: record.settings[key] for key in entry.ranges}, index)
        writer.save_trial(trial, {WEIGHTS: weights})
