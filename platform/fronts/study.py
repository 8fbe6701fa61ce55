"""A study: for each data set, the analyses of its folds, and their pooled figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront, Point
from platform.fronts.comparison import Change, Comparison, Finding, changes
from platform.fronts.disparities import find_disparities
from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import ALPHA, difference
from platform.fronts.pooling import FoldPool, Pooled
from platform.fronts.privacy import Sharing, panel_counts
from platform.store.folder import Run, with_config_first
from platform.store.records import Trial
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import is_metric, metric, sign
from trainables.metrics.panel import Scores
from trainables.scoring.splits import Split

# The bounds on a pooled front, as shares of the gap that each fold's own unconstrained model has on validation.
# Bounds taken from all the folds together would let a fold's test rows, which validate the others, choose for it.
BOUNDS = (np.inf, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)

Choice = tuple[Point, ...]  # one trial from each fold


def same_trials(first: Choice, second: Choice) -> bool:
    """Whether two choices take the same trial in every fold."""
    return all(a.trial is b.trial for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class PooledPoint:
    """A point of a pooled front: each fold's most accurate trial within `bound`, or else its fairest."""

    bound: float
    folds_within: int
    choice: Choice
    pooled: Pooled


class DatasetAnalysis:
    """One data set's folds. A method counts only if it has a front in every fold that has any."""

    def __init__(self, folds: Sequence[Analysis]) -> None:
        self.folds, self.info = list(folds), folds[0].info
        self.name, self.objectives = self.info.data_name, self.info.objectives
        by_name = [{entry.name: entry for entry in fold.entries} for fold in folds]
        every = dict.fromkeys(name for entries in by_name for name in entries)
        self.methods: dict[str, list[MethodFront]] = {
            name: [entries[name] for entries in by_name] for name in every if all(name in own for own in by_name)
        }
        self.unfinished = [name for name in every if name not in self.methods]
        sizes = self.info.data.splits
        bootstraps = [fold.bootstrap(fold.test(*fold.baseline)) for fold in folds]
        self.pool = FoldPool(bootstraps, sizes["test"] / sum(sizes.values()))
        self.sharing = folds[0].sharing
        if self.info.space.folds:  # no single fold's counts or groups are shown
            counts = panel_counts(self.pool.panel, self.info.data.attributes)
            self.sharing = Sharing.of(counts.values(), self.info.min_group)
        self._pooled: dict[tuple[tuple[int, str], ...], Pooled] = {}
        self._fronts: dict[str, list[PooledPoint]] = {}

    def knees(self, method: str) -> Choice:
        """The method's knee in each fold."""
        return tuple(Point(entry, entry.knee) for entry in self.methods[method])

    @property
    def constants(self) -> Choice | None:
        """The constant predictor of each fold, if all of them have one."""
        points = tuple(Point(fold.constant, fold.constant.knee) for fold in self.folds if fold.constant)
        return points if len(points) == len(self.folds) else None

    def label(self, method: str) -> str:
        """The method's name, with the marks that its knee has in any fold."""
        return max((entry.label(entry.knee) for entry in self.methods[method]), key=len)

    def reads_attribute(self, method: str) -> bool:
        """Whether its knee reads the attribute in any fold."""
        return any(entry.knee.reads_attribute for entry in self.methods[method])

    def is_ranked(self, method: str) -> bool:
        """Whether the objectives can judge it in every fold."""
        return all(entry.ranked for entry in self.methods[method])

    def splits(self, choice: Choice) -> list[Split]:
        """Each fold's test predictions."""
        return [fold.test(*point) for fold, point in zip(self.folds, choice, strict=True)]

    def scores(self, choice: Choice) -> list[Scores]:
        """Each seed's output on all the test rows."""
        return self.pool.scores(self.splits(choice))

    def pooled(self, choice: Choice) -> Pooled:
        """The pooled test figures of one trial from each fold."""
        key = tuple((id(point.entry.run), point.trial.name) for point in choice)
        if key not in self._pooled:
            samples = [fold.samples(*point) for fold, point in zip(self.folds, choice, strict=True)]
            self._pooled[key] = self.pool.pool(self.splits(choice), samples, self.folds[0].judges_dependence)
        return self._pooled[key]

    def front(self, method: str) -> list[PooledPoint]:
        """A point for each of BOUNDS at which any fold's choice changes, from the most accurate."""
        if method not in self._fronts:
            points: list[PooledPoint] = []
            for bound in BOUNDS:
                found = [_within(fold, own, bound) for fold, own in zip(self.folds, self.methods[method], strict=True)]
                choice = tuple(point for point, _ in found)
                if not points or not same_trials(choice, points[-1].choice):
                    points.append(PooledPoint(bound, sum(met for _, met in found), choice, self.pooled(choice)))
            self._fronts[method] = points
        return self._fronts[method]

    def hypervolume(self, method: str) -> float:
        """That of the pooled front's test values, in the mean of the folds' boxes."""
        box = replace(self.folds[0].box, reference=np.mean([fold.box.reference for fold in self.folds], 0))
        costs = [[sign(name) * point.pooled.value(name) for name in self.objectives] for point in self.front(method)]
        return box.volume(np.array(costs))

    @cached_property
    def ranking(self) -> list[str]:
        """The fair methods by mean validation hypervolume: those that do not read the group, then those that do."""

        def volume(method: str) -> float:
            pairs = zip(self.folds, self.methods[method], strict=True)
            return float(np.mean([fold.validation_volume(fold.compared(entry)) for fold, entry in pairs]))

        fair = [name for name, entries in self.methods.items() if self.is_ranked(name) and not entries[0].unconstrained]
        return sorted(fair, key=lambda name: (self.reads_attribute(name), -volume(name)))

    @cached_property
    def reference(self) -> Choice:
        """In each fold, the reference of the leading method's knee; or the baseline, if no fair method is ranked."""
        if not self.ranking:
            return tuple(fold.baseline for fold in self.folds)
        return tuple(fold.reference(*knee) for fold, knee in zip(self.folds, self.knees(self.ranking[0]), strict=True))

    @cached_property
    def floor(self) -> dict[str, float]:
        """The gaps that a perfectly fair model would show on all the test rows, as they may be shared."""
        scores, dependence = self.scores(self.reference)[0], self.folds[0].judges_dependence
        return self.sharing.figures(noise_floor(self.pool.panel, scores, dependence=dependence))

    def _group_samples(self, choice: Choice) -> dict[GroupFigure, Array]:
        return group_samples(self.pool.bootstrap, self.scores(choice), self.info.data.attributes)

    def _comparison(self, choice: Choice) -> Comparison:
        """An improvement is a claim about the method, and must hold across folds. A loss need only be in these models.

        Validation rows choose the leader, and they are other folds' test rows, so a cut allows for that choice too.
        """
        before, after, overall = self.pooled(self.reference), self.pooled(choice), {}
        for name in after.samples:
            found, chosen_among = self.pool.difference(after, before, name), 1
            on_rows = difference(after.samples[name], before.samples[name])
            if is_metric(name) and sign(name) * found.value > 0:
                found = min(found, on_rows, key=lambda each: each.p)
            elif name in self.objectives:
                chosen_among = len(self.ranking)
            overall[name] = Change(before.value(name), after.value(name), found, chosen_among, on_rows.p < ALPHA)
        return Comparison(overall, changes(self._group_samples(self.reference), self._group_samples(choice)))

    @cached_property
    def finding(self) -> Finding:
        """The leading method's knees beside their references, pooled."""
        if len(self.folds) == 1:
            return self.folds[0].finding
        leader = self.ranking[0] if self.ranking else None
        each = [fold.outline(self.methods[leader][place] if leader else None) for place, fold in enumerate(self.folds)]
        names = list(dict.fromkeys(outline.reference for outline in each))
        compared = leader is not None and any(outline.leader for outline in each)
        before = self.pooled(self.reference)
        outline = replace(
            each[0],
            reference=names[0] if len(names) == 1 else f"each fold's reference for {leader or 'accuracy'}",
            is_unconstrained=all(outline.is_unconstrained for outline in each),
            leader=leader if compared else None,
            reads_attribute=any(outline.reads_attribute for outline in each),
            unlike=list(dict.fromkeys(key for outline in each for key in outline.unlike)),
        )
        return Finding(
            **vars(outline),
            figures={name: before.value(name) for name in before.samples},
            disparities=find_disparities(self.splits(self.reference), self.info.data.attributes, self.objectives),
            comparison=self._comparison(self.knees(leader)) if leader and compared else None,
            sharing=self.sharing,
        )


def _within(fold: Analysis, entry: MethodFront, bound: float) -> tuple[Point, bool]:
    """The most accurate point whose validation gaps are all within `bound`, or else the fairest; and which it is."""
    gaps = [name for name in fold.objectives if metric(name).kind != "accuracy"]
    front: list[Trial] = [trial for trial in entry.front if not trial.majority] or entry.front
    shares = (pareto.costs(front, gaps) / pareto.costs([fold.baseline.trial], gaps).clip(1e-12)).max(1)
    met = np.flatnonzero(shares <= bound)
    return Point(entry, front[met[0] if len(met) else shares.argmin()]), bool(len(met))


class StudyAnalysis:
    """Every fold of every data set, of one run or of several that have the same ones."""

    def __init__(self, runs: Sequence[Run]) -> None:
        for run in runs[1:]:
            if len(run.infos) != len(runs[0].infos):
                raise BadInput(f"{runs[0].path} and {run.path} have different data or folds, so they cannot be paired")
        self.folds = [Analysis(same) for same in zip(*(run.folds for run in runs), strict=True)]

    @cached_property
    def datasets(self) -> list[DatasetAnalysis]:
        """Those in which some method has finished in every fold that has begun."""
        begun: dict[str, list[Analysis]] = {}
        for fold in self.folds:
            if fold.entries:
                begun.setdefault(fold.info.data_name, []).append(fold)
        return [dataset for dataset in map(DatasetAnalysis, begun.values()) if dataset.methods]

    def front_frame(self) -> pd.DataFrame:
        """A row for each point of each fold's fronts, as `front.csv` holds them."""
        return with_config_first(pd.DataFrame([row for fold in self.folds for row in fold.front_rows()]), after=4)
