"""A column of the user's own scores: only its order teaches anything, and its own trial is the column as it runs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from platform import pick, predict
from platform.store.folder import Run
from tests.methods.test_postprocess import cohort, swept
from trainables.base.errors import BadInput
from trainables.data.score_scale import fit_scale, scaled_logits

METHODS = {"postprocess": {"gap": 0.05}}
SCALES = {
    "points": lambda z: 600 + 50 * z,
    "skewed": lambda z: np.exp(4 * z),
    "tiny": lambda z: expit(z - 25),
    "saturated": lambda z: expit(z + 20),
    "one huge": lambda z: np.where(z == z.min(), -1e12, z),
}


def scored(scale, rows=2000):
    frame = cohort(rows)
    return frame.assign(risk=scale(logit(frame["risk"])))


@pytest.mark.parametrize("columns", [slice(None), ["risk", "sex", "outcome"]], ids=["with features", "alone"])
def test_every_rising_scale_gives_the_same_ranking_figures_and_decisions(tmp_path, columns):
    decisions = []
    for name, scale in SCALES.items():
        frame = scored(scale).loc[:, columns]
        run = swept(METHODS, tmp_path / name, frame, {"scores": "risk"})
        rows = run.split("scores-0000", "test").rows
        own = roc_auc_score(frame["outcome"][rows], frame["risk"][rows])
        assert run.trials["scores-0000"].mean("test", "auroc") == pytest.approx(own, abs=1e-12)
        decisions.append(run.split("postprocess-0000", "test").shipped.decision)
    assert 0.2 < decisions[0].mean() < 0.8 and all(np.array_equal(decisions[0], other) for other in decisions)


@given(st.lists(st.integers(0, 30), min_size=20, max_size=300), st.integers(0, 9))
def test_the_scale_is_finite_and_never_falls_whatever_the_labels_and_ties(values, seed):
    scores = np.array([*values, 31.0])
    logits = scaled_logits(
        np.arange(-1.0, 33), fit_scale(scores, np.random.default_rng(seed).random(len(scores)) < 0.1 * seed)
    )
    assert np.isfinite(logits).all() and (np.diff(logits) >= 0).all() and logits[-1] > logits[0]


def test_the_scale_finds_the_true_risk_of_a_skewed_model():
    rng = np.random.default_rng(0)
    truth = rng.gamma(2, 1.2, 40_000) - 4
    scale = fit_scale(np.exp(truth), rng.logistic(size=len(truth)) < truth)
    assert np.abs(expit(scaled_logits(np.exp(truth), scale)) - expit(truth)).mean() < 0.006


@pytest.mark.parametrize(("scale", "cutoff"), [(lambda z: expit(z + 1.5), 0.4), (SCALES["points"], 620)])
def test_a_cutoff_cuts_the_users_own_number(tmp_path, scale, cutoff):
    frame = scored(scale)
    run = swept({"postprocess": {"gap": 1}}, tmp_path, frame, {"scores": "risk"}, threshold=cutoff)
    test = run.split("scores-0000", "test")
    risk, y = frame["risk"][test.rows], frame["outcome"][test.rows] == "yes"
    assert np.array_equal(test.shipped.decision, risk >= cutoff)
    brier = brier_score_loss(y, risk) if cutoff < 1 else np.nan
    assert run.trials["scores-0000"].mean("test", "brier") == pytest.approx(brier, nan_ok=True)
    assert np.mean(run.split("postprocess-0000", "test").shipped.decision == (risk >= cutoff)) > 0.98

    pick.run(run.path, trial="scores-0000", out=tmp_path / "model")
    found = predict.run(tmp_path / "model", frame)
    assert np.array_equal(found["score"], frame["risk"]) and np.array_equal(found["decision"], frame["risk"] >= cutoff)
    other = frame["risk"].median()
    later = Run.open(run.path, threshold=other).split("scores-0000", "test")
    assert np.array_equal(later.shipped.decision, risk >= other)


def test_a_cutoff_that_suits_no_score_is_refused_before_training(tmp_path):
    with pytest.raises(BadInput, match="your scores run from"):
        swept(METHODS, tmp_path, scored(SCALES["points"]), {"scores": "risk"}, threshold=0.5)
    with pytest.raises(BadInput, match="620 is no probability"):
        swept(METHODS, tmp_path, cohort(600), threshold=620)
    assert not (tmp_path / "run").exists()


def test_predict_checks_the_column_as_it_checks_a_feature(tmp_path):
    frame = scored(SCALES["points"])
    pick.run(swept(METHODS, tmp_path, frame, {"scores": "risk"}).path, trial="postprocess-0000", out=tmp_path / "model")
    for changed in (frame["risk"] / 10, frame["risk"] + 400, expit(frame["risk"] / 50 - 12)):
        with pytest.raises(BadInput, match="--accept 'risk'"):
            predict.run(tmp_path / "model", frame.assign(risk=changed))
    assert predict.run(tmp_path / "model", frame.assign(risk=0), accept="risk")["decision"].mean() < 0.05
