"""Ratios between groups and the worst group's rates, from their values to a picked model."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn import metrics as sk

from platform import evaluate, pick, report
from platform.estimator import FairClassifier
from platform.fronts.intervals import Bootstrap, metric_interval
from platform.fronts.pareto import Box
from search_spaces.loading import load_space
from tests.helpers import sweep_without_ray, table
from tests.metrics.test_against_libraries import measure, sample
from trainables.base.arrays import sigmoid
from trainables.base.errors import BadInput
from trainables.jobs.pruning import Rival
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import RATIOS, WORST_GROUP
from trainables.metrics.panel import Panel, Scores


@pytest.mark.parametrize("seed", range(2))
def test_they_equal_fairlearns(seed):
    y, g, score, decision = sample(seed, rows=900)
    other = np.random.default_rng(seed + 9).integers(0, 2, len(y))
    found = measure(y, np.c_[g, other], score, decision)
    oracles = {
        "dp_ratio": lambda **groups: fair.demographic_parity_ratio(y, decision, **groups),
        "pass_ratio": lambda **groups: fair.demographic_parity_ratio(1 - y, 1 - decision, **groups),
        "eo_ratio": lambda **groups: fair.equalized_odds_ratio(y, decision, **groups),
        "min_sensitivity": lambda **groups: fair.recall_score_group_min(y, decision, **groups),
        "min_specificity": lambda **groups: fair.recall_score_group_min(1 - y, 1 - decision, **groups),
        "min_auroc": lambda **groups: fair.MetricFrame(
            metrics=sk.roc_auc_score, y_true=y, y_pred=score, **groups
        ).group_min(),
    }
    for name, oracle in oracles.items():
        each = [oracle(sensitive_features=groups) for groups in (g, other)]
        assert [found[f"{name}.a"], found[f"{name}.b"], found[name]] == pytest.approx([*each, min(each)]), name


def test_a_ratio_of_nothing_to_nothing_is_no_number():
    y, g, score, _ = sample(0)
    found = measure(y, g, score, 0 * y)
    assert np.isnan([found["dp_ratio"], found["eo_ratio"]]).all() and found["pass_ratio"] == 1


def drawn(rng, rows, shares, cases, shift=0.0, cut=0.5):
    """Scores that are calibrated in every group, but for a `shift` of the last group's logits."""
    g = rng.choice(len(shares), rows, p=shares)
    base = np.array(cases)[g]
    y = (rng.random(rows) < base).astype(int)
    logit = 1.5 * (rng.normal(size=rows) + 1.5 * y - 0.75) + np.log(base / (1 - base))
    score = sigmoid(logit + shift * (g == len(shares) - 1))
    return Panel(y, g[:, None], ["a"], 2, np.zeros((rows, 0)), 10), Scores(score[:, None], (score > cut) * 1)


@pytest.mark.parametrize(
    "law", [([0.8, 0.2], [0.3, 0.2], -0.5, 0.4), ([0.92, 0.08], [0.25, 0.25], -0.5, 0.1), ([0.8, 0.2], [0.15, 0.1])]
)
def test_intervals_cover_also_where_a_group_has_few_errors_or_few_alerts(law):
    rng, names, covered = np.random.default_rng(0), RATIOS + WORST_GROUP, []
    panel, scores = drawn(rng, 200_000, *law)
    truth = panel.measure(scores, False)
    for seed in range(80):
        panel, scores = drawn(rng, 1000, *law)
        samples = Bootstrap(panel, np.arange(1000), seed).samples([scores], dependence=False)
        found = {name: metric_interval(name, samples[name]) for name in names}
        covered.append([found[name].low <= truth[name][0] <= found[name].high for name in names])
    assert np.mean(covered, 0).min() >= 0.88 and 0.93 <= np.mean(covered) < 0.995


def test_the_noise_floor_of_alert_rates_is_that_of_groups_with_one_rate():
    rng = np.random.default_rng(0)
    panel, scores = drawn(rng, 2000, [0.7, 0.3], [0.5, 0.1])
    floor, sizes = noise_floor(panel, scores, 100, False), np.bincount(panel.groups[:, 0])
    rates = rng.binomial(sizes, scores.decision.mean(), (4000, 2)) / sizes
    assert floor["dp"] == pytest.approx(np.ptp(rates, axis=1).mean(), rel=0.2)
    for name, own in (("dp_ratio", rates), ("pass_ratio", 1 - rates)):
        assert 1 - floor[name] == pytest.approx(1 - (own.min(1) / own.max(1)).mean(), rel=0.2)
    assert not floor.keys() & set(WORST_GROUP)


def test_a_ratios_hypervolume_is_a_differences():
    of_gap = Box(np.array([-0.5, 1]), np.array([-1.0, 0])).with_gaps([0.9, 0.2], ["accuracy", "dp"])
    of_ratio = Box(np.array([-0.5, 0]), np.array([-1.0, -1])).with_gaps([0.9, 0.8], ["accuracy", "dp_ratio"])
    volume = of_ratio.volume(np.array([[-0.8, -0.95]]))
    assert volume == pytest.approx(of_gap.volume(np.array([[-0.8, 0.05]])))
    assert volume == pytest.approx(0.3 / 0.5 * 0.17 / 0.22)


def test_a_rival_must_close_a_share_of_its_distance_from_one():
    rival = Rival("rival", {"accuracy": 0.9, "dp_ratio": 0.9})
    assert rival.plainly_beats({"accuracy": 0.8, "dp_ratio": 0.8})
    assert not rival.plainly_beats({"accuracy": 0.8, "dp_ratio": 0.89})


def test_a_ratio_is_searched_under_a_floor_and_then_reported_picked_and_judged(tmp_path, capsys):
    adjusted = {"share": {"choice": [0.2, 0.5]}, "where": "min_sensitivity>=0.8"}
    space = {"data": {"label": "outcome", "sensitive": "sex"}, "methods": {"trees": {}, "postprocess": adjusted}}
    space |= {"objectives": ["accuracy", "pass_ratio"], "threshold": "accuracy"}
    run = sweep_without_ray(space, tmp_path / "run", table(3000))
    start = run.trials["trees-0000"].mean("val", "pass_ratio")
    for trial in (trial for trial in run.trials.values() if trial.method == "postprocess"):
        assert 1 - trial.mean("val", "pass_ratio") <= trial.settings["share"] * (1 - start) + 0.01
        assert trial.mean("val", "min_sensitivity") >= 0.8
    report.run(run.path)
    assert "raises pass ratio from" in " ".join(capsys.readouterr().out.split())
    assert "Pass ratio" in pd.read_csv(run.path / "tables/gaps.csv")["Gap"].tolist()
    model = pick.run(run.path, "pass_ratio>=0.8 and min_sensitivity>=0.75", out=tmp_path / "model")
    assert model.metrics["val"]["pass_ratio"][0] >= 0.8 > start
    found = evaluate.run(tmp_path / "model", table(3000, seed=1), where=["pass_ratio>=0.6", "min_auroc>=0.95"])
    assert [verdict.outcome for verdict in found.verdicts[-2:]] == ["met", "broken"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"metric": "pass_ratio", "gap": 0.8}, "where: pass_ratio>=0.8"),
        ({"where": "dp_ratio<=0.8"}, "lower bounds of 1 or less"),
        ({"where": "min_sensitivity>=80"}, "lower bounds of 1 or less"),
        ({"where": "min_auroc>=0.8"}, "unknown metric 'min_auroc'"),
    ],
)
def test_a_bound_that_cannot_be_meant_is_refused(settings, words):
    with pytest.raises(BadInput, match=words):
        load_space({"methods": {"postprocess": settings}})


def test_the_classifier_holds_a_ratio_and_a_floor():
    frame = table(2000)
    model = FairClassifier(where="dp_ratio>=0.9, min_specificity>=0.7")
    front = model.fit(frame[["lab", "height"]], frame.outcome, sensitive_features=frame.sex).front_
    assert front.loc["100% of the gap", "dp_ratio"] < 0.9 <= front.loc["chosen", "dp_ratio"]
    assert front.loc["chosen", "min_specificity"] >= 0.7
