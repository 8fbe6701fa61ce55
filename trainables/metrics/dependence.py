"""CI-CFM's diagnostics of conditional dependence (appendix B.1), in memory linear in the rows."""

from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, mean_defined, ratio
from trainables.metrics.tally import Tally

LABEL_BINS = 5
MOST_BANDWIDTHS = 12  # values further than this from the median are drawn in


def median_gap(values: Array) -> float:
    """The median of |a − b| over pairs: exact up to 256 values, and over 256 even quantiles beyond."""
    ordered = np.sort(values)
    if len(ordered) > 256:
        ordered = ordered[((np.arange(256) + 0.5) * len(ordered) / 256).astype(int)]
    gaps = ordered[:, None] - ordered
    gaps = gaps[np.tri(len(ordered), k=-1, dtype=bool)]
    # Where most pairs tie, as with a group's indicator, the untied ones set the scale.
    return float(np.median(gaps) or (np.median(gaps[gaps > 0]) if gaps.any() else 1.0))


def kernel_features(values: Array) -> Array:
    """φ [features, rows] with φ(a)·φ(b) = exp(−(a − b)²/2σ²) to about 10⁻⁶, σ by the median heuristic.

    A Gaussian is the convolution of two narrower ones, and a sum over centres σ/1.7 apart gives the integral.
    """
    u = np.clip((values - np.median(values)) / median_gap(values), -MOST_BANDWIDTHS, MOST_BANDWIDTHS)
    step = 1 / 1.7
    centers = np.arange(u.min() - 2.5, u.max() + 2.5 + step, step, dtype=np.float32)
    squares = np.minimum((u.astype(np.float32) - centers[:, None]) ** 2, 30)
    return np.exp(-squares) * np.float32(np.sqrt(step * np.sqrt(2 / np.pi)))


def _compact(features: Array) -> Array:
    """Centred, and turned to the few directions that hold all but 10⁻⁴ of the largest one's variance."""
    centred = features - features.mean(1, keepdims=True)
    spread, axes = np.linalg.eigh(centred @ centred.T)
    return axes[:, spread >= min(1e-4 * spread[-1], spread[-1])].T @ centred


def eddi_cont(tally: Tally, score: Array, bins: Array, groups: Array) -> tuple[list[Array], Array]:
    """For each attribute, the mean over label bins of the MMD² between groups; and how many bins were valid."""
    found: list[list[Array]] = [[] for _ in groups.T]
    for label in np.flatnonzero(np.bincount(bins) >= 4):
        rows = np.flatnonzero(bins == label)
        features = _compact(kernel_features(score[rows]))
        for codes, distances in zip(groups[rows].T, found, strict=True):
            members = [codes == g for g in np.flatnonzero(np.bincount(codes[codes >= 0]) >= 2)]
            if len(members) > 1:
                means = np.stack([tally.of(rows[member]).mean(features[:, member]) for member in members])
                distances.append(2 * means.var(0, ddof=1).sum(0))  # the mean squared distance over pairs
    nothing = tally.totals * np.nan
    return [mean_defined(d) if d else nothing for d in found], np.full(len(nothing), min(map(len, found)))


class Residuals:
    """The columns of Z, and later a score, after least squares on the label."""

    def __init__(self, tally: Tally, y: Array, z: Array) -> None:
        self.tally, self.y = tally, y - y.mean()
        self.z = np.stack([self._residual(column) for column in z.T])

    def _residual(self, values: Array) -> Array:
        values = values.astype(np.float64) - values.mean(dtype=np.float64)
        return values - self.y * (self.y @ values / (self.y @ self.y or 1))

    @cached_property
    def _z_features(self) -> list[Array]:
        return [_compact(kernel_features(column)) for column in self.z]

    def metrics(self, score: Array) -> dict[str, Array]:
        mean = self.tally.mean
        if np.ptp(score) == 0:
            return dict.fromkeys(("partial_corr", "hsic"), self.tally.totals * 0.0)
        r = self._residual(score)
        covariance = mean(r * self.z) - mean(r) * mean(self.z)
        variances = (mean(r**2) - mean(r) ** 2) * (mean(self.z**2) - mean(self.z) ** 2)
        phi, hsic = _compact(kernel_features(r)), []
        for psi in self._z_features:
            joint = np.stack([mean(phi * column) for column in psi])
            hsic.append(((joint - mean(psi)[:, None] * mean(phi)) ** 2).sum((0, 1)))
        correlation = np.abs(ratio(covariance, np.sqrt(variances.clip(0))))
        return {"partial_corr": mean_defined(correlation), "hsic": np.mean(hsic, 0)}
