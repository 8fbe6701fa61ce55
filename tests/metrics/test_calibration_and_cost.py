"""Each group's calibration, and the cost of decisions under `cost_ratio`."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.calibration import calibration_curve as sklearn_curve
from sklearn.linear_model import LogisticRegression

from platform import evaluate, pick, report
from platform.estimator import FairClassifier
from platform.fronts.intervals import Bootstrap, metric_interval
from platform.fronts.privacy import Sharing, panel_counts
from platform.reporting.calibration import GroupCalibration
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import ROOT, sweep_without_ray, table
from tests.metrics.test_against_libraries import measure, sample
from tests.metrics.test_ratios_and_floors import drawn
from trainables.base.errors import BadInput
from trainables.metrics.calibration import calibration_curve, calibration_slope, observed_to_expected
from trainables.metrics.floor import noise_floor
from trainables.metrics.tally import Tally


def test_slope_ratio_and_curve_are_scikit_learns_also_with_weights():
    y, _, score, _ = sample(0, rows=1000, decimals=8)
    weights = np.random.default_rng(0).integers(1, 4, len(y)).astype(float)
    fitted = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(score)[:, None], y, weights)
    assert calibration_slope(Tally(weights), y, score) == pytest.approx(fitted.coef_[0], abs=1e-5)
    assert observed_to_expected(Tally(weights), y, score) == pytest.approx(weights @ y / (weights @ score))
    observed, expected = sklearn_curve(y, score, n_bins=10, strategy="quantile")
    assert np.allclose(calibration_curve(Tally(), y, score, 1), (expected, observed))


def test_a_constant_or_a_perfect_score_has_no_slope():
    y, _, score, _ = sample(0)
    assert np.isnan([calibration_slope(Tally(), y, own) for own in (0 * score + 0.3, 0.1 + 0.8 * y)]).all()


@given(st.integers(0, 99), st.integers(2, 60))
def test_no_point_of_a_curve_rests_on_a_small_count(seed, fewest):
    y, _, score, _ = sample(seed, decimals=8)
    expected, observed = calibration_curve(Tally(), y, score, fewest)
    y, score = y[np.argsort(score)], np.sort(score)
    for mean, share in zip(expected, observed, strict=True):
        rows = 1 + np.abs(score.cumsum() / np.arange(1, len(y) + 1) - mean).argmin()
        assert y[:rows].mean() == pytest.approx(share) and np.bincount(y[:rows]).min() >= fewest
        y, score = y[rows:], score[rows:]
    assert not len(y)


def test_the_gap_is_the_largest_in_any_range_of_scores():
    y, g, score, decision = sample(3, rows=900, decimals=8)
    ranges = [(low <= score) & (score < high) for low, high in combinations(np.arange(11) / 10, 2)]
    gaps = [np.ptp([((y - score) * inside)[g == own].mean() for own in range(3)]) for inside in ranges]
    assert measure(y, g, score, decision)["calibration_gap"] == pytest.approx(max(gaps))


def calibration_of(panel, scores, seed=0):
    names, bootstrap = {"a": "pqr"[: panel.groups.max() + 1]}, Bootstrap(panel, np.arange(len(panel.y)), seed)
    return GroupCalibration(bootstrap, {"m": [scores]}, names, Sharing.of(panel_counts(panel, names).values(), 10))


def test_calibrated_groups_show_the_noise_floor_and_their_intervals_cover():
    rng, gaps, covered = np.random.default_rng(0), [], []
    for seed in range(100):
        panel, scores = drawn(rng, 1000, [0.7, 0.3], [0.4, 0.15])
        found = calibration_of(panel, scores, seed)
        gaps.append(
            metric_interval("calibration_gap", found.bootstrap.samples([scores], None, False)["calibration_gap"])
        )
        covered += [[cell.low <= 1 <= cell.high for cell in row[3:]] for row in found.tables("")[0].rows]
    value, low, _ = np.transpose(gaps)
    assert noise_floor(panel, scores, 60, False)["calibration_gap"] == pytest.approx(value.mean(), rel=0.15)
    assert np.mean(low == 0) >= 0.95
    assert np.mean(covered, 0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_a_group_with_few_cases_is_left_out_and_the_others_are_rounded():
    found = calibration_of(*drawn(np.random.default_rng(0), 2000, [0.5, 0.45, 0.05], [0.3, 0.3, 0.03]))
    rows, curves = found.tables("")[0].rows, found.curves()["m"]
    assert [row[1] for row in rows] == ["p", "q"] and list(curves) == ["a: p", "a: q"]
    steps = np.r_[[row[3].value for row in rows], curves["a: p"][1]] / found.sharing.step("sensitivity")
    assert found.sharing.step("sensitivity") >= 0.01 and np.allclose(steps, steps.round())


def test_the_cheapest_model_leads_under_a_cost_ratio_and_the_report_shows_what_was_given_up(tmp_path):
    frame, roles = table(3000), {"label": "outcome", "sensitive": "sex"}
    overrides = {"threshold": "cost_ratio:3", "postprocess.share": {"choice": [0.2]}}
    run = sweep_without_ray("decisions", tmp_path / "run", frame, roles, overrides)
    test = run.split("trees-0000", "test")
    missed, false = (np.mean((test.panel.y == y) & (test.shipped.decision != y)) for y in (1, 0))
    assert run.info.objectives == ["cost", "eo_max"]
    assert run.trials["trees-0000"].mean("test", "cost") == pytest.approx(3 * missed + false)
    front = report.run(run.path).set_index("trial")
    assert front.val_cost.idxmin() == "trees-0000" and (front.test_cost_lo < front.test_cost).all()
    assert front.val_calibration_gap["postprocess-0000"] > front.val_calibration_gap["trees-0000"]
    assert (
        len(pd.read_csv(run.path / "tables/calibration.csv")) == 4 and (run.path / "figures/calibration.pdf").exists()
    )

    other = Run.open(run.path, threshold="f1")
    assert other.info.objectives == ["f1", "eo_max"] and not any("cost" in t.metrics for t in other.trials.values())
    dearer = Run.open(run.path, threshold="cost_ratio:9").trials["constant"]
    assert dearer.mean("test", "cost") == pytest.approx(1 - test.panel.y.mean())  # it flags everyone

    pick.run(run.path, "eo_max<=0.1", best="cost", out=tmp_path / "model")
    assert "Observed / expected" in (tmp_path / "model/CARD.md").read_text("utf-8")
    found = evaluate.run(
        tmp_path / "model", table(3000, 1), tmp_path / "audit", where=["cost<=1", "calibration_gap<=0.001"]
    )
    assert [verdict.outcome for verdict in found.verdicts[1:]] == ["met", "broken"]
    assert (tmp_path / "audit/calibration.csv").exists()


def test_the_classifier_and_a_column_of_scores_have_a_cost():
    frame = table(1000)
    model = FairClassifier(threshold="cost_ratio:4").fit(frame[["lab", "height"]], frame.outcome, frame.sex)
    chosen, cases = model.front_.loc["chosen"], (frame.outcome == "yes").mean()
    assert chosen.cost == pytest.approx(4 * (1 - chosen.sensitivity) * cases + (1 - chosen.specificity) * (1 - cases))
    found = evaluate.run(None, frame, scores="lab", threshold=99, cost_ratio=4, label="outcome", sensitive="sex")
    assert found.metrics.value["cost"] == pytest.approx(4 * cases) and "calibration_gap" not in found.metrics.index


def test_cost_needs_its_rule():
    with pytest.raises(BadInput, match="such as cost_ratio:5"):
        load_space({"objectives": ["cost", "eo_max"], "methods": {"trees": {}}})


@pytest.mark.parametrize("fixture", ["format1_table", "format2_decisions"])
def test_a_run_of_an_earlier_format_gets_the_newer_metrics_from_its_scores(fixture):
    run = Run.open(ROOT / "tests/fixtures" / fixture / "run")
    trial = next(trial for trial in run.trials.values() if trial.searched and trial.method != "constant")
    test = run.split(trial.name, "test")
    measured = test.panel.measure(test.shipped, dependence=False)
    for name in ("calibration_gap", "min_auroc", "pass_ratio"):
        assert trial.values("test", name)[0] == pytest.approx(measured[name][0])
