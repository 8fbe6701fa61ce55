"""From a user's scores to logits. Only their order is read, so every scale that rises with the risk gives the same.

The scores are cut into many steps, and each step stands at the normal quantile z of its rank. Its logit is a rising
broken line in z, fitted by logistic regression on the rows that do not test.
"""

from statistics import NormalDist

import numpy as np

from trainables.base.arrays import Array, sigmoid
from trainables.base.weights import around_one
from trainables.shape import ScoreScale

MOST_STEPS, FEWEST_ROWS_IN_A_STEP = 1024, 10
BENDS = np.array([-np.inf, -1.5, -0.5, 0.3, 1, 1.7, np.inf])  # of the line, in z
STIFFNESS = 5.0  # against a change of slope at a bend, which few rows cannot show
LEAST_SLOPE = 0.02


def fit_scale(scores: Array, y: Array, row_weights: Array | None = None) -> ScoreScale:
    """From the scores and labels of the rows that choose."""
    ordered, normal = np.sort(scores), NormalDist()
    shares = np.array([normal.cdf(z) for z in np.linspace(-4, 4, MOST_STEPS)])  # so the tails have fine steps
    places = (shares * len(scores)).astype(int) // FEWEST_ROWS_IN_A_STEP * FEWEST_ROWS_IN_A_STEP
    edges = np.unique(ordered[places.clip(max=len(scores) - FEWEST_ROWS_IN_A_STEP)])
    edges = edges[edges > ordered[0]] if edges[-1] > ordered[0] else ordered[-1:]
    step = np.searchsorted(edges, scores, side="right")
    by_label = np.bincount(2 * step + y.astype(int), around_one(row_weights), 2 * (len(edges) + 1)).reshape(-1, 2)
    rows, positives = by_label.sum(1), by_label[:, 1]
    ranks = (rows.cumsum() - rows / 2 + 0.5) / (len(scores) + 1)
    z = np.array([normal.inv_cdf(rank) for rank in ranks])
    return ScoreScale(edges.tolist(), _rising_logits(z, rows, positives).tolist())


def _rising_logits(z: Array, rows: Array, positives: Array) -> Array:
    design = np.column_stack([np.ones(len(z)), z[:, None].clip(BENDS[:-1], BENDS[1:])])
    bends = np.diff(np.eye(design.shape[1])[1:], axis=0)
    penalty = STIFFNESS * bends.T @ bends + 1e-2 * np.eye(design.shape[1])
    weights = np.zeros(design.shape[1])
    for _ in range(40):
        risk = sigmoid(design @ weights)
        curvature = (design.T * rows * risk * (1 - risk)) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (positives - rows * risk) - penalty @ weights)
        weights += step / max(1, np.abs(design @ step).max() / 2)
    weights[1:] = weights[1:].clip(min=LEAST_SLOPE)
    return design @ weights


def scaled_logits(scores: Array, scale: ScoreScale) -> Array:
    """The logit of each score's step."""
    return np.array(scale.logits)[np.searchsorted(scale.edges, scores, side="right")]
