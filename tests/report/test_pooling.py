"""Pooled intervals and tests, on folds whose models really share their training rows."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from platform.fronts.intervals import Bootstrap, metric_interval
from platform.fronts.pooling import FoldPool
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import Split

ROWS, FOLDS, COPIES = 2000, 5, 2
BY_LABEL, BY_GROUP = np.r_[1.2, 0.6, np.zeros(8)], np.r_[0.4, 0.2, np.zeros(8)]  # how the features' means move
NAMES = ("auroc", "eo", "eo_ks")


def true_values(weights):
    """Of the folds' linear models, with standard normal noise on each feature: AUROC's mean, and the pooled gaps."""
    label, group = (weights @ shift / np.linalg.norm(weights, axis=1) for shift in (BY_LABEL, BY_GROUP))
    auroc = np.mean([norm.cdf((label + d * group) / np.sqrt(2)) for d in (-1, 0, 0, 1)])
    eo = np.mean(norm.cdf((label + group) / 2) - norm.cdf((label - group) / 2))
    return {"auroc": auroc, "eo": abs(eo), "eo_ks": np.mean(2 * norm.cdf(abs(group) / 2) - 1)}


def study(rng):
    """Two methods that are equally good: least squares, each on its own ten features. People have two rows each."""
    person = np.arange(ROWS) // COPIES
    y, group = rng.integers(0, 2, (2, ROWS // COPIES))[:, person]
    tests = [np.flatnonzero(person % FOLDS == fold) for fold in range(FOLDS)]
    panels = [Panel(y[rows], group[rows, None], ["a"], 2, np.zeros((len(rows), 0)), 10) for rows in tests]
    bootstraps = [Bootstrap(p, person[rows], rng.integers(1 << 30)) for p, rows in zip(panels, tests, strict=True)]
    pool, shared, found = FoldPool(bootstraps, 1 / FOLDS), rng.normal(size=(ROWS // COPIES, 10))[person], []
    for _ in range(2):
        x = np.outer(y - 0.5, BY_LABEL) + np.outer(group - 0.5, BY_GROUP)
        x += 0.96 * shared + 0.28 * rng.normal(size=(ROWS, 10))
        weights = np.array([np.linalg.lstsq(np.delete(x, rows, 0), np.delete(y - 0.5, rows))[0] for rows in tests])
        logits = [x[rows] @ w / np.linalg.norm(w) for rows, w in zip(tests, weights, strict=True)]
        scores = [Scores(expit(logit)[:, None], (logit > 0).astype(int)) for logit in logits]
        splits = [Split(p, rows, person[rows], {0: s}, {}) for p, rows, s in zip(panels, tests, scores, strict=True)]
        samples = [b.samples([s], dependence=False) for b, s in zip(bootstraps, scores, strict=True)]
        found.append((pool.pool(pool.scores(splits), samples, dependence=False), true_values(weights)))
    (first, truth), (second, _) = found
    intervals = [metric_interval(name, first.samples[name]) for name in NAMES]
    covered = [limits.low <= truth[name] <= limits.high for name, limits in zip(NAMES, intervals, strict=True)]
    return covered, [pool.difference(first, second, name) for name in NAMES]


@pytest.mark.parametrize(("repeats", "slack"), [(25, 0.14), pytest.param(1000, 0, marks=pytest.mark.slow)])
def test_pooled_intervals_cover_and_equal_methods_are_rarely_told_apart(repeats, slack):
    rng = np.random.default_rng(0)
    covered, differences = zip(*(study(rng) for _ in range(repeats)), strict=True)
    values, reaches = np.moveaxis([[(d.value, d.quantile * d.error) for d in each] for each in differences], 2, 0)
    coverage, told_apart = np.mean(covered, 0), (abs(values) > reaches).mean(0)
    print(NAMES, "covered", coverage, "told apart", told_apart)
    print("smallest difference found four times in five", np.quantile(reaches - values, 0.8, axis=0))
    assert coverage.min() >= 0.93 - slack and told_apart.max() <= 0.065 + slack
