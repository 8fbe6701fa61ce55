"""How well one class is told from the rest. Each value has one entry for each replicate."""

import numpy as np

from trainables.base.arrays import Array, ratio
from trainables.metrics.tally import Tally

CALIBRATION_BINS = 10


def auroc(counts: Array) -> Array:
    """From `counts` [label, rank of the score, ...]."""
    negatives, positives = counts
    lower = negatives.cumsum(0) - negatives / 2  # negatives that score lower, with ties counted as half
    return ratio((positives * lower).sum(0), positives.sum(0) * negatives.sum(0))


def ranking_accuracy(counts: Array) -> dict[str, Array]:
    """AUROC and AUPRC, from the same counts."""
    negatives, positives = counts
    hits, alerts = positives[::-1].cumsum(0), (positives + negatives)[::-1].cumsum(0)
    return {
        "auroc": auroc(counts),
        "auprc": ratio((positives[::-1] * hits / np.maximum(alerts, 1e-9)).sum(0), hits[-1]),
    }


def are_probabilities(score: Array) -> bool:
    """A user's own scores need not be, and then have no calibration."""
    return bool(score.min() >= 0 and score.max() <= 1)


def calibration_excess(tally: Tally, y: Array, score: Array, cell: Array | int = 0, size: int = 1) -> Array:
    """[size, bins, replicates]: for the rows of each cell in each bin, the expected less the observed positives."""
    if not are_probabilities(score):
        return np.tile(tally.constant(np.nan), (size, CALIBRATION_BINS, 1))
    level = np.clip(score * CALIBRATION_BINS, 0, CALIBRATION_BINS - 1).astype(np.int64)
    excess = tally(cell * CALIBRATION_BINS + level, size * CALIBRATION_BINS, score - y)
    return excess.reshape(size, CALIBRATION_BINS, -1)


def probability_accuracy(tally: Tally, y: Array, score: Array) -> dict[str, Array]:
    """The Brier score and the expected calibration error of a probability, where `y` is 0 or 1."""
    if not are_probabilities(score):
        return dict.fromkeys(("brier", "ece"), tally.constant(np.nan))
    excess = np.abs(calibration_excess(tally, y, score)[0]).sum(0)
    return {"brier": tally.mean((score - y) ** 2), "ece": excess / tally.total(len(y))}


def decision_accuracy(counts: Array) -> dict[str, Array]:
    """The rates of a confusion matrix `counts` [label, decision, ...]."""
    (tn, fp), (fn, tp) = counts
    rows = tn + fp + fn + tp
    f1 = 2 * tp / np.maximum(2 * tp + fp + fn, 1e-9)
    sensitivity, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    return {
        "f1": f1,
        "macro_f1": (f1 + 2 * tn / np.maximum(2 * tn + fp + fn, 1e-9)) / 2,
        "accuracy": ratio(tp + tn, rows),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": ratio(tp, tp + fp),
        "alert_rate": ratio(tp + fp, rows),
        "majority_share": ratio(np.maximum(tp + fp, tn + fn), rows),
    }
