"""Everything that a report says about one split of one data set: chosen on validation, measured on test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from platform.fronts import pareto
from platform.fronts.comparison import Comparison, Finding, Outline, changes
from platform.fronts.disparities import Disparities, find_disparities
from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import Bootstrap, Estimate, Interval, Samples, estimate, metric_interval
from platform.fronts.privacy import Sharing, described_counts
from platform.fronts.reference import is_twin, unlike_settings
from platform.store.folder import DamagedTrial, Run
from platform.store.records import Trial
from search_spaces.schema import CONSTANT
from trainables.base.arrays import Array, mean_defined
from trainables.base.errors import BadInput
from trainables.base.process import side_by_side
from trainables.metrics.floor import noise_floor, on_fewer_people
from trainables.metrics.names import is_metric, metric, needs_dependence, sign
from trainables.scoring.splits import Split

COMPARED_POINTS = 5  # of each front: the test hypervolume of many points is the upper edge of their noise


@dataclass(frozen=True, eq=False)
class MethodFront:
    """One method of one run."""

    name: str
    run: Run
    trials: list[Trial]  # of its search, which finished
    front: list[Trial]
    knee: Trial
    ranked: bool  # False if it closes its gap by moving a threshold, at a cost that the objectives cannot see

    @property
    def unconstrained(self) -> bool:
        """Whether the method ignores fairness."""
        return self.name != CONSTANT and self.run.info.methods[self.knee.method].unconstrained

    @property
    def searched(self) -> list[str]:
        """The settings that its search varied."""
        return [] if self.name == CONSTANT else self.run.info.methods[self.knee.method].searched

    @property
    def ablated(self) -> Trial:
        """The trial that the ablations change: the knee, or under other objectives the knee of the sweep."""
        bases = [t.base for t in self.run.trials.values() if t.method == self.knee.method and t.base in self.run.trials]
        return self.run.trials[bases[-1]] if bases and self.knee.name not in bases else self.knee

    @property
    def ablations(self) -> list[Trial]:
        """The finished variants of `ablated`."""
        base = self.ablated.name
        return [trial for trial in self.run.trials.values() if trial.base == base and trial.status == "ok"]

    def label(self, trial: Trial | None = None) -> str:
        """The name, marked * if it reads the attribute, † if this trial predicts the majority, ‡ if not ranked."""
        marks = {
            "*": (trial or self.knee).reads_attribute,
            "†": trial is not None and trial.majority and self.name != CONSTANT,
            "‡": not self.ranked,
        }
        return self.name + "".join(mark for mark, applies in marks.items() if applies)


class Point(NamedTuple):
    """One trial, with the method that it belongs to."""

    entry: MethodFront
    trial: Trial


class Analysis:
    """The fronts of one run, or of several on the same rows, with every figure's interval."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, self.info = list(runs), runs[0].info
        for run in runs[1:]:
            _require_comparable(runs[0], run)
        self.objectives = self.info.objectives
        self.sharing = Sharing.of(described_counts(self.info.data).values(), self.info.min_group)
        self._samples: dict[tuple[int, str], Samples] = {}
        self._intervals: dict[tuple[int, str, str], Interval] = {}
        self._bootstrap: Bootstrap | None = None
        self._read = lru_cache(maxsize=4)(lambda entry, name, split: entry.run.split(name, split))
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
        points = [Point(entry, trial) for entry in self.everyone for trial in entry.front]
        if points:
            self.samples(*points[0])  # this draws the bootstrap that the others share
            side_by_side(lambda point: self.samples(*point), points[1:])
        for entry in self.entries:  # these are resampled only after front.csv is written, but must be whole
            others = [Point(entry, trial) for trial in [entry.ablated, *entry.ablations]]
            for point in [*others, self.reference(entry, entry.knee)]:
                if (id(point.entry.run), point.trial.name) not in self._samples:
                    self.test(*point)

    def _entry(self, name: str, run: Run, method: str) -> list[MethodFront]:
        trials = [trial for trial in run.trials.values() if trial.method == method and trial.searched]
        if (knee := pareto.knee(trials, self.objectives)) is None:
            return []
        ranked = not pareto.gains_unseen(knee, self.objectives)
        return [MethodFront(name, run, trials, pareto.front(trials, self.objectives), knee, ranked)]

    @property
    def everyone(self) -> list[MethodFront]:
        """The methods, and then the constant predictor."""
        return self.entries + ([self.constant] if self.constant else [])

    @property
    def judges_dependence(self) -> bool:
        """Whether one of the slow diagnostics of dependence is an objective."""
        return needs_dependence(self.objectives)

    def test(self, entry: MethodFront, trial: Trial) -> Split:
        """A trial's predictions on the test rows."""
        return self._read(entry, trial.name, "test")

    def bootstrap(self, split: Split) -> Bootstrap:
        """The one bootstrap of the test rows that all the trials share, given any trial's test `split`."""
        self._bootstrap = self._bootstrap or Bootstrap(split.panel, split.person, seed=self.info.fold)
        return self._bootstrap

    def samples(self, entry: MethodFront, trial: Trial) -> Samples:
        """A trial's test metrics, for each seed and replicate."""
        key = (id(entry.run), trial.name)
        if key not in self._samples:
            split = self.test(entry, trial)
            exact = [result.metrics for result in trial.results.on("test")]
            aside = bool(self.info.shape.classes) and not self.judges_dependence
            self._samples[key] = self.bootstrap(split).samples(split.seeds.values(), exact, rough_dependence=aside)
        return self._samples[key]

    def group_samples(self, entry: MethodFront, trial: Trial) -> dict[GroupFigure, Array]:
        """Each group's own test figures, for each seed and replicate. Those of small groups are left out."""
        split = self.test(entry, trial)
        return group_samples(self.bootstrap(split), list(split.seeds.values()), self.info.data.attributes)

    def interval(self, entry: MethodFront, trial: Trial, name: str) -> Interval:
        """A trial's test value of one metric, with its 95% limits."""
        key = (id(entry.run), trial.name, name)
        if key not in self._intervals:
            self._intervals[key] = metric_interval(name, self.samples(entry, trial)[name])
        return self._intervals[key]

    def shared_interval(self, entry: MethodFront, trial: Trial, name: str) -> Interval:
        """The same, as tables and figures may show it."""
        return self.sharing.interval(name, self.interval(entry, trial, name))

    def comparison(self, entry: MethodFront, trial: Trial) -> Comparison:
        """Every change, overall and for each group, from the trial's `reference` to the trial."""
        reference = self.reference(entry, trial)
        return Comparison(
            changes(self.samples(*reference), self.samples(entry, trial)),
            changes(self.group_samples(*reference), self.group_samples(entry, trial)),
        )

    def _accuracy_cost(self, trial: Trial) -> float:
        return float(np.nan_to_num(pareto.costs([trial], self.objectives)[0, 0], nan=np.inf))

    @property
    def baseline(self) -> Point:
        """The most accurate unconstrained model; or, if the run has none, the most accurate of all.

        One that other trials start from, such as the user's own scores, comes before any other.
        """
        entries = [entry for entry in self.entries if entry.unconstrained] or self.entries
        knees = [entry.knee for entry in self.entries]
        entries = [entry for entry in entries if any(knee.starts_from(entry.knee) for knee in knees)] or entries
        best = min(entries, key=lambda entry: self._accuracy_cost(entry.front[0]))
        return Point(best, best.front[0])

    def reference(self, entry: MethodFront, trial: Trial) -> Point:
        """The model to compare a trial with: the one without a penalty that is most like it.

        That is the unconstrained trial that it starts from, or one with the same settings; or else the trial's twin,
        with its penalty at zero; or else the nearest unconstrained trial. A run with none of these gives the method's
        most accurate trial.
        """
        plain = [Point(other, own) for other in self.entries if other.unconstrained for own in other.trials]

        def distance(point: Point) -> tuple[int, int, float]:
            shared = trial.settings.keys() & point.trial.settings.keys()
            return len(self.unlike(Point(entry, trial), point)), -len(shared), self._accuracy_cost(point.trial)

        plain.sort(key=distance)
        if plain and not self.unlike(Point(entry, trial), plain[0]):
            return plain[0]
        finished = (other for other in entry.run.trials.values() if other.status == "ok")
        twins = [Point(entry, other) for other in finished if is_twin(entry.run.info, trial, other)]
        return [*twins, *plain, Point(entry, entry.front[0])][0]

    @staticmethod
    def unlike(point: Point, reference: Point) -> list[str]:
        """The settings in which a trial differs from an unconstrained method's."""
        if not reference.entry.unconstrained:
            return []
        named = [*point.entry.run.config(point.trial), *reference.entry.run.config(reference.trial)]
        return unlike_settings(point.trial, reference.trial, named)

    def disparities(self, entry: MethodFront, trial: Trial) -> Disparities:
        """A trial's disparities on all its held-out rows. The trial must not have been chosen for its gaps."""
        splits = [self._read(entry, trial.name, split) for split in ("val", "test")]
        return find_disparities(splits, self.info.data.attributes, self.objectives)

    @cached_property
    def floor(self) -> dict[str, float]:
        """The gaps that a perfectly fair model would show on the test rows, as they may be shared."""
        split = self.test(*self.baseline)
        return self.sharing.figures(noise_floor(split.panel, next(iter(split.seeds.values()))))

    @cached_property
    def box(self) -> pareto.Box:
        """The hypervolume's box. Without the constant predictor's trial, the least accurate one stands in.

        Validation may have more rows than test, and so smaller gaps by chance. The reference is still taken on
        validation, but at the test's size.
        """
        lasts = [entry.front[-1] for entry in self.everyone]
        worst = self.constant.knee if self.constant else max(lasts, key=self._accuracy_cost)
        constant, unfair = pareto.costs([worst, self.baseline.trial], self.objectives)
        val = self._read(self.baseline.entry, self.baseline.trial.name, "val")
        if (share := len(self.test(*self.baseline).rows) / len(val.rows)) < 0.9:
            smaller = [on_fewer_people(val.panel, val.person, scores, share) for scores in val.seeds.values()]
            at_size = mean_defined([[found[name] for name in self.objectives] for found in smaller])
            unfair = np.where(np.isnan(at_size), unfair, at_size)
        return pareto.Box.from_costs(constant, unfair, self.objectives)

    def compared(self, entry: MethodFront, count: int = COMPARED_POINTS) -> list[Trial]:
        """The `count` points of a front that cover most on validation: those on which methods are compared."""
        return [entry.front[place] for place in self.box.best_points(pareto.costs(entry.front, self.objectives), count)]

    def validation_volume(self, trials: Sequence[Trial]) -> float:
        """The hypervolume of these trials' validation figures."""
        return self.box.volume(pareto.costs(trials, self.objectives))

    @cached_property
    def ranking(self) -> list[MethodFront]:
        """The fair methods by validation hypervolume: first all that do not read the group, then those that do."""
        fair = [entry for entry in self.entries if entry.ranked and not entry.unconstrained]
        return sorted(
            fair, key=lambda entry: (entry.knee.reads_attribute, -self.validation_volume(self.compared(entry)))
        )

    @property
    def leader(self) -> MethodFront:
        """The first of the `ranking`; or, if no fair method is ranked, the baseline's method."""
        return self.ranking[0] if self.ranking else self.baseline.entry

    def _points(self, entry: MethodFront, count: int) -> Array:
        """[seeds, 1 + replicates, points, objectives]."""
        trials = self.compared(entry, count)
        each = [[sign(name) * self.samples(entry, trial)[name] for name in self.objectives] for trial in trials]
        return np.moveaxis(np.array(each), (2, 3), (0, 1))

    def _volumes(self, replicates: Array) -> Array:
        return np.array([self.box.volume(points) for points in replicates])

    def hypervolume(self, entry: MethodFront) -> Interval:
        """The test hypervolume of a method's `compared` points."""
        value, low, high = estimate(self._points(entry, COMPARED_POINTS), self._volumes).interval
        return Interval(value, max(low, 0), min(high, 1))

    def lead(self, a: MethodFront, b: MethodFront) -> Estimate:
        """The paired difference of two methods' test hypervolumes, on the same number of points from each."""
        count = min(len(a.front), len(b.front), COMPARED_POINTS)
        first, second = self._points(a, count), self._points(b, count)
        seeds = min(len(first), len(second))
        both = np.concatenate([first[:seeds], second[:seeds]], 2)
        return estimate(both, lambda mean: self._volumes(mean[:, :count]) - self._volumes(mean[:, count:]))

    @property
    def headline_reference(self) -> Point:
        """The reference of the leader's knee; or the baseline, if no fair method is ranked."""
        return self.reference(self.leader, self.leader.knee) if self.ranking else self.baseline

    def outline(self, leader: MethodFront | None) -> Outline:
        """What a headline about this method would compare. Without a method, it is about the baseline alone."""
        entry, knee = Point(leader, leader.knee) if leader else self.baseline
        reference = self.reference(entry, knee) if leader else self.baseline
        twin = leader is not None and is_twin(entry.run.info, knee, reference.trial)
        name = reference.entry.name
        if leader and reference.entry is leader and reference.trial is not knee:
            name = f"{name} without its penalty" if twin else f"{name}'s most accurate trial"
        return Outline(
            data_name=self.info.data_name,
            objectives=self.objectives,
            rule=self.info.rule,
            classes=self.info.data.classes,
            reference=name,
            is_unconstrained=reference.entry.unconstrained or twin,
            leader=None if reference.trial is knee else entry.name,
            reads_attribute=knee.reads_attribute,
            moves_threshold=knee.bound is not None,
            unlike=self.unlike(Point(entry, knee), reference),
            unranked=[other.name for other in self.entries if not other.ranked],
        )

    @cached_property
    def finding(self) -> Finding:
        """The leader's knee beside its reference."""
        outline, reference = self.outline(self.leader if self.ranking else None), self.headline_reference
        return Finding(
            **vars(outline),
            figures={name: float(found[:, 0].mean()) for name, found in self.samples(*reference).items()},
            disparities=self.disparities(*reference),
            comparison=self.comparison(self.leader, self.leader.knee) if outline.leader else None,
            sharing=self.sharing,
        )

    @cached_property
    def fairness_metrics(self) -> list[str]:
        """The objectives first, then every other whole-run fairness metric."""
        names = [*self.objectives, *(name for name in self.baseline.trial.metrics if "." not in name)]
        return [name for name in dict.fromkeys(names) if is_metric(name) and metric(name).kind != "accuracy"]

    def front_rows(self) -> list[dict[str, Any]]:
        """A row for each point of each front, as `front.csv` holds them."""
        rows = []
        for entry in self.everyone:
            for trial in entry.front:
                row: dict[str, Any] = {"trial": trial.name, "method": entry.name}
                row |= {"dataset": self.info.data_name, "fold": self.info.fold}
                row |= {f"config.{key}": value for key, value in entry.run.config(trial).items()}
                row |= {"knee": trial is entry.knee, "majority": trial.majority}
                row["reads_attribute"] = trial.reads_attribute
                for name in trial.metrics:
                    value, low, high = self.interval(entry, trial, name)
                    row[f"val_{name}"] = trial.mean("val", name)
                    row |= {f"test_{name}": value, f"test_{name}_lo": low, f"test_{name}_hi": high}
                rows.append(row)
        return rows


def _require_comparable(first: Run, other: Run) -> None:
    ours, theirs = first.info, other.info
    differences = {
        "data": not ours.data.has_values_of(theirs.data),
        "splits": ours.data.split_fingerprint != theirs.data.split_fingerprint,
        "min_group or edges": (ours.min_group, ours.shape.graph) != (theirs.min_group, theirs.shape.graph),
        "threshold rules": ours.rule != theirs.rule,
    }
    for what, differs in differences.items():
        if differs:
            raise BadInput(f"{first.path} and {other.path} have different {what}, so they cannot be paired")
