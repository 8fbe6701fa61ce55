"""One method's share of a sweep: its trials, then the ablations at its knee."""

import math
from typing import Any

from platform.fronts import pareto
from platform.search.chooser import Chooser, Evidence, Params
from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.schema import MethodSpace, Space, slug


class MethodSearch:
    def __init__(self, study: MethodSpace, space: Space, run: Run) -> None:
        self.study, self.objectives, self.shape = study, run.info.objectives, run.info.shape
        self.chooser = Chooser(study, space.file.sampler, space.file.sampler_seed)
        self.budget = int(min(space.file.trials, self.chooser.size))
        own = [trial for trial in run.trials.values() if trial.method == study.name and not trial.variant]
        self.trials = {trial.index: trial for trial in own}
        for trial in own:
            self.chooser.remember(self.params(trial))
        self._next = 0
        self._history: list[Evidence] = []  # of trials 0, 1, … up to the first that is not finished

    def params(self, trial: Trial) -> Params:
        return {key: trial.settings[key] for key in self.study.ranges}

    def _finished(self, index: int) -> bool:
        return index in self.trials and self.trials[index].status != "stopped"

    def _settled(self) -> int:
        while self._finished(len(self._history)):
            trial = self.trials[len(self._history)]
            costs = pareto.costs([trial], self.objectives)[0].tolist()
            sound = trial.status == "ok" and all(map(math.isfinite, costs))
            self._history.append((self.params(trial), costs if sound else None))
        return len(self._history)

    @property
    def complete(self) -> bool:
        return self._settled() >= self.budget

    def propose(self, window: int) -> Trial | None:
        """The next trial; None if there is none, or if it must wait for a result.

        Trial k learns from trials 0 to k − `window` and no others, so the order in which trials happen to
        finish changes nothing.
        """
        while self._finished(self._next):
            self._next += 1
        index = self._next
        seen = max(index - window + 1, 0) if self.chooser.learns(index) else 0
        if index >= self.budget or self._settled() < seen:
            return None
        if index not in self.trials:
            params = self.chooser.choose(index, self._history[:seen])
            self.trials[index] = self._trial(f"{slug(self.study.name)}-{index:04}", params, index=index)
        self._next += 1
        return self.trials[index]

    def knee(self) -> Trial | None:
        return pareto.knee(self.trials.values(), self.objectives)

    def ablations(self, knee: Trial) -> list[Trial]:
        return [
            self._trial(f"{knee.name}-{slug(name)}", self.params(knee) | changes, variant=name, base=knee.name)
            for name, changes in self.study.ablations.items()
        ]

    def _trial(self, name: str, params: Params, **place: Any) -> Trial:
        settings = self.study.method.settings(self.study.fixed | params, self.shape)
        values = settings.model_dump(mode="json")
        return Trial(
            name=name,
            method=self.study.name,
            settings=values,
            reads_attribute=settings.reads_attribute,
            bound=settings.bound,
            **place,
        )
