"""One method's share of one fold: its trials, then the ablations at its knee."""

import math
from itertools import count
from typing import Any

from platform.fronts import pareto
from platform.search.chooser import Chooser
from platform.search.observation import Observation, Params
from platform.store.folder import Run
from platform.store.records import FORMAT, Trial
from search_spaces.schema import MethodSpace, Space, slug
from trainables.base.digest import digest


class MethodSearch:
    """Proposes trials in order. Those of earlier spaces that fit this one count towards the budget, and inform it.

    Args:
        entry: The method, and what to search.
        space: The space that it is in.
        fold: The run of one fold.
        left_out: The names of stored trials that do not fit the space, which no new trial may take.
    """

    def __init__(self, entry: MethodSpace, space: Space, fold: Run, left_out: set[str]) -> None:
        self.entry, self.info, self._left_out = entry, fold.info, left_out
        self.key = digest(self.info.space.methods[entry.name])
        stored = [trial for trial in fold.trials.values() if trial.method == entry.name]
        self._ablations = {(trial.base, trial.variant): trial for trial in stored if trial.variant}
        searched = [trial for trial in stored if not trial.variant]
        earlier = [trial for trial in searched if trial.search != self.key]
        own = [trial for trial in searched if trial.search == self.key]
        # The earlier trials take the first places, and each of this search's own stands at its index after them.
        self._first_own = len(earlier)
        self.trials = dict(enumerate(earlier)) | {len(earlier) + trial.index: trial for trial in own}
        self._stored_names = {trial.name for trial in searched}
        self._all_names = (f"{self.info.prefix}{slug(entry.name)}-{number:04}" for number in count())
        self._places = {trial.name: place for place, trial in self.trials.items()}
        self.chooser = Chooser(entry, space.file.sampler, space.file.sampler_seed, self.info.objectives)
        self.chooser.inherit([self.params(trial) for trial in earlier])
        for trial in own:
            self.chooser.remember(self.params(trial))
        self.budget = self._budget()
        self._next = 0
        self._history: list[Observation] = []  # of places 0, 1, … up to the first that is not finished

    def _budget(self) -> int:
        """If earlier trials have spent it all, the opening still runs where they have never been."""
        budget = self.info.methods[self.entry.name].budget
        if self._first_own >= budget:
            budget = self._first_own + min(len(self.chooser.opening), budget)
        return int(max(min(budget, self.chooser.size), max(self.trials, default=-1) + 1))

    def params(self, trial: Trial) -> Params:
        """The trial's values of the searched settings."""
        settings = self.entry.method.settings(trial.settings)
        return {key: getattr(settings, key) for key in self.entry.ranges}

    def _finished(self, place: int) -> bool:
        return place in self.trials and self.trials[place].status != "stopped"

    def _settled(self) -> int:
        while self._finished(len(self._history)):
            trial = self.trials[len(self._history)]
            costs = pareto.costs([trial], self.info.objectives)[0].tolist()
            sound = trial.status != "failed" and all(map(math.isfinite, costs))
            self._history.append(Observation(self.params(trial), costs if sound else None))
        return len(self._history)

    @property
    def complete(self) -> bool:
        """Whether every trial of its budget has ended."""
        return self._settled() >= self.budget

    @property
    def remaining(self) -> int:
        """How many trials of its budget have not ended."""
        return sum(not self._finished(place) for place in range(self.budget))

    def propose(self, window: int) -> Trial | None:
        """The next trial; None if there is none, or if it must wait for a result.

        Trial k learns from trials 0 to k − `window` and no others, so the order in which trials happen to
        finish changes nothing.
        """
        while self._finished(self._next):
            self._next += 1
        place, index = self._next, self._next - self._first_own
        seen = self._seen(place, window)
        if place >= self.budget or self._settled() < seen:
            return None
        if place not in self.trials:
            pending = [self.params(self.trials[other]) for other in range(seen, place)] if seen else []
            self.add(self.chooser.choose(index, self._history[:seen], pending), index)
        self._next += 1
        return self.trials[place]

    def add(self, params: Params, index: int) -> Trial:
        """Make this the search's own trial with that number."""
        place = self._first_own + index
        self.trials[place] = trial = self._trial(self._unused_name(), params, index=index)
        self._places[trial.name] = place
        return trial

    def _seen(self, place: int, window: int) -> int:
        """How many results the trial at this place learns from. It always waits for most of the opening."""
        if not self.chooser.learns(place - self._first_own):
            return 0
        return max(place - window + 1, self._first_own + max(len(self.chooser.opening) - 2, 0))

    def known_front(self, trial: Trial, window: int) -> list[Trial]:
        """The front of the trials that this one learned from."""
        seen = self._seen(self._places[trial.name], window)
        return pareto.front([self.trials[place] for place in range(seen)], self.info.objectives)

    def _unused_name(self) -> str:
        """The lowest number that is free, so a trial that a crash lost gets its name back."""
        return next(name for name in self._all_names if name not in self._stored_names and name not in self._left_out)

    def record(self, trial: Trial) -> None:
        """Take in a trial that has ended."""
        if trial.variant:
            self._ablations[trial.base, trial.variant] = trial
        else:
            self.trials[self._places[trial.name]] = trial

    @property
    def seconds_per_trial(self) -> float:
        """The mean of those that have finished; 0 before the first."""
        seconds = [trial.seconds for trial in self.trials.values() if trial.status == "ok"]
        return sum(seconds) / max(len(seconds), 1)

    def knee(self) -> Trial | None:
        """Of the front of its finished trials; or, if they are all useless, the most accurate one."""
        trials, objectives = self.trials.values(), self.info.objectives
        return pareto.knee(trials, objectives) or pareto.most_accurate(trials, objectives)

    def ablations(self, knee: Trial) -> list[Trial]:
        """One trial for each of the space's changes to the knee, finished or not."""
        trials = []
        # A knee from an earlier release may have had other defaults, which its variants must keep.
        start = self.params(knee) if knee.format == FORMAT else knee.settings
        for variant, changes in self.entry.ablations.items():
            name = f"{knee.name}-{slug(variant)}"
            while name in self._left_out:
                name += "_"
            new = self._trial(name, start | changes, variant=variant, base=knee.name, dropped=self.entry.drops[variant])
            trials.append(self._ablations.get((knee.name, variant), new))
        return trials

    def _trial(self, name: str, params: Params, **place: Any) -> Trial:
        method, info = self.entry.method, self.info
        settings = method.settings(self.entry.fixed | params, info.shape)
        values = settings.model_dump(mode="json")
        return Trial(
            name=name,
            dataset=info.data_name,
            fold=info.fold,
            method=self.entry.name,
            implementation=method.name,
            code=method.code_digest(values),
            search=self.key,
            settings=values,
            departures=settings.departures(info.shape),
            reads_attribute=settings.reads_attribute,
            bound=settings.bound,
            is_randomised=settings.is_randomised,
            **place,
        )
