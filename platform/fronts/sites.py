"""The figures of one site of a run with `folds_by`: those of the fold that tests it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from platform.fronts.comparison import Change
from platform.fronts.fold import FoldFronts, Point
from platform.fronts.intervals import Interval, difference, metric_interval
from platform.fronts.privacy import Sharing, panel_counts
from trainables.base.arrays import Array


@dataclass(frozen=True)
class Site:
    """A fold, and what may be shared of it."""

    fold: FoldFronts
    labels: Array  # its rows of each class
    sharing: Sharing

    @property
    def name(self) -> str:
        """As the data spells it."""
        return self.fold.info.site

    @property
    def lacks_a_class(self) -> bool:
        """Whether it has too few rows of some class."""
        return bool(self.labels.min() < max(self.fold.info.min_group, 1))

    def shows(self, point: Point, name: str) -> bool:
        """Whether a metric is defined here, and rests on no small count of a class."""
        of_one_class = dict(zip(("specificity", "sensitivity"), self.labels, strict=False))
        enough = len(self.labels) == 2 and of_one_class.get(name, 0) >= self.fold.info.min_group
        return (enough or not self.lacks_a_class) and not np.isnan(point.trial.mean("test", name))

    def interval(self, point: Point, name: str) -> Interval:
        """A test value with its 95% limits, as they may be shared."""
        return self.sharing.interval(name, metric_interval(name, self.fold.samples(point)[name]))

    def change(self, name: str) -> Change:
        """From the fold's reference to its leader, over people and seeds."""
        before, after = (self.fold.samples(point)[name] for point in (self.fold.leaders_reference, self.fold.leader))
        return Change(name, float(before[:, 0].mean()), float(after[:, 0].mean()), difference(after, before))


def for_one_site(of_all: Sharing, tables: Iterable[Array]) -> Sharing:
    """A small count at one site is a total less the others'. So every site is then rounded, to suit its own size."""
    beside_a_small_count = [np.vstack([counts, 0 * counts[0]]) for counts in tables] if of_all.rounds else []
    return Sharing.of(beside_a_small_count, of_all.min_group, of_all.overall)


def sites_of(folds: list[FoldFronts]) -> list[Site]:
    """One for each fold."""
    info = folds[0].info
    tables = [list(panel_counts(fold.bootstrap.panel, info.data.attributes).values()) for fold in folds]
    labels = np.array([own[0].sum(0) for own in tables])
    of_all = Sharing.of(chain(*tables), info.min_group, overall=Sharing.of([labels], info.min_group).rounds)
    return [Site(fold, labels[place], for_one_site(of_all, tables[place])) for place, fold in enumerate(folds)]
