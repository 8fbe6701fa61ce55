"""A threshold for each group, such that the groups' rates stay within a gap (relaxed equalised odds).

With several attributes the thresholds are per intersection, and the gaps are bounded per attribute. By default each
intersection has one threshold, found by a search. Randomised, each has a mixture of thresholds and can reach any
point under its ROC curve, which a linear programme solves exactly (Cruz and Hardt, ICLR 2024).
"""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.weights import at
from trainables.metrics.panel import Panel
from trainables.scoring.rule import Bound, Rule

CANDIDATES = 200  # thresholds, at evenly spaced quantiles of the scores
STARTS = 100  # of each kind, for the search
DESCENTS = 6  # the best starts, which the search improves
PENALTY = 1000  # on leaving the gap or the rule's level, so that no gain in merit can pay for it


class ThresholdMixture(BaseModel):
    """One intersection's thresholds, and the share of its rows that each decides."""

    group: list[int] | None  # None stands for unknown groups, and for those too small for a rule of their own
    thresholds: list[float]
    shares: list[float]


def _membership(combinations: list[list[int] | None], groups: Array) -> Array:
    cell = np.full(len(groups), len(combinations) - 1)
    for place, combination in enumerate(combinations[:-1]):
        cell[(groups == combination).all(1)] = place
    return cell


class _Choices:
    """What each cell would add to every rate, at each candidate threshold. Arrays end in [cells, cuts]."""

    def __init__(self, score: Array, val: Panel, common: float) -> None:
        y, groups, fewest = val.y, val.groups, val.min_group
        distinct, index, sizes = np.unique(groups, axis=0, return_inverse=True, return_counts=True)
        positives = np.bincount(index.ravel(), y)
        own = (distinct >= 0).all(1) & (np.maximum(positives, sizes - positives) >= fewest)
        self.combinations = [*distinct[own].tolist(), None]
        cell, cells = _membership(self.combinations, groups), len(self.combinations)
        self.cuts = np.unique(np.r_[-1.0, np.quantile(score, np.arange(1, CANDIDATES) / CANDIDATES), common, 2.0])
        self.common = int(np.searchsorted(self.cuts, common))
        last = np.searchsorted(self.cuts, score, side="right") - 1  # the highest threshold that a row passes

        def alerts(rows: Array, among: Array) -> Array:
            counts = np.bincount(
                cell[rows] * len(self.cuts) + last[rows], at(val.weights, rows), cells * len(self.cuts)
            )
            return counts.reshape(cells, -1)[:, ::-1].cumsum(1)[:, ::-1] / np.bincount(among, val.weights)[1]

        self.positive_share = val.positive_share
        self.hits, self.false_alerts = (alerts(y == label, among=y >= 0) for label in (1, 0))
        self.windows: list[Array] = []  # for each attribute and label, [measurable groups, cells, cuts]
        for column in groups.T:
            for label in (0, 1):
                members = [(column == group) & (y == label) for group in range(column.max() + 1)]
                rates = [alerts(rows, among=rows) for rows in members if rows.sum() >= fewest]
                self.windows.append(np.reshape(rates, (-1, cells, len(self.cuts))))


def fit_mixtures(score: Array, val: Panel, rule: Rule, bound: Bound, common: float) -> list[ThresholdMixture]:
    """Each intersection's rule, chosen on validation.

    Args:
        score: [rows].
        val: Their labels and groups.
        rule: What the thresholds are to serve.
        bound: The gap to keep, and whether decisions may be randomised.
        common: The unconstrained threshold. It serves unknown groups, and those too small to measure.
    """
    choices = _Choices(score, val, common)
    shares = _randomised_shares(choices, rule, bound.gap) if bound.by_lot else None
    if shares is None:
        shares = np.eye(len(choices.cuts))[_Search(choices, rule, bound.gap).best()]
    shares[-1] = choices.cuts == common
    return [
        ThresholdMixture(group=group, thresholds=choices.cuts[row > 1e-9].tolist(), shares=row[row > 1e-9].tolist())
        for group, row in zip(choices.combinations, shares, strict=True)
    ]


class _Search:
    """One threshold for each cell. It starts where the cells' rates agree, and then improves one cell at a time."""

    def __init__(self, choices: _Choices, rule: Rule, gap: float) -> None:
        self._choices, self._rule, self._gap = choices, rule, gap
        share = choices.positive_share
        windows = [window for window in choices.windows if len(window) > 1]
        self._rates = np.concatenate([[choices.hits / share, choices.false_alerts / (1 - share)], *windows])
        self._window_starts = 2 + np.cumsum([0, *map(len, windows)])[:-1]
        self._cells = np.arange(len(choices.combinations))

    def best(self) -> Array:
        """For each cell, the place of its threshold."""
        starts = self._starts()
        promising = np.argsort(-self._value(self._rates[:, self._cells, starts].sum(2)), kind="stable")[:DESCENTS]
        ends = np.array([self._improved(start) for start in starts[promising]])
        return ends[self._value(self._rates[:, self._cells, ends].sum(2)).argmax()]

    def _starts(self) -> Array:
        """[starts, cells]: one threshold for all; then one TPR, one FPR, and one mean of the two, for all."""
        cuts, levels = len(self._choices.cuts), np.linspace(0, 1, STARTS + 1)
        shared = np.repeat(np.r_[self._choices.common, np.arange(cuts)][:, None], len(self._cells), 1)
        tpr, fpr = self._rates[:2] / np.maximum(self._rates[:2, :, :1], 1e-12)
        matched = [np.abs(rates - levels[:, None, None]).argmin(2) for rates in (tpr, fpr, (tpr + fpr) / 2)]
        starts = np.concatenate([shared, *matched])
        starts[:, -1] = self._choices.common
        return starts

    def _improved(self, start: Array) -> Array:
        places, improving = start.copy(), True
        while improving:
            improving = False
            totals = self._rates[:, self._cells, places].sum(1)
            for cell in self._cells[:-1]:
                others = totals - self._rates[:, cell, places[cell]]
                values = self._value(others[:, None] + self._rates[:, cell])
                if values.max() > values[places[cell]] + 1e-12:
                    places[cell], improving = values.argmax(), True
                totals = others + self._rates[:, cell, places[cell]]
        return places

    def _value(self, rates: Array) -> Array:
        """From [rates, any]: the rule's merit, less a penalty for what is not kept."""
        overall = (rates[0], rates[1], self._choices.positive_share)
        excess = self._rule.shortfall(*overall)
        if len(self._window_starts):
            gaps = np.maximum.reduceat(rates, self._window_starts) - np.minimum.reduceat(rates, self._window_starts)
            excess = excess + (gaps - self._gap).clip(0).sum(0)
        return self._rule.merit(*overall) - PENALTY * excess - (excess > 1e-12)


def _randomised_shares(choices: _Choices, rule: Rule, gap: float) -> Array | None:
    """[cells, cuts]: the share of each cell's rows that each threshold decides. None if no shares keep the gap."""
    from scipy.optimize import linprog

    (cells, cuts), windows, share = choices.hits.shape, len(choices.windows), choices.positive_share
    # Each attribute and label has one more variable: the low end of a window that holds all its rates.
    rows, limits = [], []
    for low_end, window in zip(np.eye(windows), choices.windows, strict=True):
        for rates in window:
            above = np.r_[rates.ravel(), -low_end]
            rows += [above, -above]
            limits += [gap, 0.0]
    tp, fp = (np.r_[found.ravel(), np.zeros(windows)] for found in (choices.hits, choices.false_alerts))
    if held := rule.held:
        sign, labels = -1 if held.at_least else 1, held.labels
        rows.append(sign * np.array([fp, tp])[labels].sum(0))
        limits.append(sign * held.share * np.array([1 - share, share])[labels].sum())
    sums = np.hstack([np.kron(np.eye(cells), np.ones(cuts)), np.zeros((cells, windows))])
    ranges = np.tile([0, np.inf], (len(tp), 1))
    if (choices.hits[-1] + choices.false_alerts[-1]).any():
        ranges[(cells - 1) * cuts + choices.common, 0] = 1

    merit = 0.5
    for _ in range(1 if rule.has_fixed_costs else 4):  # F1 is a ratio: Dinkelbach's iteration
        miss, false_alert = rule.error_costs(share, merit)
        shares = linprog(false_alert * fp - miss * tp, np.array(rows), limits, sums, np.ones(cells), ranges).x
        if shares is None:
            return None
        merit = float(rule.merit(tp @ shares / share, fp @ shares / (1 - share), share))
    return shares[: cells * cuts].reshape(cells, -1)


def apply_mixtures(mixtures: list[ThresholdMixture], score: Array, groups: Array) -> Array:
    """Each row's decision. A draw among thresholds comes from the score's third and later decimals, so it repeats."""
    cell, draw = _membership([mixture.group for mixture in mixtures], groups), score * 500 % 1
    decision = np.zeros(len(score), np.int64)
    for place, mixture in enumerate(mixtures):
        rows = cell == place
        chosen = np.searchsorted(np.cumsum(mixture.shares)[:-1], draw[rows])
        decision[rows] = score[rows] >= np.array(mixture.thresholds)[chosen]
    return decision
