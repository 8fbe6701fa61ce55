"""The post-processor's solver, against a linear programme on data whose true probabilities are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.special import logsumexp, softmax

from trainables.methods.postprocess.projection import project
from trainables.methods.postprocess.solver import Solver
from trainables.metrics.panel import Panel
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Rule


def gaussian_cells(rows, groups, seed=0):
    """Each label and group is a Gaussian, so Bayes' rule gives the exact evidence."""
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(groups, 4)) * 0.5 + np.linspace(-0.5, 0.5, groups)[:, None] * [1, 2, 0, 0]
    means = np.stack([means, means + np.array([1.5, 0, 0, 0])])
    positive = np.linspace(0.25, 0.55, groups)
    a = rng.integers(groups, size=rows)
    y = (rng.random(rows) < positive[a]).astype(int)
    x = means[y, a] + rng.normal(size=(rows, 4))
    joint = np.log([1 - positive, positive]) - ((x[:, None, None] - means) ** 2).sum(3) / 2
    logit = np.diff(logsumexp(joint, axis=2))[:, 0]
    return Evidence(logit, softmax(joint, axis=2).astype(np.float32), [groups]), panel_of(y, a[:, None])


def panel_of(y, groups):
    return Panel(y, groups, list("ab")[: groups.shape[1]], 2, np.empty((len(y), 0)), 10)


def measured(evidence, panel, weights):
    return {name: value[0] for name, value in panel.decision_metrics(evidence.features @ weights > 0).items()}


def solved(evidence, panel, rule, metric, share):
    solver = Solver(evidence, panel, Rule.parse(rule), [metric])
    bound = share * solver.start_gaps[metric]
    return solver.solve({metric: bound}), bound


@pytest.mark.parametrize(("metric", "labels"), [("eo_max", [[0], [1]]), ("tpr_gap", [[1]]), ("dp", [[0, 1]])])
def test_it_is_as_accurate_as_the_best_lottery_with_the_same_true_gap(metric, labels):
    evidence, panel = gaussian_cells(4000, 2)
    flagged = evidence.features @ solved(evidence, panel, "accuracy", metric, 0.3)[0] > 0
    risk = evidence.risk()
    cells = np.stack([1 - risk, risk], 1)[:, :, None] * evidence.inferred
    members = [cells[:, among].sum(1) for among in labels]
    differences = np.array([np.diff(member / member.sum(0))[:, 0] for member in members])
    true_gap, gain = np.abs(differences @ flagged).max(), (2 * risk - 1) / len(risk)
    best = -linprog(-gain, np.r_[differences, -differences], np.full(2 * len(labels), true_gap), bounds=(0, 1)).fun
    price = gain.clip(0).sum() - best
    assert price > 0.01
    assert best - gain @ flagged < 0.1 * price


@pytest.mark.parametrize("metric", ["eo_max", "tpr_gap", "fpr_gap", "dp"])
@pytest.mark.parametrize(
    "rule",
    [
        "accuracy",
        "balanced_accuracy",
        "f1",
        "0.3",
        "cost_ratio:3",
        "sensitivity:0.8",
        "specificity:0.9",
        "alert_rate:0.2",
    ],
)
def test_every_bound_is_met_under_every_rule(metric, rule):
    evidence, panel = gaussian_cells(3000, 3)
    weights, bound = solved(evidence, panel, rule, metric, 0.45)
    found, held = measured(evidence, panel, weights), Rule.parse(rule)
    assert 0.7 * bound < found[metric] <= bound
    assert found["balanced_accuracy"] > 0.6
    if held.goal in ("sensitivity", "specificity", "alert_rate"):
        assert found[held.goal] == pytest.approx(held.level, abs=0.002)


def test_twenty_groups():
    evidence, panel = gaussian_cells(20_000, 20)
    weights, bound = solved(evidence, panel, "accuracy", "eo_max", 0.4)
    found = measured(evidence, panel, weights)
    assert found["eo_max"] <= bound
    assert found["balanced_accuracy"] > 0.62


def test_two_attributes_with_bounds_of_their_own_and_unknown_groups():
    joint, panel = gaussian_cells(6000, 4)
    cells = joint.inferred.reshape(-1, 2, 2, 2)
    evidence = Evidence(joint.logit, np.concatenate([cells.sum(3), cells.sum(2)], 2), [2, 2])
    groups = np.column_stack(np.divmod(panel.groups[:, 0], 2))
    groups[::7, 0] = -1
    panel = panel_of(panel.y, groups)
    solver = Solver(evidence, panel, Rule("accuracy"), ["eo_max.a", "dp.b"])
    bounds = {"eo_max.a": 0.3 * solver.start_gaps["eo_max.a"], "dp.b": 0.6 * solver.start_gaps["dp.b"]}
    found = measured(evidence, panel, solver.solve(bounds))
    assert all(found[name] <= bound for name, bound in bounds.items())


def test_the_true_group_makes_the_bound_cheaper():
    blind, panel = gaussian_cells(6000, 2)
    reading = Evidence(blind.logit, blind.inferred, blind.sizes, panel.groups)
    found = [measured(each, panel, solved(each, panel, "accuracy", "eo_max", 0.2)[0]) for each in (blind, reading)]
    assert found[1]["accuracy"] > found[0]["accuracy"] + 0.005


def test_an_answer_does_not_depend_on_the_other_bounds_and_a_loose_bound_changes_nothing():
    evidence, panel = gaussian_cells(2000, 2)
    alone, busy = (Solver(evidence, panel, Rule("accuracy"), ["eo_max"]) for _ in range(2))
    busy.solve({"eo_max": 0.01})
    assert np.array_equal(alone.solve({"eo_max": 0.1}), busy.solve({"eo_max": 0.1}))
    assert np.allclose(evidence.features @ busy.solve({"eo_max": 1}), evidence.logit, atol=1e-5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0, 1, 1e3]), st.sampled_from(["accuracy", "f1", "sensitivity:0.8"]))
def test_tied_constant_and_extreme_scores_give_a_finite_rule_that_rises_with_the_risk(seed, scale, rule):
    evidence, panel = gaussian_cells(150, 2, seed)
    evidence = Evidence(evidence.logit.round() * scale, evidence.inferred, evidence.sizes)
    weights, _ = solved(evidence, panel, rule, "eo_max", 0.7)
    assert np.isfinite(weights).all()
    assert weights[0] == 1
    if rule == "sensitivity:0.8":
        assert measured(evidence, panel, weights)["sensitivity"] >= 0.8


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_is_that_of_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    wanted, slopes, excess = rng.normal(size=5), rng.normal(size=(4, 5)), rng.normal(size=4)
    within = {"type": "ineq", "fun": lambda step: -excess - slopes @ step}
    expected = minimize(lambda step: ((step - wanted) ** 2).sum(), wanted, constraints=within, tol=1e-10).x
    assert np.allclose(project(wanted, slopes, excess, 1e7), expected, atol=1e-4)


RATIOS_AND_FLOORS = ["dp_ratio", "pass_ratio", "eo_ratio", "min_sensitivity", "min_specificity"]


@pytest.mark.parametrize("metric", RATIOS_AND_FLOORS)
@pytest.mark.parametrize("rule", ["accuracy", "f1", "cost_ratio:3"])
def test_every_ratio_and_floor_is_met_with_little_to_spare(metric, rule):
    evidence, panel = gaussian_cells(3000, 3)
    weights, bound = solved(evidence, panel, rule, metric, 0.45)
    found = measured(evidence, panel, weights)
    assert 0.8 * bound < 1 - found[metric] <= bound
    assert found["balanced_accuracy"] > 0.6


@pytest.mark.parametrize("metric", RATIOS_AND_FLOORS)
def test_with_the_true_group_it_is_as_good_as_every_pair_of_thresholds(metric):
    blind, panel = gaussian_cells(2000, 2)
    evidence = blind.knowing(panel.groups)
    flagged = evidence.features @ solved(evidence, panel, "accuracy", metric, 0.4)[0] > 0
    risk, cuts = evidence.risk(), np.linspace(0.01, 0.99, 80)
    pairs = np.reshape(np.meshgrid(cuts, cuts), (2, -1))
    every = risk[:, None] > pairs[panel.groups[:, 0]]
    counts = [[every[(panel.y == y) & (panel.groups[:, 0] == g)] for g in (0, 1)] for y in (0, 1)]
    table = np.array([[np.zeros((2, pairs.shape[1])), *([(~c).sum(0), c.sum(0)] for c in own)] for own in counts])
    complies = panel.table_metrics([table])[metric] >= panel.decision_metrics(flagged)[metric][0]
    gain = (2 * risk - 1) / len(risk)
    best = (gain @ every)[complies].max()
    price = gain.clip(0).sum() - best
    assert price > 0.003
    assert best - gain @ flagged < 0.15 * price


def test_a_floor_keeps_a_gap_from_closing_downwards_and_a_loose_one_changes_nothing():
    evidence, panel = gaussian_cells(4000, 3)
    solver = Solver(evidence, panel, Rule("accuracy"), ["tpr_gap", "min_sensitivity"])
    alone = Solver(evidence, panel, Rule("accuracy"), ["tpr_gap"]).solve({"tpr_gap": 0.05})
    loose, held = (solver.solve({"tpr_gap": 0.05, "min_sensitivity": 1 - floor}) for floor in (0, 0.8))
    alone, loose, held = (measured(evidence, panel, weights) for weights in (alone, loose, held))
    assert alone["min_sensitivity"] < 0.75 and loose["accuracy"] == pytest.approx(alone["accuracy"], abs=0.002)
    assert 0.8 <= held["min_sensitivity"] < 0.82 and held["tpr_gap"] <= 0.05
