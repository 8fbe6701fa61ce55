"""How well the probabilities of two classes are calibrated within each group of one attribute."""

import numpy as np

from trainables.base.arrays import Array, quantile_bins, ratio, sigmoid
from trainables.metrics.tally import Tally

CURVE_POINTS = 10
MOST_NEWTON_STEPS = 25
SMALLEST_RISK = 1e-6


def observed_to_expected(tally: Tally, y: Array, score: Array) -> Array:
    """[replicates]: the positives, over the sum of the probabilities."""
    return ratio(*tally.mean(np.stack([y, score])))


def calibration_slope(tally: Tally, y: Array, score: Array) -> Array:
    """[replicates]: of a logistic regression of the label on the score's logit; NaN if that has no solution.

    A replicate's is one Newton step from the fit to all the rows.
    """
    risk = score.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
    x = np.stack([np.ones(len(y)), np.log(risk / (1 - risk))])
    exact, theta = Tally(tally.weights), np.zeros(2)
    for _ in range(MOST_NEWTON_STEPS if np.ptp(risk) else 0):
        p = sigmoid(theta @ x)
        inverse = np.linalg.pinv(exact.mean(x[:, None] * x * p * (1 - p))[..., 0])
        step = inverse @ exact.mean(x * (y - p))[:, 0]
        if np.abs(step).max() < 1e-7 and (p * (1 - p)).max() > 1e-4:
            return theta[1] + inverse[1] @ tally.mean(x * (y - p))
        theta += step
    return tally.constant(np.nan)


def calibration_curve(tally: Tally, y: Array, score: Array, fewest: int) -> tuple[Array, Array]:
    """The mean probability and the share of positives in each decile of the scores.

    Neighbouring deciles are joined until each has `fewest` rows of both labels, so that no point gives a small count.
    """
    decile = quantile_bins(score, CURVE_POINTS, tally.weights)
    counts = np.bincount(2 * decile + y, minlength=2 * CURVE_POINTS).reshape(-1, 2)
    point, points, held = np.zeros(CURVE_POINTS, np.int64), 0, np.zeros(2)
    for place, own in enumerate(counts):
        point[place], held = points, held + own
        if held.min() >= max(fewest, 1):
            points, held = points + 1, np.zeros(2)
    cell, size = point.clip(max=max(points - 1, 0))[decile], max(points, 1)
    rows = tally(cell, size)[:, 0]
    return tally(cell, size, score)[:, 0] / rows, tally(cell, size, y)[:, 0] / rows
