"""Which configuration a method tries next. The answer depends only on the trial's number and the history."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from platform.search.observation import Observation, Params
from platform.search.opening import beyond, opening
from search_spaces.schema import MethodSpace
from trainables.metrics.names import metric

AFFORDABLE_LOSS = 0.05  # of an accuracy metric between 0 and 1; for any other, twice this share of its best value
WHOLE_FRONT_EVERY = 16  # one trial in this many may aim beyond that, to see the front's far end


class Chooser:
    """An opening along the settings that buy fairness, and then Optuna's choices. None is made twice."""

    def __init__(self, entry: MethodSpace, sampler: str, seed: int, objectives: Sequence[str] = ()) -> None:
        self.entry, self.ranges, self.sampler, self.seed = entry, entry.ranges, sampler, seed
        self.size = entry.size(sampler)
        self.opening = [] if sampler in ("grid", "random") else opening(entry, objectives)
        self._bounded_accuracy = not objectives or metric(objectives[0]).bounded
        self._tried: set[tuple[Any, ...]] = set()
        self._grid = self._walk()

    def inherit(self, earlier: Sequence[Params]) -> None:
        """Take in the trials of an earlier space. The opening keeps only what lies beyond all of them."""
        for params in earlier:
            self.remember(params)
        if earlier:
            self.opening = beyond(self.opening, earlier, self.entry)

    def learns(self, index: int) -> bool:
        """Whether this trial's choice depends on earlier results."""
        return self.sampler not in ("grid", "random") and index >= len(self.opening)

    def remember(self, params: Params) -> bool:
        """False if it was tried before."""
        key = tuple(params[name] for name in self.ranges)
        new = key not in self._tried
        self._tried.add(key)
        return new

    def choose(self, index: int, history: Sequence[Observation], pending: Sequence[Params] = ()) -> Params:
        """A configuration not tried before. `pending` have no result yet. Call it at most `size` times."""
        return next(params for params in self._candidates(index, history, pending) if self.remember(params))

    def _candidates(self, index: int, history: Sequence[Observation], pending: Sequence[Params]) -> Iterator[Params]:
        if self.sampler != "grid" and self.ranges:
            from platform.search import samplers  # slow to import

            seed = (self.seed * 1_000_003 + index) % 2**32
            chance = samplers.random_choices(self.ranges, seed)
            if self.learns(index):
                aim = samplers.Aim(self._affordable_loss(index, history), pending)
                yield from islice(samplers.informed_choices(self.ranges, self.sampler, history, aim, seed), 3)
            elif self.opening:
                yield next(chance) | self.opening[index]
            yield from islice(chance, 20)
        while (params := next(self._grid, None)) is not None:  # `yield from` would close the shared walk
            yield params

    def _affordable_loss(self, index: int, history: Sequence[Observation]) -> float:
        if index % WHOLE_FRONT_EVERY == WHOLE_FRONT_EVERY - 1:
            return math.inf
        best = min((trial.costs[0] for trial in history if trial.costs), default=1.0)
        return AFFORDABLE_LOSS if self._bounded_accuracy else 2 * AFFORDABLE_LOSS * abs(best)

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
