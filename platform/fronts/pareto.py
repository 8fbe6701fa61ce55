"""Fronts, knees and hypervolume. Every function takes costs, which are lower when better."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import moocore
import numpy as np

from platform.store.records import Trial
from trainables.base.arrays import Array
from trainables.metrics.names import metric, sign

SLACK = 1.1  # the fairness reference is this many times the unconstrained model's gap


def non_dominated(costs: Array) -> Array:
    """A mask. Equal points are all kept, and a point with a NaN never is."""
    defined = np.isfinite(costs).all(1)
    mask = np.zeros(len(costs), bool)
    if defined.any():
        mask[defined] = moocore.is_nondominated(costs[defined], keep_weakly=True)
    return mask


def costs(trials: Sequence[Trial], objectives: Sequence[str], split: str = "val") -> Array:
    means = [[sign(name) * trial.mean(split, name) for name in objectives] for trial in trials]
    return np.reshape(means, (len(trials), len(objectives)))


def front(trials: Iterable[Trial], objectives: Sequence[str]) -> list[Trial]:
    """Chosen on validation, and ordered from the most accurate."""
    trials = sorted((trial for trial in trials if trial.searched), key=lambda trial: trial.name)
    points = costs(trials, objectives)
    kept = np.flatnonzero(non_dominated(points))
    return [trials[place] for place in kept[np.argsort(points[kept, 0], kind="stable")]]


def knee(trials: Iterable[Trial], objectives: Sequence[str]) -> Trial | None:
    """The front's point with the lowest sum of costs, each scaled to the front's range.

    Accuracy weighs as much as all the fairness objectives together, and a tie goes to the fairer point.
    Trials that only predict the majority are passed over if there are others.
    """
    points = front(trials, objectives)
    points = [trial for trial in points if not trial.majority] or points
    if not points:
        return None
    values = costs(points, objectives)
    scaled = (values - values.min(0)) / np.maximum(np.ptp(values, axis=0), 1e-12)
    return points[int(np.argmin(scaled[:, 0] + (1 + 1e-9) * scaled[:, 1:].mean(1)))]


@dataclass(frozen=True)
class Box:
    """From the reference point to the ideal one. A hypervolume is the share of it that a front dominates."""

    reference: Array
    ideal: Array

    @classmethod
    def between(cls, constant: Trial, unconstrained: Trial, objectives: Sequence[str]) -> "Box":
        worst, unfair = costs([constant, unconstrained], objectives)
        accuracy = np.array([metric(name).kind == "accuracy" for name in objectives])
        ideal = np.array([-1.0 if metric(name).maximise else 0.0 for name in objectives])
        return cls(np.where(accuracy, worst, SLACK * unfair), ideal)

    def volume(self, points: Array) -> float:
        inside = points[(points < self.reference).all(1)]
        if not len(inside):
            return 0.0
        return float(moocore.hypervolume(inside, self.reference) / np.prod(self.reference - self.ideal))


def attainment(points: Array) -> tuple[Array, Array]:
    """From [seeds, trials, 2]: the staircases that the best seed, and that every seed, attains."""
    sets = np.repeat(np.arange(1, len(points) + 1), points.shape[1])
    defined = np.isfinite(flat := points.reshape(-1, 2)).all(1)
    surfaces = moocore.eaf(flat[defined], sets[defined])
    return surfaces[surfaces[:, 2] == surfaces[:, 2].min(), :2], surfaces[surfaces[:, 2] == surfaces[:, 2].max(), :2]
