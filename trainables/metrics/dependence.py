"""CI-CFM's diagnostics of conditional dependence (appendix B.1), in memory linear in the rows."""

from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantiles, ratio
from trainables.base.weights import at, drawn
from trainables.metrics.tally import Tally

LABEL_BINS = 5
MOST_BANDWIDTHS = 12  # values further than this from the median are drawn in
GRID_POINTS = 2048
FEATURES_AT_ONCE = 8  # of Z's: enough to keep a matrix product busy, and few enough to bound the memory


def median_gap(values: Array, weights: Array | None = None) -> float:
    """The median of |a − b| over pairs: exact up to 256 values, and over 256 even quantiles beyond."""
    if weights is not None:
        values = values[drawn(np.argsort(values), weights, min(round(weights.sum()), 256))]
    ordered = np.sort(values)
    if len(ordered) > 256:
        ordered = ordered[((np.arange(256) + 0.5) * len(ordered) / 256).astype(int)]
    gaps = ordered[:, None] - ordered
    gaps = gaps[np.tri(len(ordered), k=-1, dtype=bool)]
    # Where most pairs tie, as with a group's indicator, the untied ones set the scale.
    return float(np.median(gaps) or (np.median(gaps[gaps > 0]) if gaps.any() else 1.0))


def kernel_features(u: Array) -> Array:
    """φ [features, rows] with φ(a)·φ(b) = exp(−(a − b)²/2) to about 10⁻⁶.

    A Gaussian is the convolution of two narrower ones, and a sum over centres 1/1.7 apart gives the integral.
    """
    step = 1 / 1.7
    centers = np.arange(u.min() - 2.5, u.max() + 2.5 + step, step, dtype=np.float32)
    squares = np.minimum((u.astype(np.float32) - centers[:, None]) ** 2, 30)
    return np.exp(-squares) * np.float32(np.sqrt(step * np.sqrt(2 / np.pi)))


def compact_features(values: Array, weights: Array | None = None) -> Array:
    """The kernel features, centred, and turned to the few directions that hold all but 10⁻⁴ of the largest variance.

    The bandwidth is by the median heuristic. Many values are first gathered in narrow cells, each of which is worked
    out once, at its mean.
    """
    median = np.median(values) if weights is None else quantiles(values, np.array(0.5), weights)
    u = np.clip((values - median) / median_gap(values, weights), -MOST_BANDWIDTHS, MOST_BANDWIDTHS)
    if len(u) > 2 * GRID_POINTS:
        step = max(np.ptp(u), 1e-9) / (GRID_POINTS - 1)
        places = np.rint((u - u.min()) / step).astype(np.intp)
        u = np.bincount(places, u) / np.maximum(np.bincount(places), 1)
    else:
        places = np.arange(len(u))
    counts = np.bincount(places, weights)
    features, shares = kernel_features(u), (counts / counts.sum()).astype(np.float32)
    centred = features - (features @ shares)[:, None]
    spread, axes = np.linalg.eigh((centred * shares) @ centred.T)
    return (axes[:, spread >= min(1e-4 * spread[-1], spread[-1])].T @ centred).take(places, axis=1)


class LabelBins:
    """The rows of each bin of the label, group by group, for `eddi_cont`."""

    def __init__(self, tally: Tally, bins: Array, groups: Array) -> None:
        self.tally, self.attributes = tally, groups.shape[1]
        self.rows = [np.flatnonzero(bins == label) for label in np.flatnonzero(np.bincount(bins) >= 4)]
        # For each bin and attribute: the places among the bin's rows, and the tally, of each group of two or more.
        self.members: list[list[list[tuple[Array, Tally]]]] = []
        for rows in self.rows:
            self.members.append([])
            for codes in groups[rows].T:
                places = [np.flatnonzero(codes == g) for g in np.flatnonzero(np.bincount(codes[codes >= 0]) >= 2)]
                self.members[-1].append([(own, tally.of(rows[own])) for own in places])

    def eddi_cont(self, score: Array) -> tuple[list[Array], Array]:
        """For each attribute, the mean over label bins of the MMD² between groups; and how many bins were valid."""
        found: list[list[Array]] = [[] for _ in range(self.attributes)]
        for rows, attributes in zip(self.rows, self.members, strict=True):
            features = compact_features(score[rows], at(self.tally.weights, rows))
            for members, distances in zip(attributes, found, strict=True):
                if len(members) > 1:
                    means = np.stack([tally.mean(features[:, places]) for places, tally in members])
                    distances.append(2 * means.var(0, ddof=1).sum(0))  # the mean squared distance over pairs
        nothing = self.tally.constant(np.nan)
        return [mean_defined(d) if d else nothing for d in found], np.full(len(nothing), min(map(len, found)))


class Residuals:
    """The columns of Z, and later a score, after least squares on the label."""

    def __init__(self, tally: Tally, y: Array, z: Array) -> None:
        self.tally, self.y = tally, y - np.average(y, weights=tally.weights)
        self._weighted_y = self.y if tally.weights is None else self.y * tally.weights
        self.z = np.stack([self._residual(column) for column in z.T])

    def _residual(self, values: Array) -> Array:
        values = values.astype(np.float64) - np.average(values.astype(np.float64), weights=self.tally.weights)
        return values - self.y * (self._weighted_y @ values / (self._weighted_y @ self.y or 1))

    @cached_property
    def _z_features(self) -> list[tuple[Array, Array]]:
        """Each column's kernel features, and their means."""
        features = [compact_features(column, self.tally.weights) for column in self.z]
        return [(psi, self.tally.mean(psi)) for psi in features]

    @cached_property
    def _z_moments(self) -> tuple[Array, Array]:
        """Each column's mean and variance."""
        first, second = np.split(self.tally.mean(np.vstack([self.z, self.z**2])), 2)
        return first, second - first**2

    def metrics(self, score: Array) -> dict[str, Array]:
        """`partial_corr` and `hsic` of a score, each averaged over the columns of Z."""
        if np.ptp(score) == 0:
            return dict.fromkeys(("partial_corr", "hsic"), self.tally.constant(0.0))
        r, (z_mean, z_variance) = self._residual(score), self._z_moments
        phi = compact_features(r, self.tally.weights)
        means = self.tally.mean(np.vstack([r, r**2, r * self.z, phi], dtype=np.float32))
        r_mean, r_square, products, phi_mean = np.split(means, [1, 2, 2 + len(self.z)])
        variances = (r_square - r_mean**2) * z_variance
        correlation = np.abs(ratio(products - r_mean * z_mean, np.sqrt(variances.clip(0))))

        psi, psi_mean = (np.vstack(parts) for parts in zip(*self._z_features, strict=True))
        hsic = self.tally.constant(0.0)
        for start in range(0, len(psi), FEATURES_AT_ONCE):
            some = slice(start, start + FEATURES_AT_ONCE)
            joint = self.tally.mean((psi[some, None] * phi).reshape(-1, len(r)))
            expected = (psi_mean[some, None] * phi_mean).reshape(joint.shape)
            hsic = hsic + ((joint - expected) ** 2).sum(0)
        return {"partial_corr": mean_defined(correlation), "hsic": hsic / len(self.z)}
