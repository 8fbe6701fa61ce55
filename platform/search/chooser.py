"""Which configuration a method tries next. The answer depends only on the trial's number and the history."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from platform.search.evidence import Evidence, Params
from search_spaces.schema import MethodSpace

SHARES = (0.5, 0.0, 1.0, 0.75, 0.25, 0.625, 0.375, 0.875)  # of a range. Any first few of them cover it evenly


class Chooser:
    """An opening along the settings that buy fairness, and then Optuna's choices. None is made twice."""

    def __init__(self, entry: MethodSpace, sampler: str, seed: int, objectives: Sequence[str] = ()) -> None:
        self.ranges, self.sampler, self.seed = entry.ranges, sampler, seed
        self.size = entry.size(sampler)
        settings = entry.method.settings_class
        defaults = {key: settings.model_fields[key].default for key in self.ranges}
        defaults = {key: value for key, value in defaults.items() if self.ranges[key].holds(value)}
        fairer = [key for key in (*settings.fairer_when_higher, *settings.fairer_when_lower) if key in self.ranges]
        self.opening: list[Params] = []  # any setting that one of these leaves out is drawn at random
        if sampler not in ("grid", "random"):
            for share in SHARES:
                shares = {key: 1 - share if key in settings.fairer_when_lower else share for key in fairer}
                self.opening.append(
                    defaults | {key: self.ranges[key].at(s) for key, s in shares.items()} if fairer else {}
                )
        self._tried: set[tuple[Any, ...]] = set()
        self._grid = self._walk()

    def inherit(self, earlier: Sequence[Params]) -> None:
        """Take in the trials of an earlier space. The opening keeps only what lies beyond all of them."""
        for params in earlier:
            self.remember(params)

        def is_new(key: str, value: Any) -> bool:
            tried = [params[key] for params in earlier]
            return value not in tried if self.ranges[key].kind == "choice" else not min(tried) <= value <= max(tried)

        if earlier:
            self.opening = [params for params in self.opening if any(is_new(*item) for item in params.items())]

    def learns(self, index: int) -> bool:
        """Whether this trial's choice depends on earlier results."""
        return self.sampler not in ("grid", "random") and index >= len(self.opening)

    def remember(self, params: Params) -> bool:
        """False if it was tried before."""
        key = tuple(params[name] for name in self.ranges)
        new = key not in self._tried
        self._tried.add(key)
        return new

    def choose(self, index: int, history: Sequence[Evidence], pending: Sequence[Params] = ()) -> Params:
        """A configuration not tried before. Call it at most `size` times."""
        return next(params for params in self._candidates(index, history) if self.remember(params))

    def _candidates(self, index: int, history: Sequence[Evidence]) -> Iterator[Params]:
        if self.sampler != "grid" and self.ranges:
            from platform.search import samplers  # slow to import

            seed = (self.seed * 1_000_003 + index) % 2**32
            chance = samplers.random_choices(self.ranges, seed)
            if self.learns(index):
                yield from islice(samplers.informed_choices(self.ranges, self.sampler, history, seed), 3)
            elif self.opening:
                yield next(chance) | self.opening[index]
            yield from islice(chance, 20)
        while (params := next(self._grid, None)) is not None:  # `yield from` would close the shared walk
            yield params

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
