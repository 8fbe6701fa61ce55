"""What noise adds to a gap: for a perfectly fair model on this many rows, and for any model on fewer."""

from dataclasses import replace

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantile_bins
from trainables.metrics.names import OF_ALERT_RATES, WORST_GROUP, gaps_among, is_metric
from trainables.metrics.panel import Panel, Scores

NEAR_LABELS = 10  # rows in each bin of a numeric label


def shuffle_within_labels(y: Array, classes: int, rng: np.random.Generator) -> Array:
    """A permutation that sends each row to one with the same class, or with a near value."""
    bins = y if classes else quantile_bins(y, max(len(y) // NEAR_LABELS, 1))
    order = np.empty(len(y), np.int64)
    order[np.argsort(bins, kind="stable")] = np.lexsort((rng.random(len(y)), bins))
    return order


def noise_floor(panel: Panel, scores: Scores, rounds: int = 30, dependence: bool = True) -> dict[str, float]:
    """Each gap's mean when scores are dealt out afresh within labels, which is to permute the groups.

    That would keep the gap in alert rates that the groups' labels cause, so for those the decisions are dealt freely.
    It would also spoil calibration, so for that gap the labels are drawn from the scores.
    """
    panel = replace(panel, own=()) if panel.own else panel  # what is fair by a user's own metric is not known
    rng, found = np.random.default_rng(0), []
    for _ in range(rounds):
        order = shuffle_within_labels(panel.y, panel.classes, rng)
        values = panel.measure(scores.at(order), dependence)
        if panel.classes:
            values |= panel.calibration_gaps(scores.score, _drawn_labels(scores.score, rng))
        dealt = panel.decision_metrics(rng.permutation(scores.decision))
        found.append(values | {name: own for name, own in dealt.items() if name.partition(".")[0] in OF_ALERT_RATES})
    gaps = [name for name in gaps_among(filter(is_metric, found[0])) if not name.startswith(WORST_GROUP)]
    return {name: float(mean_defined([values[name] for values in found])[0]) for name in gaps}


def _drawn_labels(score: Array, rng: np.random.Generator) -> Array:
    chance = rng.random((len(score), 1))
    return (chance < score if score.shape[1] == 1 else chance > score.cumsum(1)).sum(1)


def on_fewer_people(panel: Panel, person: Array, scores: Scores, share: float, rounds: int = 64) -> dict[str, float]:
    """Each metric's mean over random samples of this `share` of the people, on which noise inflates a gap more."""
    people, index = np.unique(person, return_inverse=True)
    drawn = np.random.default_rng(0).random((len(people), rounds), np.float32) < share
    smaller = replace(panel, min_group=round(panel.min_group / share)).resampled(drawn[index])
    return {name: float(mean_defined(values)) for name, values in smaller.measure(scores).items()}
