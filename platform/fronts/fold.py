"""One fold of one data set: the fronts that its validation rows choose, and their figures on its test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from platform.fronts import pareto
from platform.fronts.disparities import Disparities, find_disparities
from platform.fronts.intervals import Bootstrap, Samples, metric_interval, person_draws
from platform.fronts.reference import is_twin, unlike_settings
from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.schema import CONSTANT
from trainables.base.process import side_by_side
from trainables.metrics.floor import on_fewer_people
from trainables.metrics.names import needs_dependence
from trainables.scoring.results import HeldOut
from trainables.scoring.splits import Split, Splits

COMPARED_POINTS = 5  # of each front: the test hypervolume of many points is the upper edge of their noise


@dataclass(frozen=True, eq=False)
class MethodFront:
    """One method of one run, in one fold."""

    name: str
    run: Run
    trials: list[Trial]  # of its search, which finished
    front: list[Trial]  # empty if they are all useless
    knee: Trial  # without a front, the most accurate trial stands in, as a reference and for ablations
    ranked: bool  # False if it closes its gap by moving a threshold, at a cost that the objectives cannot see
    splits: Splits | None = None  # in place of the stored ones, if it stands for one model with other decisions

    @property
    def unconstrained(self) -> bool:
        """Whether the method ignores fairness."""
        return self.name != CONSTANT and self.run.info.methods[self.knee.method].unconstrained

    @property
    def searched(self) -> list[str]:
        """The settings that its search varied."""
        return [] if self.name == CONSTANT else self.run.info.methods[self.knee.method].searched

    @property
    def most_accurate(self) -> Trial:
        """The first point of its front."""
        return self.front[0] if self.front else self.knee

    @property
    def ablated(self) -> Trial:
        """The trial that the ablations change: the knee, unless the sweep finished more of them at another."""
        trials = self.run.trials
        own = [t for t in reversed(trials.values()) if t.method == self.knee.method and t.status != "stopped"]
        bases = [trial.base for trial in own if trial.base in trials]
        return trials[max([self.knee.name, *bases], key=bases.count)]

    @property
    def ablations(self) -> dict[str, Trial]:
        """The variants of `ablated` that have begun, by name."""
        base = self.ablated.name
        return {trial.variant: trial for trial in self.run.trials.values() if trial.base == base}

    @property
    def variants(self) -> dict[str, dict[str, Any]]:
        """The changes that the space asks for, by the name of each variant."""
        return self.run.info.space.ablations.get(self.knee.method, {})


class Point(NamedTuple):
    """One trial, with the method that it belongs to."""

    entry: MethodFront
    trial: Trial

    def __hash__(self) -> int:
        return hash(self.trial.name)


def _split(point: Point, split: HeldOut) -> Split:
    return point.entry.splits[split] if point.entry.splits else point.entry.run.split(point.trial.name, split)


class FoldFronts:
    """The methods of one run, or of several on the same rows. Whatever reads scores may raise `DamagedTrial`."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.info, self.objectives = runs[0].info, runs[0].info.objectives
        distinct = len({run.path.name for run in runs}) == len(runs)
        self.runs = {run.path.name if distinct else str(place + 1): run for place, run in enumerate(runs)}
        self.finished: list[MethodFront] = []
        for name, run in self.runs.items():
            for method in run.info.methods:
                shared = sum(method in other.info.methods for other in runs) > 1
                self.finished += self._entry(f"{method} ({name})" if shared else method, run, method)
        self.entries = [entry for entry in self.finished if entry.front]
        self.constants = [entry for run in runs for entry in self._entry(CONSTANT, run, CONSTANT)][:1]
        self.split: Callable[[Point, HeldOut], Split] = lru_cache(maxsize=4)(_split)
        self.samples = cache(self._samples)

    def _entry(self, name: str, run: Run, method: str) -> list[MethodFront]:
        trials = [trial for trial in run.trials.values() if trial.method == method and trial.searched]
        knee = pareto.knee(trials, self.objectives) or pareto.most_accurate(trials, self.objectives)
        if knee is None:
            return []
        ranked = not pareto.gains_unseen(knee, self.objectives)
        front = [knee] if method == CONSTANT else pareto.front(trials, self.objectives)  # a constant may have no ratio
        return [MethodFront(name, run, trials, front, knee, ranked)]

    def _accuracy_cost(self, trial: Trial) -> float:
        return float(np.nan_to_num(pareto.costs([trial], self.objectives)[0, 0], nan=np.inf))

    @cached_property
    def baseline(self) -> Point:
        """The most accurate unconstrained model, useful or not; or, if the run has none, the most accurate of all.

        One that other trials start from, such as the user's own scores, comes before any other.
        """
        entries = [entry for entry in self.finished if entry.unconstrained] or self.entries or self.finished
        knees = [entry.knee for entry in self.entries]
        entries = [entry for entry in entries if any(knee.starts_from(entry.knee) for knee in knees)] or entries
        best = min(entries, key=lambda entry: self._accuracy_cost(entry.most_accurate))
        return Point(best, best.most_accurate)

    def reference(self, point: Point) -> Point:
        """The model to compare a trial with: the one without a penalty that is most like it.

        That is the unconstrained trial that it starts from, or one with the same settings; or else the trial's twin,
        with its penalty at zero; or else the nearest unconstrained trial. A run with none of these gives the method's
        most accurate trial.
        """
        entry, trial = point
        plain = [Point(other, own) for other in self.finished if other.unconstrained for own in other.trials]

        def distance(other: Point) -> tuple[int, int, float]:
            shared = trial.settings.keys() & other.trial.settings.keys()
            return len(unlike(point, other)), -len(shared), self._accuracy_cost(other.trial)

        plain.sort(key=distance)
        if plain and not unlike(point, plain[0]):
            return plain[0]
        finished = (other for other in entry.run.trials.values() if other.status == "ok")
        twins = [Point(entry, other) for other in finished if is_twin(entry.run.info, trial, other)]
        return [*twins, *plain, Point(entry, entry.most_accurate)][0]

    @cached_property
    def box(self) -> pareto.Box:
        """The hypervolume's box on validation. Without the constant predictor, the least accurate point stands in."""
        lasts = [entry.front[-1] for entry in self.constants or self.entries]
        return pareto.Box.between(max(lasts, key=self._accuracy_cost), self.baseline.trial, self.objectives)

    @cached_property
    def test_box(self) -> pareto.Box:
        """The same for test rows. Fewer rows show larger gaps by chance, so validation's are taken at their size."""
        val = self.split(self.baseline, "val")
        if (share := len(self.bootstrap.panel.y) / len(val.rows)) >= 0.9:
            return self.box
        found = on_fewer_people(val.panel, val.person, val.shipped, share)
        return self.box.with_gaps([found.get(name, np.nan) for name in self.objectives], self.objectives)

    def compared(self, entry: MethodFront, count: int = COMPARED_POINTS) -> list[Trial]:
        """The `count` points of a front that cover most on validation: those on which methods are compared."""
        places = self.box.best_points(pareto.costs(entry.front, self.objectives), count)
        return [entry.front[place] for place in sorted(places)]

    def volume(self, entry: MethodFront) -> float:
        """The validation hypervolume of a method's `compared` points."""
        return self.box.volume(pareto.costs(self.compared(entry), self.objectives))

    @cached_property
    def ranking(self) -> list[MethodFront]:
        """The fair methods by `volume`. Those that read the group come later, and randomised ones last."""
        fair = [entry for entry in self.entries if entry.ranked and not entry.unconstrained]
        return sorted(fair, key=lambda entry: (pareto.drawbacks(entry.knee), -self.volume(entry)))

    @cached_property
    def leader(self) -> Point:
        """The knee of the first method of the `ranking`; or, if there is none, the baseline."""
        return Point(self.ranking[0], self.ranking[0].knee) if self.ranking else self.baseline

    @cached_property
    def leaders_reference(self) -> Point:
        """The model that the leader is to improve on."""
        return self.reference(self.leader) if self.ranking else self.baseline

    @cached_property
    def disparities(self) -> Disparities:
        """Those of the leader's reference, on the validation rows. That model was not chosen for its gaps."""
        return find_disparities([self.split(self.leaders_reference, "val")], self.info.data.attributes, self.objectives)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """The one bootstrap of the test rows, which all the trials share."""
        split = self.split(self.baseline, "test")
        if self.info.sites:  # a person who is tested at two sites is drawn alike at both
            return Bootstrap.with_draws(split.panel, person_draws(np.arange(split.person.max() + 1))[split.person])
        return Bootstrap(split.panel, split.person, seed=self.info.fold)

    def _samples(self, point: Point) -> Samples:
        exact = [result.metrics for result in point.trial.results.on("test")]
        aside = bool(self.info.shape.classes) and not needs_dependence(self.objectives)
        return self.bootstrap.samples(self.split(point, "test").seeds.values(), exact, rough_dependence=aside)

    def front_rows(self) -> list[dict[str, Any]]:
        """A row for each point of each front, as `front.csv` holds them."""
        points = [Point(entry, trial) for entry in [*self.entries, *self.constants] for trial in entry.front]
        if not self.entries:
            return []
        first = self._front_row(points[0])  # this draws the bootstrap that the others share
        return [first, *side_by_side(self._front_row, points[1:])]

    def _front_row(self, point: Point) -> dict[str, Any]:
        entry, trial = point
        row: dict[str, Any] = {"trial": trial.name, "method": entry.name}
        row |= {"dataset": self.info.data_name, "fold": self.info.fold}
        row |= {"site": self.info.site} if self.info.sites else {}
        row |= {f"config.{key}": value for key, value in entry.run.config(trial).items()}
        row["knee"] = trial is entry.knee
        row["majority"] = bool(self.info.shape.classes) and trial.mean("val", "majority_share") >= 0.99
        row["reads_attribute"] = trial.reads_attribute
        for name in trial.metrics:
            value, low, high = metric_interval(name, self.samples(point)[name])
            row[f"val_{name}"] = trial.mean("val", name)
            row |= {f"test_{name}": value, f"test_{name}_lo": low, f"test_{name}_hi": high}
        return row


def unlike(point: Point, reference: Point) -> list[str]:
    """What a trial differs in from an unconstrained method's: settings, and perhaps the features."""
    if not reference.entry.unconstrained:
        return []
    named = [*point.entry.run.config(point.trial), *reference.entry.run.config(reference.trial)]
    same_inputs = point.entry.run.info.data.has_values_of(reference.entry.run.info.data)
    return unlike_settings(point.trial, reference.trial, named) + ([] if same_inputs else ["their features"])
