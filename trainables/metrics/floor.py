"""What noise adds to a gap: for a perfectly fair model on this many rows, and for any model on fewer."""

from dataclasses import replace

import numpy as np

from trainables.base.arrays import Array, intersect, mean_defined, quantile_bins
from trainables.base.process import FEWEST_ROWS_FOR_THREADS, side_by_side
from trainables.metrics.accuracy import are_probabilities
from trainables.metrics.names import OF_ALERT_RATES, WORST_GROUP, gaps_among, is_metric
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally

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
    rows = np.arange(len(panel.y))
    _, first_row, who = np.unique(rows if person is None else person, return_index=True, return_inverse=True)
    label, classes = np.bincount(who, panel.y) / np.bincount(who), panel.classes * (len(first_row) == len(rows))
    label_is_of_people = np.array_equal(label[who], panel.y)

    sampling = _Sampling(panel)

    def swapped(partner: Array, within_labels: bool) -> Panel:  # what is fair by a user's own metric is not known
        donor = first_row[partner][who]
        return replace(panel.take(donor), y=panel.y, own=(), tally=sampling.in_groups_of(donor, within_labels))

    def one_round(rng: np.random.Generator) -> dict[str, Array]:
        values = swapped(shuffle_within_labels(label, classes, rng), True).measure(scores, dependence)
        freely = swapped(rng.permutation(len(label)), False).measure(scores, dependence=False)
        if panel.classes:
            chance = rng.random((len(rows), 1))[who if label_is_of_people else rows]
            values |= sampling.calibration_gaps(scores.score, chance)
        return values | {name: own for name, own in freely.items() if name.partition(".")[0] in BLIND_TO_LABELS}

    each = side_by_side if len(rows) >= FEWEST_ROWS_FOR_THREADS else map
    found = list(each(one_round, np.random.default_rng(0).spawn(rounds)))
    gaps = [name for name in gaps_among(filter(is_metric, found[0])) if not name.startswith(WORST_GROUP)]
    return {name: float(mean_defined([values[name] for values in found])[0]) for name in gaps}


class _Sampling:
    """Groups and labels may be sampled at different rates, which their mean weights show.

    A row that moves to another is weighted as it would have been there, and stays as heavy among its fellows.
    """

    def __init__(self, panel: Panel) -> None:
        self._panel, self._group, classes = panel, intersect(panel.groups) + 1, panel.classes or 1
        self._label, groups = panel.y if panel.classes else 0 * self._group, self._group.max() + 1
        self._of_group = panel.tally.row_weight(self._group, groups)
        self._of_cell = panel.tally.row_weight(self._group * classes + self._label, groups * classes).reshape(
            groups, -1
        )

    def in_groups_of(self, donor: Array, within_labels: bool) -> Tally:
        if within_labels:
            return self._moved(self._group[donor], self._label)
        weights, usual = self._panel.weights, self._of_group[self._group]
        return Tally(None if weights is None else weights / usual * usual[donor])

    def calibration_gaps(self, score: Array, chance: Array) -> dict[str, Array]:
        """With labels that are drawn from the scores, and then sampled."""
        if self._panel.weights is None or not are_probabilities(score):
            return self._panel.calibration_gaps(score, _drawn_labels(score, chance))
        odds = (np.c_[1 - score, score] if score.shape[1] == 1 else score) / self._of_cell[self._group]
        y = _drawn_labels((odds / odds.sum(1, keepdims=True))[:, -score.shape[1] :], chance)
        return replace(self._panel, tally=self._moved(self._group, y)).calibration_gaps(score, y)

    def _moved(self, group: Array, label: Array) -> Tally:
        weights, usual = self._panel.weights, self._of_cell[self._group, self._label]
        return Tally(None if weights is None else weights / usual * self._of_cell[group, label])


def _drawn_labels(score: Array, chance: Array) -> Array:
    return (chance < score if score.shape[1] == 1 else chance > score.cumsum(1)[:, :-1]).sum(1)


def on_fewer_people(panel: Panel, person: Array, scores: Scores, share: float, rounds: int = 64) -> dict[str, float]:
    """Each metric's mean over random samples of this `share` of the people, on which noise inflates a gap more."""
    people, index = np.unique(person, return_inverse=True)
    drawn = np.random.default_rng(0).random((len(people), rounds), np.float32) < share
    smaller = replace(panel, min_group=round(panel.min_group / share)).resampled(drawn[index])
    return {name: float(mean_defined(values)) for name, values in smaller.measure(scores).items()}
