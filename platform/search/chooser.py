"""Which configuration a method tries next. The answer depends only on the trial's number and the history."""

import math
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import moocore
import numpy as np
import optuna
from optuna import distributions as dist
from optuna import samplers

from search_spaces.ranges import Range
from search_spaces.schema import MethodSpace

Params = dict[str, Any]
Evidence = tuple[Params, list[float] | None]  # with its costs on validation; None if it failed

LADDER = 8  # the first trials climb the settings that trade accuracy for fairness
MEMORY = 96  # trials that the sampler sees, so that choosing takes the same time however long the sweep is

optuna.logging.set_verbosity(optuna.logging.ERROR)


def distribution(span: Range) -> dist.BaseDistribution:
    if span.kind == "choice":
        return dist.CategoricalDistribution(span.values)
    if span.kind == "int":
        return dist.IntDistribution(*span.values)
    return dist.FloatDistribution(span.values[0], span.values[1], log=span.kind == "log")


def _spread(index: int) -> float:
    """½, 0, 1, ¾, ¼, ⅝, ⅜, ⅞, …: any first few cover a range evenly."""
    return (0.5, 0.0, 1.0, 0.75, 0.25, 0.625, 0.375, 0.875)[index]


class Chooser:
    def __init__(self, study: MethodSpace, sampler: str, seed: int) -> None:
        self.ranges, self.sampler, self.seed = study.ranges, sampler, seed
        self.distributions = {key: distribution(span) for key, span in study.ranges.items()}
        settings = study.method.settings_class
        fairer = (*settings.fairer_when_higher, *settings.fairer_when_lower)
        self._falls = {key: key in settings.fairer_when_lower for key in fairer if key in study.ranges}
        self._defaults = {key: settings.model_fields[key].default for key in study.ranges}
        sizes = [span.grid_size if sampler == "grid" else span.size for span in study.ranges.values()]
        self.size = math.prod(sizes)  # how many configurations there are
        self._tried: set[tuple[Any, ...]] = set()
        self._grid = self._walk()

    def learns(self, index: int) -> bool:
        """Whether this trial's choice depends on earlier results."""
        return self.sampler not in ("grid", "random") and index >= LADDER

    def remember(self, params: Params) -> bool:
        """False if it was tried before."""
        key = tuple(params[name] for name in self.ranges)
        new = key not in self._tried
        self._tried.add(key)
        return new

    def choose(self, index: int, history: Sequence[Evidence]) -> Params:
        """A configuration not tried before. Call it at most `size` times."""
        return next(params for params in self._candidates(index, history) if self.remember(params))

    def _candidates(self, index: int, history: Sequence[Evidence]) -> Iterator[Params]:
        if self.sampler != "grid" and self.ranges:
            seed = (self.seed * 1_000_003 + index) % 2**32
            chance = optuna.create_study(sampler=samplers.RandomSampler(seed))
            if self.learns(index):
                study = self._informed(history, seed)
                yield from (study.ask(self.distributions).params for _ in range(3))
            elif self.sampler != "random" and self._falls:
                defaults = {key: value for key, value in self._defaults.items() if self.ranges[key].holds(value)}
                rung = {key: self.ranges[key].at(abs(falls - _spread(index))) for key, falls in self._falls.items()}
                yield chance.ask(self.distributions).params | defaults | rung
            yield from (chance.ask(self.distributions).params for _ in range(20))
        while (params := next(self._grid, None)) is not None:  # `yield from` would close the shared walk
            yield params

    def _informed(self, history: Sequence[Evidence], seed: int) -> optuna.Study:
        """A study of the best and the latest trials. A failed one counts as worse than any other."""
        known = np.array([costs for _, costs in history if costs is not None])
        if not len(known):
            return optuna.create_study(sampler=samplers.RandomSampler(seed))
        worst = known.max(0) + 0.1 * np.ptp(known, axis=0) + 1e-6
        costs = np.array([worst if costs is None else costs for _, costs in history])
        best = np.argsort(moocore.pareto_rank(costs), kind="stable")[: MEMORY // 2]
        kept = sorted({*best.tolist(), *range(len(history))[-MEMORY // 2 :]})
        with warnings.catch_warnings(action="ignore"):
            sampler = {
                "tpe": lambda: samplers.TPESampler(n_startup_trials=2, seed=seed),
                "gp": lambda: samplers.GPSampler(n_startup_trials=2, seed=seed),
                "nsga2": lambda: samplers.NSGAIISampler(population_size=max(2, min(len(kept), 12)), seed=seed),
            }[self.sampler]()
        study = optuna.create_study(directions=["minimize"] * costs.shape[1], sampler=sampler)
        for place in kept:
            # To NSGA-II the whole history is one generation, from which it breeds the next trial.
            trial = optuna.trial.create_trial(
                params=history[place][0],
                distributions=self.distributions,
                values=costs[place].tolist(),
                system_attrs={"NSGAIISampler:generation": 0},
            )
            study.add_trial(trial)
        return study

    def _walk(self) -> Iterator[Params]:
        """Every grid point once, in a scattered order, so that a partial budget still covers the space."""
        size = math.prod(span.grid_size for span in self.ranges.values())
        stride = next(step for step in range(size * 618 // 1000 + 1, 2 * size + 2) if math.gcd(step, size) == 1)
        start = random.Random(self.seed).randrange(size)
        for count in range(size):
            number, params = (start + count * stride) % size, {}
            for key, span in self.ranges.items():
                number, index = divmod(number, span.grid_size)
                params[key] = span.grid_point(index)
            yield params
