from itertools import combinations, permutations

import numpy as np
import pytest
from fairlearn import metrics as fair
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn import metrics as sk

from trainables.metrics.dependence import compact_features, median_gap
from trainables.metrics.names import is_metric, is_mixed, metric
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally


def sample(seed, rows=300, groups=3, decimals=2):
    rng = np.random.default_rng(seed)
    g, y = rng.integers(0, groups, rows), rng.integers(0, 2, rows)
    score = (1 / (1 + np.exp(-rng.normal(y + 0.4 * g - 1)))).round(decimals)
    return y, g, score, (score > 0.5).astype(int)


def measure(y, groups, score, decision, classes=2, fewest=1, covariates=None, tally=None):
    groups = groups.reshape(len(y), -1)
    z = np.zeros((len(y), 0)) if covariates is None else covariates
    panel = Panel(y, groups, list("ab"[: groups.shape[1]]), classes, z, fewest, tally or Tally())
    return {name: value[0] for name, value in panel.measure(Scores(score.reshape(len(y), -1), decision)).items()}


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 6))
def test_binary_metrics(seed, groups, decimals):
    y, g, score, decision = sample(seed, groups=groups, decimals=decimals)
    pairs = list(combinations(range(groups), 2))
    rate = {(label, a): decision[(y == label) & (g == a)].mean() for label in (0, 1) for a in range(groups)}
    error = (decision != y).mean()
    expected = {
        "auroc": sk.roc_auc_score(y, score),
        "auprc": sk.average_precision_score(y, score),
        "f1": sk.f1_score(y, decision),
        "macro_f1": sk.f1_score(y, decision, average="macro"),
        "accuracy": sk.accuracy_score(y, decision),
        "balanced_accuracy": sk.balanced_accuracy_score(y, decision),
        "sensitivity": sk.recall_score(y, decision),
        "specificity": sk.recall_score(y, decision, pos_label=0),
        "precision": sk.precision_score(y, decision),
        "alert_rate": decision.mean(),
        "brier": sk.brier_score_loss(y, score),
        "eo": np.mean([abs(rate[c, a] - rate[c, b]) for c in (0, 1) for a, b in pairs]),
        "eo_ks": np.mean(
            [
                stats.ks_2samp(score[(y == c) & (g == a)], score[(y == c) & (g == b)], method="asymp").statistic
                for c in (0, 1)
                for a, b in pairs
            ]
        ),
        "eddi": np.mean([abs((decision != y)[g == a].mean() - error) for a in range(groups)]) / max(error, 1 - error),
    }
    found = measure(y, g, score, decision)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_equal_fairlearns(seed):
    y, g, score, decision = sample(seed, rows=900)
    other = np.random.default_rng(seed + 9).integers(0, 2, len(y))
    found = measure(y, np.c_[g, other], score, decision)
    each = [fair.equalized_odds_difference(y, decision, sensitive_features=f) for f in (g, other, np.c_[g, other])]
    assert [found["eo_max.a"], found["eo_max.b"], found["eo_joint"]] == pytest.approx(each)
    assert found["eo_max"] == pytest.approx(max(each[:2]))
    assert found["eo"] == pytest.approx((found["eo.a"] + found["eo.b"]) / 2)
    assert found["dp.a"] == pytest.approx(fair.demographic_parity_difference(y, decision, sensitive_features=g))
    for name, oracle in (
        ("tpr_gap", fair.true_positive_rate_difference),
        ("fpr_gap", fair.false_positive_rate_difference),
    ):
        gaps = [oracle(y, decision, sensitive_features=f) for f in (g, other)]
        assert [found[f"{name}.a"], found[f"{name}.b"], found[name]] == pytest.approx([*gaps, max(gaps)])


def test_many_thresholds_at_once_equal_each_alone():
    y, g, score, _ = sample(0)
    panel = Panel(y, np.c_[g, g[::-1] - 1], ["a", "b"], 2, np.zeros((len(y), 0)), 10)
    thresholds = np.array([0.7, -1, 0.31, 2, score[0], 0.31])
    together = panel.threshold_metrics(score, thresholds)
    for place, threshold in enumerate(thresholds):
        alone = panel.decision_metrics((score >= threshold).astype(int))
        np.testing.assert_equal({n: v[place] for n, v in together.items()}, {n: v[0] for n, v in alone.items()})


def test_each_metric_says_truly_what_it_judges():
    y, g, score, decision = sample(0)
    panel = Panel(y, np.c_[g, g[::-1]], ["a", "b"], 2, np.zeros((len(y), 0)), 10)
    assert {metric(name).reads for name in panel.decision_metrics(decision) if is_metric(name)} == {"decisions"}
    of_scores = panel.score_metrics(Scores(score[:, None], decision))
    assert {metric(name).reads for name in of_scores if is_metric(name)} == {"scores"}
    assert is_mixed(["auroc", "eo.a"]) and not is_mixed(["auroc", "eo_ks"]) and not is_mixed(["f1", "fpr_gap"])


def test_several_classes_are_one_against_the_rest():
    rng = np.random.default_rng(0)
    y, g = rng.integers(0, 4, 600), rng.integers(0, 2, 600)
    score = rng.dirichlet(np.ones(4), 600) + 0.3 * np.eye(4)[y]
    score /= score.sum(1, keepdims=True)
    decision = score.argmax(1)
    found = measure(y, g, score, decision, classes=4)
    assert found["auroc"] == pytest.approx(sk.roc_auc_score(y, score, multi_class="ovr"))
    assert found["f1"] == pytest.approx(sk.f1_score(y, decision, average="macro"))
    assert found["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(y, decision))
    gaps = [fair.equalized_odds_difference(y == c, decision == c, sensitive_features=g) for c in range(4)]
    assert found["eo_max"] == pytest.approx(np.mean(gaps))


def test_sakl_and_ece_follow_their_definitions():
    y, g, score, decision = sample(1, decimals=9)
    bins = np.digitize(score, np.quantile(score, np.arange(1, 10) / 10))
    counts = [np.bincount(bins[g == a], minlength=10) + 1 for a in range(3)]
    level = (score * 10).astype(int)
    found = measure(y, g, score, decision)
    assert found["sakl"] == pytest.approx(np.mean([stats.entropy(p, q) for p, q in permutations(counts, 2)]))
    assert found["ece"] == pytest.approx(sum(abs((score - y)[level == b].sum()) for b in range(10)) / len(y))


def test_dependence_metrics_equal_their_quadratic_forms():
    rng = np.random.default_rng(0)
    rows = 240
    g, y = rng.integers(0, 2, rows), rng.normal(size=rows)
    z = np.c_[y + g + rng.normal(size=rows), rng.normal(size=rows)]
    score = y + 0.7 * g + rng.normal(size=rows)

    def gram(v):
        return np.exp(-((v[:, None] - v) ** 2) / (2 * np.median(pdist(v[:, None])) ** 2))

    def residual(v):
        return v - np.polyval(np.polyfit(y, v, 1), y)

    centre, bins, mmds = np.eye(rows) - 1 / rows, stats.rankdata(y, "ordinal").astype(int) - 1, []
    for b in range(5):
        inside = bins // 48 == b
        w = np.where(g[inside], 1 / g[inside].sum(), -1 / (1 - g[inside]).sum())
        mmds.append(w @ gram(score[inside]) @ w)
    expected = {
        "rmse": sk.root_mean_squared_error(y, score),
        "mae": sk.mean_absolute_error(y, score),
        "partial_corr": np.mean([abs(stats.pearsonr(residual(score), residual(c))[0]) for c in z.T]),
        "hsic": np.mean([np.trace(gram(residual(score)) @ centre @ gram(residual(c)) @ centre) for c in z.T]) / rows**2,
        "eddi_cont": np.mean(mmds),
        "eddi_cont_bins": 5,
    }
    found = measure(y, g, score, score, classes=0, covariates=z)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_kernel_features_of_many_rows_give_the_centred_kernel(decimals):
    values = np.random.default_rng(0).exponential(2, 6000).round(decimals)
    kernel = np.exp(-(((values[:50, None] - values) / median_gap(values)) ** 2) / 2)
    features = compact_features(values)
    between = features[:, :50].T @ features[:, :50]
    distances = between.diagonal()[:, None] + between.diagonal() - 2 * between  # centring leaves these as they are
    assert np.allclose(distances, 2 - 2 * kernel[:, :50], atol=0.01)


@pytest.mark.parametrize("form", ["weights", "draws", "both"])
def test_a_weight_or_a_draw_is_a_repeated_row(form):
    y, g, score, decision = sample(2, rows=120)
    weights, draws = np.random.default_rng(0).integers(0, 4, (2, len(y)))
    tally, times = {
        "weights": (Tally(weights), weights),
        "draws": (Tally(draws=np.float32(draws)[:, None]), draws),
        "both": (Tally(weights, np.float32(draws)[:, None]), weights * draws),
    }[form]
    weighted = measure(y, g, score, decision, tally=tally)
    repeated = measure(*(np.repeat(column, times) for column in (y, g, score, decision)))
    for name in ("auroc", "auprc", "f1", "brier", "ece", "eo", "eo_max", "eo_ks", "dp", "eddi"):
        assert weighted[name] == pytest.approx(repeated[name], abs=1e-6)


def test_weights_keep_ranks_exact_and_follow_the_rows_of_a_panel():
    y, g, score, decision = sample(4, rows=2000, decimals=6)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    whole = Panel(y, g[:, None], ["a"], 2, np.zeros((len(y), 0)), 1, Tally(weights))
    rows = np.r_[1000:1500, :700]
    panel = Panel.joined([whole.take(rows[:500]), whole.take(rows[500:])])
    found = panel.measure(Scores(score[rows, None], decision[rows]))["auroc"][0]
    assert found == pytest.approx(sk.roc_auc_score(y[rows], score[rows], sample_weight=weights[rows]), abs=1e-12)


def test_an_undefined_rate_is_never_a_number():
    y, g = np.tile([0, 1], 60), np.repeat([0, 1, 2], 40)
    y[g == 2] = 0
    assert measure(y, g, y * 1.0, y)["eo_max"] == 0
    assert np.isnan(measure(y[40:], g[40:], y[40:] * 1.0, y[40:])["eo"])


def test_small_and_unknown_groups_are_in_no_gap():
    y, g, score, decision = sample(3, groups=2)
    more = [
        np.r_[column, extra]
        for column, extra in zip(
            (y, g, score, decision), ([1] * 33, [2] * 3 + [-1] * 30, [0.0] * 33, [0] * 33), strict=True
        )
    ]
    before, after = measure(y, g, score, decision, fewest=10), measure(*more, fewest=10)
    assert [after[name] for name in ("eo", "dp", "eo_ks")] == pytest.approx(
        [before[name] for name in ("eo", "dp", "eo_ks")]
    )
    assert after["accuracy"] < before["accuracy"]
