"""The disparities that one model really has. Each rate of each attribute is tested against its own noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from platform.fronts.intervals import ALPHA
from trainables.base.arrays import Array, intersect, quantile_bins
from trainables.base.weights import effective_rows, or_ones
from trainables.metrics.floor import NEAR_LABELS
from trainables.metrics.names import OF_ALERT_RATES
from trainables.metrics.unmeasured import GroupNames
from trainables.scoring.splits import Split

Measure = Literal["tpr", "fpr", "alert_rate", "scores of positives", "scores of negatives", "predictions"]
RATE_MEASURES = ("tpr", "fpr", "alert_rate")
SCORE_SHARE = 0.25  # a test of scores gets this much of the chance of a false claim that a test of a rate gets
POWER = 0.8


@dataclass(frozen=True)
class GroupContrast:
    """The two groups of an attribute that differ most clearly in one measure.

    A measure of scores is a group's mean percentile, from 0 to 1, among the rows with the same label.
    """

    attribute: str
    measure: Measure
    label: int | None  # with several classes, the one that is taken against the rest
    high_group: str
    high: float
    low_group: str
    low: float
    error: float  # the standard error of their difference
    pairs: int  # of groups, among which this pair was chosen
    p: float
    detectable: float = np.nan  # the smallest true difference that would be found with a chance of POWER

    @property
    def is_rate(self) -> bool:
        """Whether it compares decisions, and not scores."""
        return self.measure in RATE_MEASURES

    @property
    def real(self) -> bool:
        """Whether the difference is beyond noise."""
        return self.p < ALPHA


@dataclass(frozen=True)
class Disparities:
    """Every contrast of one model, with p-values that allow for all the rates, attributes and pairs of groups."""

    rows: int
    contrasts: list[GroupContrast]

    @property
    def real(self) -> list[GroupContrast]:
        """The clearest first. Scores are named only for an attribute whose rates show nothing."""
        found = sorted((contrast for contrast in self.contrasts if contrast.real), key=lambda contrast: contrast.p)
        in_rates = {contrast.attribute for contrast in found if contrast.is_rate}
        return [c for c in found if c.is_rate] + [c for c in found if c.attribute not in in_rates]


def find_disparities(splits: Sequence[Split], names: GroupNames, objectives: Sequence[str] = ()) -> Disparities:
    """Test one model's held-out rows, which may lie in several splits, for differences between groups.

    The model must have been chosen without regard to its gaps. If the objectives compare alert rates, or hold
    `sakl`, the alert rate is tested too; if they hold `eo_joint`, so are the intersections of the attributes.
    """
    asked = {name.partition(".")[0] for name in objectives}
    groups = np.concatenate([split.panel.groups for split in splits])
    person = np.concatenate([split.person for split in splits])
    weights = np.concatenate([or_ones(split.panel.weights, len(split.rows)) for split in splits])
    partitions = [(name, list(own), codes) for (name, own), codes in zip(names.items(), groups.T, strict=True)]
    if "eo_joint" in asked:
        partitions.append(_intersections(groups, names))
    contrasts = []
    for measure, label, rows, values in _measures(splits, weights, alert_rate=bool(asked & {*OF_ALERT_RATES, "sakl"})):
        for attribute, own, codes in partitions:
            sizes = np.bincount(codes[rows] + 1, minlength=len(own) + 1)[1:]
            kept = np.flatnonzero(sizes >= max(splits[0].panel.min_group, 2))
            if len(kept) > 1:
                inside = rows & np.isin(codes, kept)
                sample = _Sample(values[inside], np.searchsorted(kept, codes[inside]), person[inside], weights[inside])
                contrasts.append(_clearest_pair(sample, attribute, [own[code] for code in kept], measure, label))
    return Disparities(len(person), _corrected(contrasts))


def _intersections(groups: Array, names: GroupNames) -> tuple[str, list[str], Array]:
    codes = intersect(groups)
    members = dict(zip(codes.tolist(), groups.tolist(), strict=True))
    titles = [
        " and ".join(own[g] for own, g in zip(names.values(), members[code], strict=True)) if code in members else ""
        for code in range(codes.max() + 1)
    ]
    return " with ".join(names), titles, codes


def _measures(
    splits: Sequence[Split], weights: Array, alert_rate: bool
) -> Iterator[tuple[Measure, int | None, Array, Array]]:
    """Each measure with its class, a mask of the rows that it is about, and a value for every row."""
    classes = splits[0].panel.classes
    y = np.concatenate([split.panel.y for split in splits])
    score = np.concatenate([np.mean([own.score for own in split.seeds.values()], 0) for split in splits])
    everyone = np.ones(len(y), bool)
    if not classes:
        near = quantile_bins(y, max(len(y) // NEAR_LABELS, 1))
        yield "predictions", None, everyone, _percentiles(score[:, 0], near, weights)
    for place, label in enumerate([1] if classes == 2 else range(classes)):
        shares = [np.mean([scores.decision == label for scores in split.seeds.values()], 0) for split in splits]
        flagged, positive = np.concatenate(shares), y == label
        percentiles, named = (
            _percentiles(score[:, place], positive.astype(int), weights),
            label if classes > 2 else None,
        )
        yield "tpr", named, positive, flagged
        yield "fpr", named, ~positive, flagged
        if alert_rate:
            yield "alert_rate", named, everyone, flagged
        yield "scores of positives", named, positive, percentiles
        yield "scores of negatives", named, ~positive, percentiles


def _percentiles(score: Array, stratum: Array, weights: Array) -> Array:
    """The share of its stratum's rows that each row outscores, with ties counted as half."""
    ranks = np.unique(score, return_inverse=True)[1]
    place = np.unique(stratum * len(score) + ranks, return_inverse=True)[1]
    tied, sizes = np.bincount(place, weights), np.bincount(stratum, weights)
    middle = (tied.cumsum() - tied / 2)[place]
    return (middle - (sizes.cumsum() - sizes)[stratum]) / sizes[stratum]


@dataclass(frozen=True)
class _Sample:
    values: Array
    group: Array
    person: Array
    weights: Array

    def means(self) -> Array:
        return np.bincount(self.group, self.weights * self.values) / np.bincount(self.group, self.weights)

    def squares(self, weights: Array) -> Array:
        """Each row's squared distance from the mean of all, times these weights."""
        return weights * (self.values - np.average(self.values, weights=self.weights)) ** 2

    def variance(self) -> float:
        return float(self.squares(self.weights).sum() / self.weights.sum())

    def effective_sizes(self) -> Array:
        """How many independent rows of equal weight each group's rows are worth."""
        sizes = self._independent_sizes()
        if np.ptp(self.weights) == 0:
            return sizes
        # Weights cost more precision if the heavy rows are the unusual ones, and less if the light ones are.
        relative = self.weights / (np.bincount(self.group, self.weights) / np.bincount(self.group))[self.group]
        typical = self.squares(relative).sum() / relative.sum()
        cost = self.squares(relative**2).sum() / (relative @ relative) / typical if typical else 1
        return sizes * effective_rows(self.group, self.weights) / np.bincount(self.group) / cost

    def _independent_sizes(self) -> Array:
        """Given how alike one person's rows are."""
        sizes, residual = np.bincount(self.group), self.values - self.means()[self.group]
        keys, cluster = np.unique(self.person.astype(np.int64) * len(sizes) + self.group, return_inverse=True)
        rows = np.bincount(cluster)
        pairs, squares = rows * (rows - 1), residual @ residual
        if not pairs.any():
            return sizes.astype(float)
        covariance = ((np.bincount(cluster, residual) ** 2).sum() - squares) / pairs.sum()
        correlation = np.clip(covariance / (squares / len(residual)), 0, 1) if squares else 1.0
        return sizes**2 / (sizes + correlation * np.bincount(keys % len(sizes), pairs))


def _clearest_pair(
    sample: _Sample, attribute: str, names: list[str], measure: Measure, label: int | None
) -> GroupContrast:
    means, sizes = sample.means(), sample.effective_sizes()
    first, second = np.triu_indices(len(names), 1)
    high = np.where(means[first] >= means[second], first, second)
    low = first + second - high
    error = np.sqrt(sample.variance()) * np.sqrt(1 / sizes[high] + 1 / sizes[low])
    if measure in RATE_MEASURES:
        z = _likelihood_root(means[high], sizes[high], means[low], sizes[low])
    else:
        z = (means[high] - means[low]) / np.maximum(error, 1e-12)
    best = int(np.argmax(z - 1e-9 * error))  # of equals, the pair that is measured best
    return GroupContrast(
        attribute=attribute,
        measure=measure,
        label=label,
        high_group=names[high[best]],
        high=float(means[high[best]]),
        low_group=names[low[best]],
        low=float(means[low[best]]),
        error=float(error[best]),
        pairs=len(z),
        p=float(2 * ndtr(-z[best])),
    )


def _likelihood_root(high: Array, high_size: Array, low: Array, low_size: Array) -> Array:
    """The root of the likelihood ratio test that two shares are equal: a normal deviate, also for rare events.

    Each count is first moved a quarter of a row towards the other, since counts are whole numbers.
    """
    pooled = (high * high_size + low * low_size) / (high_size + low_size)
    high, low = np.maximum(high - 0.25 / high_size, pooled), np.minimum(low + 0.25 / low_size, pooled)

    def entropy(share: Array) -> Array:
        return -xlogy(share, share) - xlogy(1 - share, (1 - share).clip(0))

    gain = (high_size + low_size) * entropy(pooled) - high_size * entropy(high) - low_size * entropy(low)
    return np.sqrt(2 * gain.clip(0))


def _corrected(contrasts: list[GroupContrast]) -> list[GroupContrast]:
    """Bonferroni's correction: the contrasts share ALPHA, and the pairs of groups share each contrast's part."""
    shares = [1.0 if contrast.is_rate else SCORE_SHARE for contrast in contrasts]
    corrected = []
    for contrast, share in zip(contrasts, shares, strict=True):
        tests = contrast.pairs * sum(shares) / share
        detectable = float(ndtri(POWER) - ndtri(ALPHA / tests / 2)) * contrast.error
        corrected.append(replace(contrast, p=min(contrast.p * tests, 1.0), detectable=detectable))
    return corrected
