"""Fronts, knees and hypervolume. Every function takes costs, which are lower when better."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import moocore
import numpy as np

from platform.store.records import Trial
from trainables.base.arrays import Array
from trainables.metrics.names import as_cost, from_ideal, is_mixed, metric

SLACK = 1.1  # the fairness reference is this many times the unconstrained model's gap
TAIL = 0.1  # a front's tail begins once the gap is within this share of its range from its lowest


def non_dominated(costs: Array) -> Array:
    """A mask. Equal points are all kept, and a point with a NaN never is."""
    defined = np.isfinite(costs).all(1)
    mask = np.zeros(len(costs), bool)
    if defined.any():
        mask[defined] = moocore.is_nondominated(costs[defined], keep_weakly=True)
    return mask


def costs(trials: Sequence[Trial], objectives: Sequence[str], split: str = "val") -> Array:
    """[trials, objectives]: each trial's mean over seeds, as a cost."""
    means = [[as_cost(name, trial.mean(split, name)) for name in objectives] for trial in trials]
    return np.reshape(means, (len(trials), len(objectives)))


def gains_unseen(trial: Trial, objectives: Sequence[str]) -> bool:
    """Whether the trial closes its gap by moving its threshold, at a cost that these mixed objectives cannot see."""
    return trial.bound is not None and is_mixed(objectives)


def front(trials: Iterable[Trial], objectives: Sequence[str]) -> list[Trial]:
    """Chosen on validation, and ordered from the most accurate.

    No useless trial is on it. Under mixed objectives, those that move their threshold count only if all do.
    """
    trials = sorted((trial for trial in trials if trial.searched and not trial.useless), key=lambda trial: trial.name)
    trials = [trial for trial in trials if not gains_unseen(trial, objectives)] or trials
    points = costs(trials, objectives)
    kept = np.flatnonzero(non_dominated(points))
    return [trials[place] for place in kept[np.argsort(points[kept, 0], kind="stable")]]


def drawbacks(trial: Trial) -> tuple[bool, bool]:
    """A key to sort by: to decide at random is the worst, and to read the attribute the next."""
    return trial.is_randomised, trial.reads_attribute


def most_accurate(trials: Iterable[Trial], objectives: Sequence[str]) -> Trial | None:
    """On validation, useful or not. It stands in for the knee of a method that has no front."""
    searched = sorted((trial for trial in trials if trial.searched), key=lambda trial: trial.name)
    accuracy = np.nan_to_num(costs(searched, objectives)[:, 0], nan=np.inf)
    return searched[int(accuracy.argmin())] if searched else None


def knee(trials: Iterable[Trial], objectives: Sequence[str]) -> Trial | None:
    """The front's point with the lowest sum of costs, each scaled to the front's range.

    Accuracy weighs as much as all the fairness objectives together, and a tie goes to the fairer point.
    Only the points with the least `drawbacks` count. The front's tail is passed over, where the gap has all but
    stopped falling: how far a search strays there would otherwise set the scale of accuracy.
    """
    if not (points := front(trials, objectives)):
        return None
    least = min(map(drawbacks, points))
    points = [trial for trial in points if drawbacks(trial) == least]
    values = costs(points, objectives)
    others = _scaled(values[:, 1:]).mean(1)
    end = int(np.argmax(others <= others.min() + TAIL * np.ptp(others))) + 1
    return points[int(np.argmin(_scaled(values[:end, 0]) + (1 + 1e-9) * _scaled(values[:end, 1:]).mean(1)))]


def _scaled(values: Array) -> Array:
    return (values - values.min(0)) / np.maximum(np.ptp(values, axis=0), 1e-12)


@dataclass(frozen=True)
class Box:
    """From the reference point to the ideal one. A hypervolume is the share of it that a front dominates."""

    reference: Array
    ideal: Array

    @classmethod
    def between(cls, constant: Trial, unconstrained: Trial, objectives: Sequence[str]) -> "Box":
        """The reference has the constant predictor's accuracy, and the unconstrained model's gaps on validation."""
        worst, unfair = costs([constant], objectives)[0], [unconstrained.mean("val", name) for name in objectives]
        ideal = np.array([as_cost(name, metric(name).ideal) for name in objectives])
        # A constant predictor has no precision, and is perfect in one of sensitivity, specificity and alert rate.
        return cls(np.where(worst > ideal, worst, ideal + 1), ideal).with_gaps(unfair, objectives)

    def with_gaps(self, values: Sequence[float], objectives: Sequence[str]) -> "Box":
        """With a reference SLACK times as far from the ideal as these values, where the objective is a defined gap."""
        gaps = np.array([from_ideal(name, value) for name, value in zip(objectives, values, strict=True)])
        is_gap = np.array([metric(name).is_gap for name in objectives]) & ~np.isnan(gaps)
        return Box(np.where(is_gap, self.ideal + SLACK * gaps, self.reference), self.ideal)

    def best_points(self, points: Array, count: int) -> list[int]:
        """The places of `count` of the points, each added where it adds most to the volume."""
        chosen: list[int] = []
        for _ in range(min(count, len(points))):
            left = [place for place in range(len(points)) if place not in chosen]
            chosen.append(max(left, key=lambda place: self.volume(points[[*chosen, place]])))
        return chosen

    def volume(self, points: Array) -> float:
        """The share of the box that `points` [points, objectives] dominate."""
        inside = points[(points < self.reference).all(1)]
        if not len(inside) or not (self.reference > self.ideal).all():
            return 0.0
        return float(moocore.hypervolume(inside, self.reference) / np.prod(self.reference - self.ideal))
