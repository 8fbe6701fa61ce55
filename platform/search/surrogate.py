"""A small Gaussian process that predicts one objective from a trial's settings."""

from dataclasses import dataclass

import numpy as np

from trainables.base.arrays import Array

ROUNDS, DRAWS = 3, 24  # of the search for the kernel's scales
TYPICAL_LENGTH, LENGTH_SPREAD = 1.2, 0.9  # of the log-normal prior on each setting's length scale
TYPICAL_NOISE, NOISE_SPREAD = 0.003, 2.0  # and on the share of the variance that is noise


def squared_gaps(a: Array, b: Array, unordered: Array) -> Array:
    """[len(a), len(b), settings]. Settings are shares of their ranges; an `unordered` one is the same or it is not."""
    gaps = a[:, None] - b
    return np.where(unordered, 0.5 * (gaps != 0), gaps**2)


def _kernel(gaps: Array, lengths: Array) -> Array:
    """Matérn 5/2. With `lengths` [draws, settings] it has the draws on a last axis."""
    r = np.sqrt(5 * gaps @ lengths.T**-2)
    return (1 + r + r**2 / 3) * np.exp(-r)


@dataclass(frozen=True)
class Surrogate:
    """The posterior mean under the most probable of some drawn length scales and noise levels."""

    lengths: Array
    weights: Array
    center: float

    @classmethod
    def fit(cls, gaps: Array, values: Array, rng: np.random.Generator) -> "Surrogate":
        """`gaps` are the `squared_gaps` among the trials, and `values` their objective."""
        count, centred = len(values), values - values.mean()
        typical = np.log([*[TYPICAL_LENGTH] * gaps.shape[2], TYPICAL_NOISE])
        spread = np.array([*[LENGTH_SPREAD] * gaps.shape[2], NOISE_SPREAD])
        best = typical
        for round_ in range(ROUNDS):
            logs = np.vstack([best, best + spread * 0.6**round_ * rng.normal(size=(DRAWS, len(best)))])
            noise = np.exp(logs[:, -1, None, None]) + 1e-8
            covariances = np.moveaxis(_kernel(gaps, np.exp(logs[:, :-1])), 2, 0) + noise * np.eye(count)
            solved = np.linalg.solve(covariances, centred)
            variances = np.maximum(solved @ centred / count, 1e-12)
            evidence = -count * np.log(variances) - np.linalg.slogdet(covariances)[1]
            chosen = int(np.argmax(evidence - (((logs - typical) / spread) ** 2).sum(1)))
            best = logs[chosen]
        return cls(np.exp(best[:-1]), solved[chosen], float(values.mean()))

    def predict(self, gaps: Array) -> Array:
        """The objective at some points, from their `squared_gaps` to the trials."""
        return self.center + _kernel(gaps, self.lengths) @ self.weights
