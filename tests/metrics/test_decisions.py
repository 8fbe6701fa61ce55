"""Calibration, thresholds, the noise floor and the graph metrics."""

from dataclasses import replace

import numpy as np
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from trainables.metrics.floor import noise_floor
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Policy
from trainables.scoring.model import Predictor
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.scorer import Scorer
from trainables.scoring.thresholds import Decider, best_threshold


@pytest.fixture
def unfair():
    rng = np.random.default_rng(0)
    groups, y = rng.integers(0, 2, (6000, 2)), rng.integers(0, 2, 6000)
    score = expit(rng.normal(1.5 * y + groups @ [0.8, 0.4] - 1.3))
    return Panel(y, groups, ["a", "b"], 2, np.zeros((6000, 0)), 10), score[:, None]


def test_calibration_is_platt_scaling(series_data, unfair):
    panel, score = unfair
    expected = LogisticRegression(C=1e9, tol=1e-9).fit(score, panel.y).predict_proba(score)[:, 1]
    assert Calibration.fit(score, panel.y, series_data.shape)(score)[:, 0] == pytest.approx(expected, abs=1e-3)


def test_calibration_recovers_a_temperature_for_several_classes(series_data):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    distorted = 40 * logits + [5, 0, -9]
    calibration = Calibration.fit(distorted, y, replace(series_data.shape, task="multiclass"))
    assert calibration(distorted) == pytest.approx(softmax(logits, 1), abs=0.03)


@pytest.mark.parametrize(
    ("goal", "merit"), [("f1", f1_score), ("accuracy", accuracy_score), ("balanced_accuracy", balanced_accuracy_score)]
)
def test_no_other_threshold_is_better(unfair, goal, merit):
    panel = replace(unfair[0], y=unfair[0].y[:150], groups=unfair[0].groups[:150])
    y, score = panel.y, unfair[1][:150, 0].round(1)
    cuts = [*np.unique(score), 2]

    def widest(cut):
        return max(equalized_odds_difference(y, score >= cut, sensitive_features=g) for g in panel.groups.T)

    gaps, merits = np.array([[widest(cut), merit(y, score >= cut)] for cut in cuts]).T
    for gap in (None, 0.15, 0.0):
        chosen = best_threshold(score, panel, Rule(goal), gap)
        allowed = gaps <= (1 if gap is None else gap)
        assert widest(chosen) <= gaps[allowed].max()
        assert merit(y, score >= chosen) == pytest.approx(merits[allowed].max(), abs=1e-12)
    assert merits[gaps <= 0.15].max() < merits.max()


def test_fixed_rates(unfair):
    y, score = unfair[0].y, unfair[1][:, 0]
    assert 0.8 <= (score >= best_threshold(score, unfair[0], Rule.parse("sensitivity:0.8")))[y == 1].mean() < 0.801
    assert 0.099 < (score >= best_threshold(score, unfair[0], Rule.parse("alert_rate:0.1"))).mean() <= 0.1
    assert 0.9 <= (score < best_threshold(score, unfair[0], Rule.parse("specificity:0.9")))[y == 0].mean() < 0.902
    assert best_threshold(score, unfair[0], Rule.parse(0.5)) == 0.5


def test_a_ratio_of_costs_finds_bayes_threshold_on_calibrated_scores():
    rng = np.random.default_rng(0)
    risk = rng.random(200_000)
    y = (rng.random(len(risk)) < risk).astype(int)
    panel = Panel(y, np.zeros((len(y), 1), int), ["a"], 2, np.zeros((len(y), 0)), 10)
    assert best_threshold(risk, panel, Rule.parse("cost_ratio:4")) == pytest.approx(1 / 5, abs=0.02)


@pytest.mark.parametrize("text", ["f1", "0.5", "specificity:0.9", "cost_ratio:5", "balanced_accuracy"])
def test_a_rule_is_written_as_it_is_read(text):
    assert str(Rule.parse(text)) == text


@pytest.mark.parametrize("rule", ["accuracy", "f1", "sensitivity:0.8", "alert_rate:0.3", "specificity:0.7", "0.5"])
@pytest.mark.parametrize("by_lot", [False, True])
def test_group_thresholds_close_the_gap_of_every_attribute(unfair, rule, by_lot):
    panel, score = unfair

    def measured(gap):
        decider = Decider.fit(score, panel, Rule.parse(rule), gap and Bound(gap, True, by_lot))
        assert by_lot or all(len(mixture.thresholds) == 1 for mixture in decider.mixtures)
        return panel.measure(Scores(score, decider(score, panel.groups)))

    common, equalised = measured(None), measured(0.02)
    assert common["eo_max"] > 0.15
    assert equalised["eo_max"] < 0.035
    assert equalised["accuracy"] > common["accuracy"] - 0.02


@pytest.mark.parametrize("gap", [0.02, 0.05, 0.15])
def test_no_pair_of_thresholds_is_much_better_than_the_search_finds(unfair, gap):
    panel, score = replace(unfair[0], groups=unfair[0].groups[:, :1], attributes=["a"]), unfair[1]
    flagged = score >= np.quantile(score, np.arange(1, 200) / 200)
    cells = [[flagged[(panel.y == y) & (panel.groups[:, 0] == g)] for g in (0, 1)] for y in (0, 1)]
    within = np.all([np.abs(a.mean(0)[:, None] - b.mean(0)) <= gap for a, b in cells], 0)
    right = [cells[1][g].sum(0) + (~cells[0][g]).sum(0) for g in (0, 1)]
    decision = Decider.fit(score, panel, Rule("accuracy"), Bound(gap, True))(score, panel.groups)
    assert equalized_odds_difference(panel.y, decision, sensitive_features=panel.groups[:, 0]) <= gap + 1e-9
    assert (decision == panel.y).sum() >= (right[0][:, None] + right[1])[within].max() - 3


@pytest.mark.parametrize("by_lot", [False, True])
def test_an_unknown_group_gets_the_unconstrained_threshold(unfair, by_lot):
    panel, score = unfair
    panel.groups[:60, 0] = -1
    common, by_group = (
        Decider.fit(score, panel, Rule("accuracy"), bound) for bound in (None, Bound(0.02, True, by_lot))
    )
    unknown = np.full_like(panel.groups, -1)
    assert np.array_equal(by_group(score, unknown), common(score, unknown))
    assert np.array_equal(by_group(score, panel.groups)[:60], common(score, unknown)[:60])


def test_the_noise_floor_is_the_mean_of_a_folded_normal(unfair):
    panel, score = unfair
    decision = (score[:, 0] > 0.5).astype(int)
    rates = [decision[panel.y == label].mean() for label in (0, 1)]
    expected = np.mean([np.sqrt(2 / np.pi * p * (1 - p) * 2 / 1500) for p in rates])
    assert noise_floor(panel, Scores(score, decision), 250, False)["eo"] == pytest.approx(expected, rel=0.1)


def graph_results(data, factor):
    rng = np.random.default_rng(0)
    logits = 2.0 * data.y[:, None] + rng.normal(size=(len(data.y), 1))
    shifted = logits + rng.normal(size=logits.shape)

    class MadeUp(Predictor):
        def scores(self, world, rows):
            return factor * (logits if world is data.world else shifted)[rows]

    scorer = Scorer(data)
    models = scorer.calibrated({0: MadeUp()}, {})
    (test,) = scorer.score(models, Policy(Rule("f1"))).results.on("test")
    return test, [models.testing[0].calibration(factor * own)[:, 0] for own in (logits, shifted)]


def test_shrinking_the_logits_moves_neither_snd_nor_cpd(graph_data):
    usual, shrunk = (graph_results(graph_data, factor)[0] for factor in (1, 1e-3))
    assert [shrunk["snd"], shrunk["cpd"]] == pytest.approx([usual["snd"], usual["cpd"]], rel=1e-4)


def test_snd_and_cpd_follow_their_definitions(graph_data):
    found, (p, shifted) = graph_results(graph_data, 1)
    test = graph_data.index("test")
    touching = [(i, j) for i, j in graph_data.withheld.T if i in test or j in test]
    assert found["snd"] == pytest.approx(np.mean([abs(p[i] - p[j]) for i, j in touching]), rel=1e-5)
    assert found["cpd"] == pytest.approx(np.abs(p - shifted)[test].mean(), rel=1e-5)
