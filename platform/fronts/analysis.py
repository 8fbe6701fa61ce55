"""Everything that a report says about one run or several: chosen on validation, measured on test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from platform.fronts import pareto
from platform.fronts.intervals import Bootstrap, Interval, interval, metric_interval, paired
from platform.store.folder import DamagedTrial, Run, with_config_first
from platform.store.records import Trial
from search_spaces.schema import CONSTANT
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import is_metric, metric, sign
from trainables.scoring.predictions import Split


@dataclass(frozen=True, eq=False)
class MethodFront:
    """One method of one run."""

    name: str
    run: Run
    trials: list[Trial]  # of its search, which finished
    front: list[Trial]
    knee: Trial

    @property
    def unconstrained(self) -> bool:
        return self.name != CONSTANT and self.run.info.methods[self.knee.method].unconstrained

    @property
    def searched(self) -> list[str]:
        return [] if self.name == CONSTANT else self.run.info.methods[self.knee.method].searched

    @property
    def ablations(self) -> list[Trial]:
        return [t for t in self.run.trials.values() if t.base == self.knee.name and t.status == "ok"]

    def label(self, trial: Trial | None = None) -> str:
        """The name, marked * if it reads the attribute, and † if this trial only predicts the majority."""
        flagged = trial is not None and trial.majority and self.name != CONSTANT
        return self.name + "*" * (trial or self.knee).reads_attribute + "†" * flagged


class Analysis:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, self.info = list(runs), runs[0].info
        for run in runs[1:]:
            for key, what in (("fingerprint", "data"), ("split_fingerprint", "splits")):
                if run.info.data[key] != self.info.data[key]:
                    raise BadInput(f"{runs[0].path} and {run.path} have different {what}, so they cannot be paired")
            if (run.info.min_group, run.info.shape.graph) != (self.info.min_group, self.info.shape.graph):
                raise BadInput(f"{runs[0].path} and {run.path} differ in min_group or edges, so they cannot be paired")
        self.objectives = self.info.objectives
        self._samples: dict[tuple[int, str], dict[str, Array]] = {}
        self._bootstrap: Bootstrap | None = None
        while True:  # a trial found to be damaged is set aside, which may change the front
            try:
                self._gather()
                break
            except DamagedTrial:
                continue

    def _gather(self) -> None:
        self.entries: list[MethodFront] = []
        for place, run in enumerate(self.runs):
            for method in run.info.methods:
                shared = sum(method in other.info.methods for other in self.runs) > 1
                distinct = len({other.path.name for other in self.runs}) == len(self.runs)
                name = f"{method} ({run.path.name if distinct else place + 1})" if shared else method
                self.entries += self._entry(name, run, method)
        constants = [entry for run in self.runs for entry in self._entry(CONSTANT, run, CONSTANT)]
        self.constant = constants[0] if constants else None
        for entry in self.everyone:
            for trial in entry.front + entry.ablations:
                self.samples(entry, trial)

    def _entry(self, name: str, run: Run, method: str) -> list[MethodFront]:
        trials = [trial for trial in run.trials.values() if trial.method == method and trial.searched]
        knee = pareto.knee(trials, self.objectives)
        return [MethodFront(name, run, trials, pareto.front(trials, self.objectives), knee)] if knee else []

    @property
    def everyone(self) -> list[MethodFront]:
        return self.entries + ([self.constant] if self.constant else [])

    def test(self, entry: MethodFront, trial: Trial) -> Split:
        return entry.run.split(trial.name, "test")

    def samples(self, entry: MethodFront, trial: Trial) -> dict[str, Array]:
        key = (id(entry.run), trial.name)
        if key not in self._samples:
            split = self.test(entry, trial)
            self._bootstrap = self._bootstrap or Bootstrap(split.panel, split.person)
            exact = [result.metrics for result in trial.results.on("test")]
            self._samples[key] = self._bootstrap.samples(split.seeds.values(), exact)
        return self._samples[key]

    def interval(self, entry: MethodFront, trial: Trial, name: str) -> Interval:
        return metric_interval(name, self.samples(entry, trial)[name])

    def difference(self, a: tuple[MethodFront, Trial], b: tuple[MethodFront, Trial], name: str) -> Interval:
        return paired(self.samples(*a)[name], self.samples(*b)[name])

    @cached_property
    def baseline(self) -> tuple[MethodFront, Trial]:
        """The most accurate unconstrained model; or, if the run has none, the most accurate of all."""
        entries = [entry for entry in self.entries if entry.unconstrained] or self.entries
        best = min(entries, key=lambda entry: pareto.costs(entry.front[:1], self.objectives)[0, 0])
        return best, best.front[0]

    @cached_property
    def floor(self) -> dict[str, float]:
        split = self.test(*self.baseline)
        return noise_floor(split.panel, next(iter(split.seeds.values())))

    @cached_property
    def box(self) -> pareto.Box:
        """Without the constant predictor's trial, the least accurate one stands in."""
        lasts = [entry.front[-1] for entry in self.everyone]
        worst = self.constant.knee if self.constant else lasts[pareto.costs(lasts, self.objectives)[:, 0].argmax()]
        return pareto.Box.between(worst, self.baseline[1], self.objectives)

    def validation_volume(self, trials: Sequence[Trial]) -> float:
        return self.box.volume(pareto.costs(trials, self.objectives))

    @cached_property
    def leader(self) -> MethodFront:
        """The fair method with the largest hypervolume on validation."""
        fair = [entry for entry in self.entries if not entry.unconstrained] or self.entries
        return max(fair, key=lambda entry: self.validation_volume(entry.front))

    def _points(self, entry: MethodFront) -> Array:
        """[seeds, 1 + replicates, front, objectives]."""
        each = [[sign(name) * self.samples(entry, t)[name] for name in self.objectives] for t in entry.front]
        return np.moveaxis(np.array(each), (2, 3), (0, 1))

    def _volumes(self, replicates: Array) -> Array:
        return np.array([self.box.volume(points) for points in replicates])

    def hypervolume(self, entry: MethodFront) -> Interval:
        value, low, high = interval(self._points(entry), self._volumes)
        return Interval(value, max(low, 0), min(high, 1))

    def lead(self, a: MethodFront, b: MethodFront) -> Interval:
        """The paired difference of their test hypervolumes."""
        first, second, cut = self._points(a), self._points(b), len(a.front)
        seeds = min(len(first), len(second))
        both = np.concatenate([first[:seeds], second[:seeds]], 2)
        return interval(both, lambda mean: self._volumes(mean[:, :cut]) - self._volumes(mean[:, cut:]))

    @cached_property
    def fairness_metrics(self) -> list[str]:
        """The objectives first, then every other whole-run fairness metric."""
        names = [*self.objectives, *(name for name in self.baseline[1].metrics if "." not in name)]
        return [name for name in dict.fromkeys(names) if is_metric(name) and metric(name).kind != "accuracy"]

    def front_frame(self) -> pd.DataFrame:
        rows = []
        for entry in self.everyone:
            for trial in entry.front:
                row: dict[str, Any] = {"trial": trial.name, "method": entry.name}
                row |= {f"config.{key}": value for key, value in entry.run.config(trial).items()}
                row |= {"knee": trial is entry.knee, "majority": trial.majority}
                row["reads_attribute"] = trial.reads_attribute
                for name in trial.metrics:
                    value, low, high = self.interval(entry, trial, name)
                    row[f"val_{name}"] = trial.mean("val", name)
                    row |= {f"test_{name}": value, f"test_{name}_lo": low, f"test_{name}_hi": high}
                rows.append(row)
        return with_config_first(pd.DataFrame(rows), after=2)
