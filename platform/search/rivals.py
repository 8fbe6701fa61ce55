"""The finished trials against which a long trial is judged half-way."""

from dataclasses import replace

import numpy as np

from platform.search.method_search import MethodSearch
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.jobs.pruning import Rival
from trainables.metrics.names import is_own
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import Split

LONG_SECONDS = 60  # a trial that is estimated to take longer may be pruned


def rivals_of(trial: Trial, search: MethodSearch, run: Run, window: int) -> tuple[Rival, ...]:
    """The front that the trial was chosen against. A short trial has none, nor has one that is only gaining seeds."""
    method, info = search.entry.method, search.info
    seconds = method.settings(trial.settings).as_trained(info.shape).estimated_seconds(info.shape) * info.space.seeds
    if not method.is_network or seconds <= LONG_SECONDS or trial.sizes:
        return ()
    if any(name == "cost" or is_own(name) for name in info.objectives):  # workers do not measure these
        return ()
    rivals = []
    for finished in search.known_front(trial, window):
        panel, scores = _first_seed(run.split(finished.name, "val"))
        measured = panel.measure(scores)
        rivals.append(Rival(finished.name, {name: float(measured[name][0]) for name in info.objectives}))
    return tuple(rivals)


def _first_seed(val: Split) -> tuple[Panel, Scores]:
    """Its own rows and scores. A gap on all the seeds' rows holds less noise, and would win unfairly."""
    rows = np.arange(len(val.rows)) if val.part is None else np.flatnonzero(val.part == 0)
    changes = {name: values[rows] for name, values in val.shipped.changes.items()}
    return val.panel.take(rows), replace(val.shipped.at(rows), changes=changes)
