"""Weighted figures against repeated rows, fairlearn, and a population whose truth is known."""

from dataclasses import replace

import fairlearn.metrics as fl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from platform.fronts.disparities import find_disparities
from platform.fronts.intervals import Bootstrap, metric_interval
from trainables.base.arrays import quantiles, sigmoid
from trainables.base.errors import BadInput
from trainables.base.weights import checked_weights, drawn
from trainables.methods.postprocess.solver import Solver
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import METRICS
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally
from trainables.scoring.calibration import Calibration
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.splits import Split
from trainables.scoring.thresholds import Decider


def panel_of(y, groups, weights=None, classes=2, fewest=1):
    groups = groups.reshape(len(y), -1)
    names = list("ab"[: groups.shape[1]])
    return Panel(y, groups, names, classes, np.zeros((len(y), 0)), fewest, Tally(weights), cost_ratio=3)


def made_up(seed, classes, rows=300):
    rng = np.random.default_rng(seed)
    groups, weights = rng.integers(-1, 2, (rows, 2)), rng.integers(1, 6, rows).astype(float)
    if not classes:
        y = rng.normal(size=rows)
        score = (y + rng.normal(size=rows) + groups[:, 0] / 2)[:, None]
        return y, groups, weights, Scores(score, score[:, 0], quantiles=score + np.sort(rng.normal(size=(rows, 10))))
    y = rng.integers(0, classes, rows)
    odds = np.exp(rng.normal(size=(rows, classes)) + np.eye(classes)[y] * (1 + groups[:, :1] / 2))
    score = (odds / odds.sum(1, keepdims=True))[:, int(classes == 2) :]
    changes = {name: rng.random(rows) for name in ("snd", "snd_weight", "cpd", "cpd_flip", "cpd_true")}
    return y, groups, weights, Scores(score, odds.argmax(1), changes)


@given(st.integers(0, 10_000))
@settings(max_examples=10)
def test_integer_weights_equal_repeated_rows_in_every_metric(seed):
    compared = set()
    for classes in (0, 2, 3):
        y, groups, weights, scores = made_up(seed, classes)
        rows = np.repeat(np.arange(len(y)), weights.astype(int))
        copies = replace(scores.at(rows), changes={name: own[rows] for name, own in scores.changes.items()})
        weighted, repeated = panel_of(y, groups, weights, classes), panel_of(y[rows], groups[rows], None, classes)
        ours = [weighted.measure(scores), *weighted.group_metrics(scores)]
        for found, expected in zip(ours, [repeated.measure(copies), *repeated.group_metrics(copies)], strict=True):
            for name in expected:
                assert found[name] == pytest.approx(expected[name], rel=1e-3 if name == "hsic" else 1e-5), name
        compared |= set(ours[0])
    assert compared >= set(METRICS)


@given(st.integers(0, 1000), st.floats(1e-30, 1e30))
def test_the_scale_of_the_weights_changes_nothing_and_equal_ones_are_none(seed, scale):
    weights, rows = np.random.default_rng(seed).integers(1, 50, 40).astype(float), np.arange(40)
    assert np.array_equal(*(checked_weights(weights * own, rows >= 0, rows) for own in (1, scale)))
    assert checked_weights(np.full(40, scale), rows >= 0, rows) is None


@pytest.mark.parametrize(("value", "cause"), [(-1, "negative"), (np.nan, "missing"), (np.inf, "infinite")])
def test_a_bad_weight_is_named_unless_its_row_is_not_used(value, cause):
    weights, rows = np.array([2, value, 4]), np.arange(3)
    with pytest.raises(BadInput, match=f"row 2 is {cause}"):
        checked_weights(weights, rows >= 0, rows)
    assert checked_weights(weights, rows != 1, rows).tolist() == [1, 1, 2]


@given(st.integers(0, 1000), st.floats(0, 0.999))
def test_draws_and_quantiles_follow_the_weights(seed, start):
    rng, levels = np.random.default_rng(seed), np.linspace(0, 1, 8)
    values, weights = rng.normal(size=30), rng.integers(1, 9, 30)
    assert (
        np.abs(np.bincount(drawn(np.arange(30), weights, 70, start), minlength=30) - 70 * weights / weights.sum()).max()
        <= 1
    )
    assert quantiles(values, levels, weights) == pytest.approx(np.quantile(values.repeat(weights), levels))


@given(st.integers(0, 1000))
@settings(max_examples=3)
def test_weighted_gaps_and_ratios_equal_fairlearns(seed):
    y, groups, _, scores = made_up(seed, 2)
    weights = np.random.default_rng(seed).lognormal(size=len(y))
    found = panel_of(y, groups[:, 0] + 1, weights).decision_metrics(scores.decision)
    theirs = {
        "dp": fl.demographic_parity_difference,
        "dp_ratio": fl.demographic_parity_ratio,
        "pass_ratio": lambda y, decision, **rest: fl.demographic_parity_ratio(y, 1 - decision, **rest),
        "eo_max": fl.equalized_odds_difference,
        "eo_ratio": fl.equalized_odds_ratio,
        "tpr_gap": fl.true_positive_rate_difference,
        "fpr_gap": fl.false_positive_rate_difference,
    }
    for name, function in theirs.items():
        expected = function(y, scores.decision, sensitive_features=groups[:, 0], sample_weight=weights)
        assert found[name][0] == pytest.approx(expected, abs=1e-12), name


@pytest.mark.parametrize("rule", ["accuracy", "f1", "alert_rate:0.3", "sensitivity:0.8", "cost_ratio:4"])
def test_thresholds_and_the_solver_treat_a_weight_as_repeated_rows(rule):
    y, group, risk = population(np.random.default_rng(0), 3000)
    weights = np.where(y, 1.0, 3.0) + (group == 1)
    rule, rows = Rule.parse(rule), np.repeat(np.arange(len(y)), weights.astype(int))
    weighted, repeated = panel_of(y, group, weights), panel_of(y[rows], group[rows])
    for bound in (None, Bound(0.1)):
        assert Decider.fit(risk[:, None], weighted, rule, bound) == Decider.fit(risk[rows, None], repeated, rule, bound)

    logit = np.log(risk / (1 - risk))[:, None]
    inferred = np.tile(0.1 + 0.8 * np.eye(2)[group][:, None], (1, 2, 1))
    evidence = Evidence(Calibration.of_classes(logit, y, weights).logit(logit), inferred, [2])
    solved = [
        evidence.features @ Solver(own, panel, rule, ["tpr_gap"]).solve({"tpr_gap": 0.02}) > 0
        for own, panel in ((evidence, weighted), (evidence.take(rows), repeated))
    ]
    by_group = Decider.fit(risk[:, None], weighted, rule, Bound(0.02, by_group=True))(risk[:, None], group[:, None])
    assert (solved[0] == solved[1]).mean() > 0.97
    for decision in (solved[0], by_group):
        found = {name: own[0] for name, own in repeated.decision_metrics(decision[rows]).items()}
        assert found["tpr_gap"] <= 0.02 + 1e-9
        assert rule.shortfall(np.array(found["sensitivity"]), 1 - found["specificity"], y[rows].mean()) == 0


def test_the_weighted_calibration_is_scikit_learns():
    y, _, risk, weights = down_sampled(np.random.default_rng(0), "label")
    fitted = LogisticRegression(C=1e9, tol=1e-9).fit(risk[:, None], y, sample_weight=weights)
    ours = Calibration.of_classes(risk[:, None], y, weights)(risk[:, None])
    assert ours[:, 0] == pytest.approx(fitted.predict_proba(risk[:, None])[:, 1], abs=1e-3)


def population(rng, rows, shift=0.5):
    group = (rng.random(rows) < 0.3).astype(int)
    risk = sigmoid(1.5 * rng.normal(size=rows) + shift * group - 2)
    return (rng.random(rows) < risk).astype(int), group, risk


def down_sampled(rng, by, rows=8000, shift=0.5):
    y, group, risk = population(rng, rows, shift)
    weights = {
        "label": np.where(y, 1.0, 8.0),
        "score": np.where(risk > 0.3, 8.0, 1.0),
        "survey": np.where(group, 1, 3) * (1 + rng.lognormal(0, 0.7, rows)),
    }[by]
    kept = rng.random(rows) < 1 / weights
    return y[kept], group[kept], risk[kept], weights[kept]


def scores_of(risk):
    return Scores(risk[:, None], (risk > 0.3).astype(int))


COVERED = ["auroc", "auprc", "accuracy", "sensitivity", "specificity", "precision", "alert_rate", "brier", "cost"]
COVERED += ["eo_max", "tpr_gap", "fpr_gap", "dp", "dp_ratio", "pass_ratio", "eo_ratio", "min_sensitivity"]


@pytest.fixture(scope="module")
def truth():
    y, group, risk = population(np.random.default_rng(0), 2_000_000)
    return panel_of(y, group).measure(scores_of(risk.round(4)), dependence=False)


def coverage(truth, by, repeats):
    rng, covered = np.random.default_rng(1), []
    for seed in range(repeats):
        y, group, risk, weights = down_sampled(rng, by)
        bootstrap = Bootstrap(panel_of(y, group, weights, fewest=10), np.arange(len(y)), seed)
        samples = bootstrap.samples([scores_of(risk.round(4))], dependence=False)
        limits = {name: metric_interval(name, samples[name]) for name in COVERED}
        covered.append([low <= truth[name][0] <= high for name, (_, low, high) in limits.items()])
    return dict(zip(COVERED, np.mean(covered, 0).tolist(), strict=True))


def test_weighted_intervals_cover_the_populations_truth(truth):
    assert np.mean([list(coverage(truth, by, 40).values()) for by in ("label", "score", "survey")]) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("by", ["label", "score", "survey"])
def test_each_weighted_interval_covers_the_populations_truth(truth, by):
    found = coverage(truth, by, 4000)
    print(by, np.mean(list(found.values())), found)
    assert np.mean(list(found.values())) >= 0.94
    assert min(found.values()) >= 0.93


@pytest.mark.parametrize("by", ["label", "score", "survey"])
def test_weights_make_no_false_disparities_and_hide_no_real_one(by):
    def disparities(seed, shift):
        y, group, risk, weights = down_sampled(np.random.default_rng(seed), by, shift=shift)
        split = Split(panel_of(y, group, weights), np.arange(len(y)), np.arange(len(y)), {0: scores_of(risk)})
        return find_disparities([split], {"a": ["0", "1"]}, ["dp"]), split

    assert np.mean([bool(disparities(seed, 0)[0].real) for seed in range(100)]) <= 0.08
    found, split = disparities(0, 1)
    rate = next(contrast for contrast in found.real if contrast.measure == "alert_rate")
    assert rate.high - rate.low == pytest.approx(split.panel.decision_metrics(split.shipped.decision)["dp"][0])


@pytest.mark.parametrize("by", ["label", "score", "survey"])
def test_the_weighted_noise_floor_is_a_fair_models_mean_gap(by):
    rng, gaps, floors = np.random.default_rng(0), [], []
    for repeat in range(150):
        y, group, risk, weights = down_sampled(rng, by, shift=0)
        panel, scores = panel_of(y, group, weights), scores_of(risk.round(2))
        gaps.append(panel.measure(scores, dependence=False))
        if repeat < 10:
            floors.append(noise_floor(panel, scores, rounds=10, dependence=False))
    for name in ("eo_max", "fpr_gap", "eo_ks", "dp", "calibration_gap"):
        floor, gap = (np.mean([own[name] for own in found]) for found in (floors, gaps))
        assert floor == pytest.approx(gap, rel=0.25), name
