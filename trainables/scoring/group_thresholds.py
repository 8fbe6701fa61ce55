"""Per-group thresholds under relaxed equalised odds (Cruz and Hardt, ICLR 2024), by a linear programme.

Each group's decision rule is a mixture of thresholds, so it can reach any point under its ROC curve.
With several attributes the rules are per intersection, and the gaps are bounded per attribute.
"""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.metrics.panel import Panel
from trainables.scoring.rule import Rule

CANDIDATES = 200


class ThresholdMixture(BaseModel):
    group: list[int] | None  # None stands for every combination too small for a rule of its own
    thresholds: list[float]
    shares: list[float]


def _membership(combinations: list[list[int] | None], groups: Array) -> Array:
    cell = np.full(len(groups), len(combinations) - 1)
    for place, combination in enumerate(combinations[:-1]):
        cell[(groups == combination).all(1)] = place
    return cell


def fit_mixtures(score: Array, val: Panel, rule: Rule, gap: float, common: float) -> list[ThresholdMixture]:
    """`common` is the one threshold for all, which serves groups that validation has not seen."""
    from scipy.optimize import linprog

    y, groups, fewest = val.y, val.groups, val.min_group
    distinct, sizes = np.unique(groups, axis=0, return_counts=True)
    combinations = [*distinct[sizes >= 4 * fewest].tolist(), None]
    cell, cells = _membership(combinations, groups), len(combinations)
    cuts = np.unique(np.r_[-1.0, np.quantile(score, np.arange(1, CANDIDATES) / CANDIDATES), common, 2.0])
    last = np.searchsorted(cuts, score, side="right") - 1  # the highest threshold that a row passes

    def alerts(rows: Array) -> Array:
        """How many of these rows each (cell, threshold) variable would flag."""
        counts = np.bincount(cell[rows] * len(cuts) + last[rows], minlength=cells * len(cuts))
        return counts.reshape(cells, -1)[:, ::-1].cumsum(1)[:, ::-1].ravel()

    # Each attribute and label has one more variable: the low end of a window that holds all its rates.
    windows = [(column, label) for column in groups.T for label in (0, 1)]
    rows, limits = [], []
    for window, (column, label) in zip(np.eye(len(windows)), windows, strict=True):
        for group in range(column.max() + 1):
            if (members := (column == group) & (y == label)).sum() >= fewest:
                above = np.r_[alerts(members) / members.sum(), -window]
                rows += [above, -above]
                limits += [gap, 0.0]
    tp, fp = (np.r_[alerts(y == label), np.zeros(len(windows))] / len(y) for label in (1, 0))
    held = {
        "sensitivity": (-tp, -rule.level * y.mean()),
        "specificity": (fp, (1 - rule.level) * (1 - y.mean())),
        "alert_rate": (tp + fp, rule.level),
    }
    if rule.goal in held:
        rows.append(held[rule.goal][0])
        limits.append(held[rule.goal][1])
    sums = np.hstack([np.kron(np.eye(cells), np.ones(len(cuts))), np.zeros((cells, len(windows)))])

    f1 = 0.5
    for _ in range(4 if rule.goal == "f1" else 1):  # F1 is a ratio: Dinkelbach's iteration
        if costs := rule.error_costs(y.mean()):
            cost = costs[1] * fp - costs[0] * tp
        else:
            cost = {"sensitivity": fp, "specificity": -tp, "alert_rate": -tp, "f1": f1 * (tp + fp) - 2 * tp}[rule.goal]
        shares = linprog(cost, np.array(rows), limits, sums, np.ones(cells)).x
        f1 = 2 * (tp @ shares) / ((tp + fp) @ shares + y.mean())
    shares = shares[: cells * len(cuts)].reshape(cells, -1)
    if not (cell == cells - 1).any():
        shares[-1] = cuts == common
    return [
        ThresholdMixture(group=group, thresholds=cuts[row > 1e-9].tolist(), shares=row[row > 1e-9].tolist())
        for group, row in zip(combinations, shares, strict=True)
    ]


def apply_mixtures(mixtures: list[ThresholdMixture], score: Array, groups: Array) -> Array:
    """The draw among thresholds comes from the score's own third and later decimals, so it is repeatable."""
    cell, draw = _membership([mixture.group for mixture in mixtures], groups), score * 500 % 1
    decision = np.zeros(len(score), np.int64)
    for place, mixture in enumerate(mixtures):
        rows = cell == place
        chosen = np.searchsorted(np.cumsum(mixture.shares)[:-1], draw[rows])
        decision[rows] = score[rows] >= np.array(mixture.thresholds)[chosen]
    return decision
