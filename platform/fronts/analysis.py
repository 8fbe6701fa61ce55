"""Everything that a report says about one data set: chosen on each fold's validation rows, and measured on test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from platform.fronts import pareto
from platform.fronts.comparison import Change, changes
from platform.fronts.disparities import Disparities, find_disparities
from platform.fronts.fold import COMPARED_POINTS, FoldFronts, MethodFront
from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import ALPHA, Estimate, Interval, estimate, holm, metric_interval
from platform.fronts.methods import Choice, PooledMethod, why_useless
from platform.fronts.pooling import FoldPool, Pooled
from platform.fronts.privacy import Sharing, described_counts, is_counted, panel_counts
from platform.fronts.recommendation import untested_gaps
from platform.fronts.sites import Site, sites_of
from search_spaces.schema import CONSTANT
from trainables.base.arrays import Array
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import as_cost, gaps_among, is_metric, needs_dependence
from trainables.metrics.panel import Scores
from trainables.scoring.splits import Split


class Analysis:
    """One data set's folds, of which a run without `folds` has one. Each of them has a useful trial."""

    def __init__(self, folds: Sequence[FoldFronts]) -> None:
        self.folds, self.info = list(folds), folds[0].info
        self.name, self.objectives = self.info.data_name, self.info.objectives
        self.gaps = gaps_among(self.objectives)
        self.finished = self._in_every_fold([fold.finished for fold in folds])
        self.methods = [method for method in self.finished if all(entry.front for entry in method.entries)]
        self.constants = self._in_every_fold([fold.constants for fold in folds])
        # Each fold has its own leader: a choice across folds would let one fold's test rows choose for it.
        self.leader: Choice = tuple(fold.leader for fold in folds)
        self.reference: Choice = tuple(fold.leaders_reference for fold in folds)
        self.pooled, self.group_samples = cache(self._pooled), cache(self._group_samples)

    def _in_every_fold(self, entries: list[list[MethodFront]]) -> list[PooledMethod]:
        each = [{entry.name: entry for entry in own} for own in entries]
        names = [name for name in each[0] if all(name in own for own in each)]
        return [PooledMethod(name, self.folds, [own[name] for own in each]) for name in names]

    @property
    def has_folds(self) -> bool:
        """Whether there is more than one to pool."""
        return len(self.folds) > 1

    @cached_property
    def pool(self) -> FoldPool:
        """All the test rows."""
        share = 1 / (self.info.space.folds or 1)
        return FoldPool([fold.bootstrap for fold in self.folds], share, by_rows=bool(self.info.sites))

    @cached_property
    def sharing(self) -> Sharing:
        """How figures are rounded in the shared files. With folds, no single fold's counts or groups are shown."""
        if self.info.space.folds:
            return Sharing.of(panel_counts(self.pool.panel, self.info.data.attributes).values(), self.info.min_group)
        return Sharing.of(described_counts(self.info.data).values(), self.info.min_group)

    @cached_property
    def sites(self) -> list[Site]:
        """With `folds_by`, what each fold tests."""
        return sites_of(self.folds)

    def _splits(self, choice: Choice) -> list[Split]:
        return [fold.split(point, "test") for fold, point in zip(self.folds, choice, strict=True)]

    def scores(self, choice: Choice) -> list[Scores]:
        """Each seed's output on all the test rows."""
        return self.pool.scores(self._splits(choice))

    def _pooled(self, choice: Choice) -> Pooled:
        samples = [fold.samples(point) for fold, point in zip(self.folds, choice, strict=True)]
        # Each fold has another constant, and pooling them would show a gap that none of them has.
        seeds = self.scores(choice) if self.has_folds and choice[0].entry.name != CONSTANT else []
        return self.pool.pool(seeds, samples, needs_dependence(self.objectives))

    def _group_samples(self, choice: Choice) -> dict[GroupFigure, Array]:
        return group_samples(self.pool.bootstrap, self.scores(choice), self.info.data.attributes)

    def seed_values(self, choice: Choice, name: str) -> Array:
        """Each seed's test value of one metric. One fold has them stored, so nothing need be resampled."""
        if self.has_folds:
            return self.pooled(choice).samples[name][:, 0]
        return np.array(choice[0].trial.values("test", name))

    def value(self, choice: Choice, name: str, split: str = "test") -> float:
        """One metric, as it may be shared. Test figures are pooled, and validation figures are averaged."""
        values = self.seed_values(choice, name) if split == "test" else [p.trial.mean("val", name) for p in choice]
        return self.sharing.figure(name, float(np.mean(values)))

    def interval(self, choice: Choice, name: str) -> Interval:
        """The test value of one metric with its 95% limits, as they may be shared."""
        return self.sharing.interval(name, metric_interval(name, self.pooled(choice).samples[name]))

    def change(self, before: Choice, after: Choice, name: str) -> Change:
        """The paired change in one metric. Every sentence and table takes its interval and its verdict from here."""
        first, second = self.pooled(before), self.pooled(after)
        return Change(name, first.value(name), second.value(name), self.pool.difference(second, first, name))

    @cached_property
    def changes(self) -> dict[str, Change]:
        """Of every metric, from the reference to the leader. There are none if those are the same model."""
        names = self.measured if self.leader != self.reference else []
        return {name: self.change(self.reference, self.leader, name) for name in names}

    @cached_property
    def group_changes(self) -> dict[GroupFigure, Change]:
        """The same for each group's own figures."""
        return changes(self.group_samples(self.reference), self.group_samples(self.leader)) if self.changes else {}

    @cached_property
    def disparities(self) -> Disparities:
        """The reference's. The first fold's validation rows decide what is recommended, and nothing overrules them.

        With folds, all their test rows together can show more.
        """
        decisive = self.folds[0].disparities
        if not self.has_folds:
            return decisive
        pooled = find_disparities(self._splits(self.reference), self.info.data.attributes, self.objectives)
        return decisive if decisive.real and not pooled.real else pooled

    @property
    def test_rows(self) -> str:
        """As sentences name them."""
        folds = f" of {len(self.folds)} folds" if self.has_folds else f" of fold {self.info.fold}"
        return f"{len(self.pool.panel.y):,} test rows{folds if self.info.space.folds else ''}"

    @property
    def disparity_rows(self) -> str:
        """Those on which the `disparities` were found."""
        pooled = self.has_folds and self.disparities is not self.folds[0].disparities
        return self.test_rows if pooled else f"{self.disparities.rows:,} validation rows"

    @cached_property
    def curable_gaps(self) -> list[str]:
        """The gaps about which a claim may be made: there must be a disparity, if its tests cover the gap."""
        return self.gaps if self.disparities.real or why_useless(self.reference) else untested_gaps(self.objectives)

    @property
    def shows_a_trade(self) -> bool:
        """Whether there is a gap to cure, and a model to set beside the reference."""
        return bool(self.curable_gaps and self.changes)

    @property
    def answered(self) -> list[Choice]:
        """The models that the answer is about."""
        return [self.reference, self.leader] if self.shows_a_trade else [self.reference]

    def hides(self, figure: GroupFigure) -> bool:
        """Whether only this group has the rate, which beside the overall one would give the others' few rows away."""
        shown = self.group_samples(self.reference)
        groups = sum((own.attribute, own.metric) == (figure.attribute, figure.metric) for own in shown)
        return self.sharing.rounds and is_counted(figure.metric) and groups == 1

    @cached_property
    def floor(self) -> dict[str, float]:
        """The gaps that a perfectly fair model would show on all the test rows, as they may be shared."""
        scores, dependence = self.scores(self.reference)[0], "hsic" in self.measured
        person = np.concatenate([split.person for split in self._splits(self.reference)])
        return self.sharing.figures(noise_floor(self.pool.panel, scores, dependence=dependence, person=person))

    @cached_property
    def measured(self) -> list[str]:
        """The names of the metrics that have test figures."""
        return list(filter(is_metric, self.pooled(self.reference).samples))

    @cached_property
    def plotted(self) -> list[str]:
        """The metrics that every trial has, and that are objectives or else give no small count away."""
        trials = [trial for method in [*self.methods, *self.constants] for trial in method.trials]
        shared = set(self.measured).intersection(*(trial.metrics for trial in trials))
        return [n for n in self.measured if n in shared and (n in self.objectives or self.sharing.may_plot(n))]

    @cached_property
    def ranking(self) -> list[PooledMethod]:
        """The fair methods by validation hypervolume, in the order of `FoldFronts.ranking`."""
        fair = [method for method in self.methods if method.ranked and not method.entries[0].unconstrained]
        return sorted(fair, key=lambda own: (max(pareto.drawbacks(trial) for _, trial in own.knee), -own.volume))

    @property
    def leaders_first(self) -> list[PooledMethod]:
        """The `ranking`, and then the other methods."""
        return list(dict.fromkeys([*self.ranking, *self.methods]))

    def hypervolume(self, method: PooledMethod, count: int = COMPARED_POINTS) -> Interval:
        """The test hypervolume of a method's `compared` points."""
        value, low, high = self._volumes_apart(method.compared(count), []).interval
        return Interval(value, max(low, 0), min(high, 1))

    def lead(self, a: PooledMethod, b: PooledMethod) -> Estimate:
        """The paired difference of two methods' test hypervolumes, on the same number of points from each."""
        count = a.points_against(b)
        return self._volumes_apart(a.compared(count), b.compared(count))

    @cached_property
    def leads(self) -> dict[PooledMethod, tuple[Estimate, str]]:
        """Each other ranked method's `lead` over the first, with a verdict that allows for their number."""
        first = self.leaders_first[0]
        leads = {own: self.lead(own, first) for own in self.methods if own.ranked and own is not first}
        corrected = holm([lead.p for lead in leads.values()])
        return {
            method: (lead, "not distinguishable" if p >= ALPHA else "ahead" if lead.value > 0 else "behind")
            for (method, lead), p in zip(leads.items(), corrected, strict=True)
        }

    def _volumes_apart(self, first: list[Choice], second: list[Choice]) -> Estimate:
        box = replace(self.folds[0].box, reference=np.mean([fold.test_box.reference for fold in self.folds], 0))

        def apart(replicates: Array) -> Array:
            return np.array([box.volume(own[: len(first)]) - box.volume(own[len(first) :]) for own in replicates])

        points = [self.pooled(choice) for choice in [*first, *second]]
        seeds = min(len(point.samples[self.objectives[0]]) for point in points)
        costs = np.array([[as_cost(n, point.samples[n][:seeds]) for n in self.objectives] for point in points])
        found = estimate(np.moveaxis(costs, (2, 3), (0, 1)), apart)._replace(largest=1)
        if not second:
            return found
        without_fold = np.array([[as_cost(n, point.without_fold[n]) for n in self.objectives] for point in points])
        return self.pool.across_folds(found, apart(np.moveaxis(without_fold, 2, 0)))
