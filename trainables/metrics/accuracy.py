"""How well one class is told from the rest."""

import numpy as np

from trainables.base.arrays import Array, ratio
from trainables.metrics.tally import Tally

CALIBRATION_BINS = 10


def accuracy_metrics(tally: Tally, y: Array, score: Array, decision: Array, ranks: Array) -> dict[str, Array]:
    """`y` and `decision` are 0 or 1. Each value has one entry for each replicate."""
    bins = ranks.max() + 1
    negatives, positives = tally(y * bins + ranks, 2 * bins).reshape(2, bins, -1)
    lower = negatives.cumsum(0) - negatives / 2  # negatives that score lower, with ties counted as half
    hits, alerts = positives[::-1].cumsum(0), (positives + negatives)[::-1].cumsum(0)
    tn, fp, fn, tp = tally(2 * y + decision, 4)
    level = np.clip(score * CALIBRATION_BINS, 0, CALIBRATION_BINS - 1).astype(np.int64)
    f1 = 2 * tp / np.maximum(2 * tp + fp + fn, 1e-9)
    return {
        "auroc": ratio((positives * lower).sum(0), (tp + fn) * (tn + fp)),
        "auprc": ratio((positives[::-1] * hits / np.maximum(alerts, 1e-9)).sum(0), tp + fn),
        "f1": f1,
        "macro_f1": (f1 + 2 * tn / np.maximum(2 * tn + fp + fn, 1e-9)) / 2,
        "brier": tally.mean((score - y) ** 2),
        "ece": np.abs(tally(level, CALIBRATION_BINS, score - y)).sum(0) / (tn + fp + fn + tp),
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "precision": ratio(tp, tp + fp),
        "alert_rate": (tp + fp) / (tn + fp + fn + tp),
    }
