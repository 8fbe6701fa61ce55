"""95% intervals that cover both the rows that were drawn and the seeds that were run."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from trainables.base.arrays import Array, mean_defined
from trainables.metrics.names import is_metric, metric
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally

REPLICATES = 200


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Bootstrap:
    """Resamples people. Every model on these rows sees the same replicates, so differences are paired."""

    def __init__(self, panel: Panel, person: Array, seed: int = 0) -> None:
        people, index = np.unique(person, return_inverse=True)
        rng, count = np.random.default_rng(seed), len(people)
        weights = np.ones((len(person), 1 + REPLICATES), np.float32)
        for replicate in range(REPLICATES):
            weights[:, 1 + replicate] = np.bincount(rng.integers(0, count, count), minlength=count)[index]
        self.panel, self._resampled = panel, replace(panel, tally=Tally(weights))

    def samples(self, seeds: Iterable[Scores], exact: list[dict[str, float]] | None = None) -> dict[str, Array]:
        """For each metric, [seeds, 1 + replicates]: its value, then its value on each replicate."""
        seeds = list(seeds)
        exact = exact or [{n: float(v[0]) for n, v in self.panel.measure(scores).items()} for scores in seeds]
        found = [self._resampled.measure(scores) for scores in seeds]
        rough = {name: np.stack([values[name] for values in found]) for name in found[0]}
        values = {n: [[e.get(n, first)] for e, first in zip(exact, r[:, 0], strict=True)] for n, r in rough.items()}
        return {n: r - r[:, :1] + np.array(values[n], float) for n, r in rough.items()}


def interval(samples: Array, statistic: Callable[[Array], Array] = lambda mean: mean) -> Interval:
    """Of a statistic of the seeds' mean, from `samples` [seeds, 1 + replicates, ...].

    The variance is the bootstrap's over rows plus the jackknife's over seeds. Both count each seed's own noise on
    each row; taking that out once calls identical methods different too often. The seeds' share has few degrees of
    freedom, which Welch's t allows for.
    """
    seeds, values = len(samples), statistic(samples.mean(0))
    shifts = values[1:] - values[0]
    by_rows, by_seeds = float(mean_defined((shifts - mean_defined(shifts)) ** 2)), 0.0
    if seeds > 1:
        left_out = statistic((samples[:, 0].sum(0) - samples[:, 0]) / (seeds - 1))
        by_seeds = (seeds - 1) * float(left_out.var())
    variance = by_rows + by_seeds
    freedom = variance**2 / (by_rows**2 / REPLICATES + by_seeds**2 / max(seeds - 1, 1)) if variance > 1e-30 else 1
    reach = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return Interval(float(values[0]), float(values[0] - reach), float(values[0] + reach))


def metric_interval(name: str, samples: Array) -> Interval:
    """Noise only ever inflates a gap, so its interval reaches down by the bootstrap's bias too."""
    value, low, high = interval(samples)
    if not is_metric(name):
        return Interval(value, max(low, 0), high if value > 1 else min(high, 1))
    if metric(name).kind in ("group", "dependence") or name == "ece":
        low -= max(float(mean_defined(samples.mean(0)[1:])) - value, 0)
    return Interval(value, max(low, 0), min(high, 1) if metric(name).bounded else high)


def paired(a: Array, b: Array) -> Interval:
    """a − b, on the same replicates and the seeds that both have."""
    seeds = min(len(a), len(b))
    return interval(a[:seeds] - b[:seeds])
