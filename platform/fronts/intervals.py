"""95% intervals that cover both the people that were drawn and the seeds that were run."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from trainables.base.arrays import Array, mean_defined
from trainables.metrics.names import RATIOS, WORST_GROUP, from_ideal, is_metric, is_own, metric, sign
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import once_each

REPLICATES = 200
ALPHA = 0.05  # the share of chance differences that may be called real

Own = TypeVar("Own")
Value = TypeVar("Value")
Samples = dict[str, Array]  # for each metric, [seeds, 1 + replicates]: its value, then its value on each replicate


class Interval(NamedTuple):
    """A value with its 95% limits."""

    value: float
    low: float
    high: float


class Estimate(NamedTuple):
    """A value with its standard error, and the degrees of freedom of Student's t for it."""

    value: float
    error: float
    freedom: float
    row_error: float = math.nan  # the part of the error that comes from the people, and not from seeds or folds
    largest: float = math.inf  # the size that the value cannot pass

    def of_metric(self, name: str) -> "Estimate":
        """As a change in this metric, which cannot be larger than the metric's range."""
        return self._replace(largest=1) if metric(name).bounded else self

    @property
    def quantile(self) -> float:
        """How many standard errors a 95% interval reaches on each side."""
        return float(stdtrit(self.freedom, 1 - ALPHA / 2))

    @property
    def interval(self) -> Interval:
        """The 95% interval."""
        reach = self.quantile * self.error
        return Interval(self.value, max(self.value - reach, -self.largest), min(self.value + reach, self.largest))

    @property
    def p(self) -> float:
        """The two-sided p-value against a true value of zero; 1 if the value is zero or undefined."""
        if not abs(self.value) > 1e-9 or math.isnan(self.error):
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / max(self.error, 1e-30)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of p-values for their number: any of them is under ALPHA by chance that rarely."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def person_draws(person: Array, seed: int = 0) -> Array:
    """[rows, 1 + replicates]: ones; and then, in each replicate, every person counts twice or not at all.

    These draws have the mean and the variance of drawing people with replacement, and cost one random bit.
    """
    people, index = np.unique(person, return_inverse=True)
    random_bytes = np.random.default_rng(seed).integers(0, 256, (len(people), REPLICATES // 8 + 1), np.uint8)
    counts = 2 * np.unpackbits(random_bytes, axis=1, count=1 + REPLICATES)
    counts[:, 0] = 1
    return counts[index].astype(np.float32)


def each_seed(work: Callable[[Own], Value], seeds: Sequence[Own]) -> list[Value]:
    """The work on each seed's scores. The seeds of a refit share theirs, and it is done once for them."""
    return list(once_each(lambda place: work(seeds[place]), dict(enumerate(seeds))).values())


class Bootstrap:
    """Resamples people. Every model on these rows sees the same replicates, so differences are paired."""

    def __init__(self, panel: Panel, person: Array, seed: int = 0) -> None:
        self.panel, self.draws = panel, person_draws(person, seed)

    @classmethod
    def with_draws(cls, panel: Panel, draws: Array) -> "Bootstrap":
        """From `person_draws` that were made already."""
        bootstrap = cls(panel, np.zeros(0, int))
        bootstrap.draws = draws
        return bootstrap

    @cached_property
    def resampled(self) -> Panel:
        """The panel that measures every replicate at once."""
        return self.panel.resampled(self.draws, is_bootstrap=True)

    def samples(
        self,
        seeds: Iterable[Scores],
        exact: Sequence[Mapping[str, float]] | None = None,
        dependence: bool = True,
        rough_dependence: bool = False,
    ) -> Samples:
        """Every metric of each seed's scores, on each replicate.

        Args:
            seeds: Each seed's output on the panel's rows.
            exact: Each seed's metrics, if they are known already.
            dependence: Whether to measure the slow diagnostics of dependence.
            rough_dependence: Resample those for the first seed only, whose noise then stands for the others'. That
                halves the time, and makes their intervals slightly too wide.
        """
        seeds = list(seeds)
        if not exact:
            exact = each_seed(
                lambda own: {n: float(v[0]) for n, v in self.panel.measure(own, dependence).items()}, seeds
            )
        first_seed = self.resampled.measure(seeds[0], dependence)

        def resample(own: Scores) -> dict[str, Array]:
            again = dependence and not rough_dependence
            return first_seed if own is seeds[0] else first_seed | self.resampled.measure(own, again)

        found = each_seed(resample, seeds)
        samples = {}
        for name in found[0]:
            rough = np.array([values[name] for values in found], float)  # from binned scores
            values = [[known.get(name, first)] for known, first in zip(exact, rough[:, 0], strict=True)]
            samples[name] = rough - rough[:, :1] + np.array(values, float)
        return samples


def estimate(samples: Array, statistic: Callable[[Array], Array] = lambda mean: mean) -> Estimate:
    """Of a statistic of the seeds' mean, from `samples` [seeds, 1 + replicates, ...].

    The variance is the bootstrap's over people plus the jackknife's over seeds. Both count each seed's own noise on
    each row; taking that out once calls identical methods different too often. The seeds' share has few degrees of
    freedom, which Welch's t allows for.
    """
    seeds, values = len(samples), statistic(samples.mean(0))
    replicates = values[1:][~np.isnan(values[1:])]
    by_rows, by_seeds = float(replicates.var()) if len(replicates) else math.nan, 0.0
    if seeds > 1:
        left_out = statistic((samples[:, 0].sum(0) - samples[:, 0]) / (seeds - 1))
        by_seeds = (seeds - 1) * float(left_out.var())
    variance = by_rows + by_seeds
    freedom = variance**2 / (by_rows**2 / REPLICATES + by_seeds**2 / max(seeds - 1, 1)) if variance > 1e-30 else 1
    return Estimate(float(values[0]), math.sqrt(variance), freedom, math.sqrt(by_rows))


def metric_interval(name: str, samples: Array) -> Interval:
    """The 95% interval of one metric, from its `samples` [seeds, 1 + replicates]. It stays in the metric's range."""
    if is_own(name) and not (metric(name).is_gap and (from_ideal(name, samples) >= 0).all()):
        return estimate(samples).interval
    if is_metric(name) and (metric(name).kind in ("group", "dependence") or name == "ece"):
        gap = (_ks_interval if name.startswith("eo_ks") else gap_interval)(from_ideal(name, samples))
        distances = (gap.value, gap.low, min(gap.high, 1) if metric(name).bounded else gap.high)
        value, *limits = (metric(name).ideal + sign(name) * distance for distance in distances)
        if name.startswith(RATIOS + WORST_GROUP):
            limits += _skewed_limits(samples, name.startswith(RATIOS), max(limits))
        return Interval(value, min(limits), max(limits))
    value, low, high = estimate(samples).interval
    bounded = metric(name).bounded if is_metric(name) else value <= 1
    if bounded and 1e-6 < value < 1 - 1e-6:  # near an end of its range, a share varies less towards that end
        reach = (high - value) / (value * (1 - value))
        return Interval(
            value, min(float(expit(logit(value) - reach)), value), max(float(expit(logit(value) + reach)), value)
        )
    return Interval(value, max(low, 0), min(high, 1) if bounded else high)


def gap_interval(samples: Array) -> Interval:
    """The 95% interval of a gap: the length of a vector of differences, which noise inflates.

    Noise adds to the squared gap what resampling adds to it again, so that much comes off the lower limit, which
    then holds for a true gap of zero too. Near zero the replicates fold over, and their spread understates the
    error, so the upper limit goes by their upper half, and by how far they have moved up.
    """
    gap, replicates = estimate(samples), samples.mean(0)[1:]
    inflation = max(float(mean_defined(replicates**2)) - gap.value**2, 0)
    center = float(mean_defined(replicates))
    upward = math.sqrt(2 * float(mean_defined((replicates - center).clip(0) ** 2)))
    reach = gap.quantile * math.hypot(max(gap.error, upward), max(center - gap.value, 0))
    return Interval(gap.value, math.sqrt(max(max(gap.interval.low, 0) ** 2 - inflation, 0)), gap.value + reach)


def _skewed_limits(samples: Array, is_ratio: bool, high: float) -> list[float]:
    """A rate that rests on few events may lie further towards the middle than its error says, and so may a ratio.

    `high` is the upper limit without that.
    """
    found, centre = estimate(samples), float(mean_defined(samples.mean(0)[1:]))
    value = found.value if 0 < found.value < 1 else min(max(centre, 1e-6), 1 - 1e-6)
    reach = found.quantile * found.error
    if is_ratio:
        return [value * math.exp(min(max(reach, high - value) / value, -math.log(value)))]
    return [float(expit(logit(value) + side * reach / (value * (1 - value)))) for side in (-1, 1)]


def _ks_interval(samples: Array) -> Interval:
    """`eo_ks` is a maximum along a curve, so noise inflates even a large one. Resampling shows about half of that."""
    value, low, high = estimate(samples).interval
    bias = 2 * max(float(mean_defined(samples.mean(0)[1:])) - value, 0)
    return Interval(value, min(max(low - bias, 0), gap_interval(samples).low), high)


def difference(a: Array, b: Array) -> Estimate:
    """a − b, on the same replicates and the seeds that both have."""
    seeds = min(len(a), len(b))
    return estimate(a[:seeds] - b[:seeds])._replace(value=float(a[:, 0].mean() - b[:, 0].mean()))
