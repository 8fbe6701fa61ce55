"""What noise adds to a gap: for a perfectly fair model on this many rows, and for any model on fewer."""

from dataclasses import replace

import numpy as np

from trainables.base.arrays import Array, mean_defined, quantile_bins
from trainables.metrics.names import OF_ALERT_RATES, WORST_GROUP, gaps_among, is_metric
from trainables.metrics.panel import Panel, Scores

NEAR_LABELS = 10  # rows in each bin of a numeric label
BLIND_TO_LABELS = (*OF_ALERT_RATES, "eddi", "sakl", "coverage_gap", "width_gap")  # these compare whole groups


def shuffle_within_labels(y: Array, classes: int, rng: np.random.Generator) -> Array:
    """A permutation that sends each row to another with the same class, or with a near value."""
    bins = y.astype(np.int64) if classes else quantile_bins(y, max(len(y) // NEAR_LABELS, 1))
    rows, sizes = np.lexsort((rng.random(len(y)), bins)), np.bincount(bins)
    first, order = (sizes.cumsum() - sizes)[bins[rows]], np.empty(len(y), np.int64)
    # Each takes the next of its bin. A row that kept its place would keep some of the true gap.
    order[rows] = rows[first + (np.arange(len(y)) - first + 1) % sizes[bins[rows]]]
    return order


def noise_floor(
    panel: Panel, scores: Scores, rounds: int = 30, dependence: bool = True, person: Array | None = None
) -> dict[str, float]:
    """Each gap's mean when people swap their groups at random, which makes any model fair.

    They swap with people who have the same label. That would keep the gaps between whole groups that unequal labels
    cause, so for those they swap with anyone. For the calibration gap, the labels are drawn from the scores.
    `person` says whose each row is, if some people have several.
    """
    scores = replace(scores, changes={})  # a graph's gaps compare no groups
    rows, rng, found = np.arange(len(panel.y)), np.random.default_rng(0), []
    _, first_row, who = np.unique(rows if person is None else person, return_index=True, return_inverse=True)
    label, classes = np.bincount(who, panel.y) / np.bincount(who), panel.classes * (len(first_row) == len(rows))
    label_is_of_people = np.array_equal(label[who], panel.y)

    def swapped(partner: Array) -> Panel:  # what is fair by a user's own metric is not known
        return replace(panel.take(first_row[partner][who]), y=panel.y, own=())

    for _ in range(rounds):
        values = swapped(shuffle_within_labels(label, classes, rng)).measure(scores, dependence)
        freely = swapped(rng.permutation(len(label))).measure(scores, dependence=False)
        if panel.classes:
            chance = rng.random((len(rows), 1))[who if label_is_of_people else rows]
            values |= panel.calibration_gaps(scores.score, _drawn_labels(scores.score, chance))
        found.append(values | {name: own for name, own in freely.items() if name.partition(".")[0] in BLIND_TO_LABELS})
    gaps = [name for name in gaps_among(filter(is_metric, found[0])) if not name.startswith(WORST_GROUP)]
    return {name: float(mean_defined([values[name] for values in found])[0]) for name in gaps}


def _drawn_labels(score: Array, chance: Array) -> Array:
    return (chance < score if score.shape[1] == 1 else chance > score.cumsum(1)).sum(1)


def on_fewer_people(panel: Panel, person: Array, scores: Scores, share: float, rounds: int = 64) -> dict[str, float]:
    """Each metric's mean over random samples of this `share` of the people, on which noise inflates a gap more."""
    people, index = np.unique(person, return_inverse=True)
    drawn = np.random.default_rng(0).random((len(people), rounds), np.float32) < share
    smaller = replace(panel, min_group=round(panel.min_group / share)).resampled(drawn[index])
    return {name: float(mean_defined(values)) for name, values in smaller.measure(scores).items()}
