"""One method in all the folds of a data set. A point of its front is one trial from each fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from platform.fronts import pareto
from platform.fronts.fold import COMPARED_POINTS, FoldFronts, MethodFront, Point
from platform.store.records import Trial
from trainables.metrics.names import from_ideal, gaps_among

# The bounds on a pooled front, as shares of the gap that each fold's own unconstrained model has on validation.
# Bounds taken from all the folds together would let a fold's test rows, which validate the others, choose for it.
BOUNDS = (np.inf, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)

Choice = tuple[Point, ...]  # one trial from each fold
Key = TypeVar("Key")


def why_useless(choice: Choice) -> str | None:
    """The reason of the first of its trials that is useless; None if none is."""
    return next((trial.useless for _, trial in choice if trial.useless), None)


@dataclass(frozen=True, eq=False)
class PooledMethod:
    """A method's entry in each of the folds."""

    name: str
    folds: list[FoldFronts]
    entries: list[MethodFront]

    def choice(self, trials: Iterable[Trial]) -> Choice:
        """From one of its trials in each fold."""
        return tuple(Point(*pair) for pair in zip(self.entries, trials, strict=True))

    def in_every_fold(self, trials: Sequence[Mapping[Key, Trial]]) -> dict[Key, Choice]:
        """A choice for each key under which every fold has a trial."""
        return {key: self.choice(own[key] for own in trials) for key in trials[0] if all(key in own for own in trials)}

    @property
    def knee(self) -> Choice:
        """Each fold's knee."""
        return self.choice(entry.knee for entry in self.entries)

    @cached_property
    def ablated(self) -> Choice:
        """The trial of each fold that the ablations change."""
        return self.choice(entry.ablated for entry in self.entries)

    @cached_property
    def ablations(self) -> dict[str, Choice]:
        """The variants that finished in every fold."""
        each = [{name: t for name, t in entry.ablations.items() if t.status == "ok"} for entry in self.entries]
        return self.in_every_fold(each)

    @property
    def trials(self) -> list[Trial]:
        """Those of every fold's search."""
        return [trial for entry in self.entries for trial in entry.trials]

    @property
    def searched(self) -> list[str]:
        """The settings that its search varied."""
        return self.entries[0].searched

    @property
    def reads_attribute(self) -> bool:
        """Whether its knee does so in any fold."""
        return any(entry.knee.reads_attribute for entry in self.entries)

    @property
    def ranked(self) -> bool:
        """Whether the objectives can judge it in every fold."""
        return all(entry.ranked for entry in self.entries)

    @property
    def label(self) -> str:
        """The name, marked * if it reads the attribute, and ‡ if it is not ranked."""
        return self.name + ("*" if self.reads_attribute else "") + ("" if self.ranked else "‡")

    @cached_property
    def front(self) -> dict[Choice, str]:
        """Its points with their names, from the most accurate. Folds are pooled at their knees and at BOUNDS."""
        if len(self.entries) == 1:
            run = self.name.removeprefix(self.entries[0].knee.method)  # named if several runs have the method
            return {self.choice([trial]): trial.name + run for trial in self.entries[0].front}
        points = {self.knee: f"{self.name} at each fold's knee"}
        for bound in BOUNDS:
            choice, met = self.within(bound, gaps_among(self.folds[0].objectives))
            place = f"within {bound:.0%} of the gap in {met} of {len(choice)} folds" if met else "at its fairest"
            points.setdefault(choice, f"{self.name} {place if bound < 1 else 'at its most accurate'}")
        accuracy = self.folds[0].objectives[:1]
        return dict(sorted(points.items(), key=lambda item: pareto.costs([p.trial for p in item[0]], accuracy).sum()))

    def within(self, bound: float, gaps: list[str]) -> tuple[Choice, int]:
        """Each fold's most accurate point within `bound` in these gaps, or else its fairest; and how many meet it."""
        each = [_within(fold, entry, bound, gaps) for fold, entry in zip(self.folds, self.entries, strict=True)]
        return self.choice(trial for trial, _ in each), sum(met for _, met in each)

    @cached_property
    def volume(self) -> float:
        """Its mean hypervolume on validation."""
        return float(np.mean([fold.volume(entry) for fold, entry in zip(self.folds, self.entries, strict=True)]))

    def compared(self, count: int) -> list[Choice]:
        """Each fold's `compared` points, pooled in the order of their accuracy. A shorter front repeats its last."""
        each = [fold.compared(entry, count) for fold, entry in zip(self.folds, self.entries, strict=True)]
        return [self.choice(own[min(place, len(own) - 1)] for own in each) for place in range(max(map(len, each)))]

    def points_against(self, other: "PooledMethod") -> int:
        """On how many points the two are compared: a longer front would win by luck."""
        return min(len(method.compared(COMPARED_POINTS)) for method in (self, other))


def _within(fold: FoldFronts, entry: MethodFront, bound: float, names: list[str]) -> tuple[Trial, bool]:
    trials = [fold.baseline.trial, *entry.front]
    gaps = np.array([[from_ideal(name, trial.mean("val", name)) for name in names] for trial in trials])
    shares = (gaps[1:] / gaps[0].clip(1e-12)).max(1)
    met = np.flatnonzero(shares <= bound)
    return entry.front[met[0] if len(met) else shares.argmin()], bool(len(met))
