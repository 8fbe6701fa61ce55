"""The per-node terms whose means are SND and CPD."""

import numpy as np

from trainables.base.arrays import Array


def change(a: Array, b: Array) -> Array:
    """The total variation between rows of probabilities; with one column, their absolute difference."""
    return np.abs(a - b).sum(1) / (1 if a.shape[1] == 1 else 2)


def snd_terms(probability: Array, pairs: Array, rows: Array) -> dict[str, Array]:
    """Each pair that touches `rows` counts once: half at each end if both are among them."""
    inside = np.zeros(len(probability))
    inside[rows] = 1
    pairs = pairs[:, inside[pairs].any(0)]
    weight, difference = 1 / inside[pairs].sum(0), change(probability[pairs[0]], probability[pairs[1]])
    terms = {"snd": weight * difference, "snd_weight": weight}
    return {name: np.bincount(pairs.ravel(), np.tile(term, 2), len(inside))[rows] for name, term in terms.items()}
