"""`--weight` and `sample_weight`, from a down-sampled table to decisions in the population that it came from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from platform import evaluate, pick, predict
from platform.data import describe, load
from platform.estimator import FairClassifier
from platform.fronts.pairing import paired_folds
from platform.store.folder import Run
from tests.helpers import ROOT, sweep_without_ray
from trainables.base.arrays import sigmoid
from trainables.base.errors import BadInput
from trainables.methods.registry import MethodRef
from trainables.training.backend import weights_from_bytes
from trainables.trial import Runner

ROLES = {"label": "y", "sensitive": ["sex"], "weight": "w"}
SPACE = {
    "data": ROLES,
    "threshold": "alert_rate:0.5",
    "objectives": ["sensitivity", "fpr_gap"],
    "methods": {"trees": {}, "postprocess": {"gap": 0.02}},
}


def population(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"]).assign(sex=rng.integers(2, size=rows))
    frame["b"] += 2 * frame["sex"]
    return frame.assign(y=(rng.logistic(size=rows) < 1.5 * frame["a"] + 0.4 * frame["b"] - 3).astype(int))


def down_sampled(rows=16_000):
    frame = population(rows, 0)
    frame["w"] = np.where(frame["y"], 1.0, 6.0)
    return frame[np.random.default_rng(1).random(rows) < 1 / frame["w"]].reset_index(drop=True)


SAMPLE, EVERYONE = down_sampled(), population(20_000, 2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sweep_without_ray(SPACE, tmp_path_factory.mktemp("weighted"), SAMPLE)


@pytest.fixture(scope="module")
def model(run, tmp_path_factory):
    pick.run(run.path, out=(folder := tmp_path_factory.mktemp("picked") / "model"), where="fpr_gap<=0.03")
    return folder


def test_the_rules_rate_the_risk_and_the_bound_hold_in_the_population(model):
    found = predict.load(model).predict(EVERYONE.drop(columns=["y", "sex"]))
    assert found["decision"].astype(int).mean() == pytest.approx(0.5, abs=0.03)
    assert found["risk"].mean() == pytest.approx(EVERYONE["y"].mean(), abs=0.015)
    result = evaluate.run(model, EVERYONE)
    assert result.metrics.loc["fpr_gap", "value"] < 0.08
    assert any("NOT weighted" in sentence for sentence in result.sentences)


def test_the_card_names_the_column(model):
    assert "weighted by the column 'w'" in (model / "CARD.md").read_text()


def test_a_later_rule_is_weighted_too(run):
    again = Run.open(run.path, threshold="alert_rate:0.2")
    for name in (name for name, trial in again.trials.items() if trial.method != "constant"):
        val = again.split(name, "val")
        assert np.average(val.shipped.decision, weights=SAMPLE["w"][val.rows]) == pytest.approx(0.2, abs=0.002)


def test_evaluate_equals_repeated_rows_and_says_that_it_is_weighted(model):
    frame = SAMPLE[:900].assign(w=np.arange(900) % 4, risk=sigmoid(SAMPLE["a"] - 2))
    roles = {"scores": "risk", "label": "y", "sensitive": "sex", "threshold": 0.2}
    weighted = evaluate.run(None, frame.assign(w=frame["w"] * 0.37), weight="w", **roles)
    repeated = evaluate.run(None, frame.loc[frame.index.repeat(frame["w"])], **roles)
    assert weighted.metrics["value"].to_dict() == pytest.approx(repeated.metrics["value"].to_dict(), abs=1e-5)
    assert weighted.groups["rows"].sum() == 675
    for result in (weighted, evaluate.run(model, SAMPLE)):
        assert "weighted by the column 'w'" in " ".join(result.sentences)


def test_equal_weights_change_nothing_and_nor_does_their_scale(run, tmp_path):
    def results(name, frame, **roles):
        other = sweep_without_ray(SPACE | {"data": ROLES | roles}, tmp_path / name, frame)
        return other, other.results().drop(columns="seconds")

    assert results("scaled", SAMPLE.assign(w=SAMPLE["w"] / 7))[1].equals(run.results().drop(columns="seconds"))
    plain, expected = results("plain", SAMPLE.drop(columns="w"), weight=None)
    assert results("ones", SAMPLE.assign(w=1))[1].equals(expected)
    with pytest.raises(BadInput, match="different weights"):
        paired_folds([run, plain])
    with pytest.raises(BadInput, match="differs in: the data"):
        sweep_without_ray(SPACE, run.path, SAMPLE.assign(w=SAMPLE["w"] + 1))


def test_the_column_is_no_feature_and_no_leak_and_a_zero_leaves_its_row_out():
    found = describe(SAMPLE.assign(w=SAMPLE["w"].mask(SAMPLE.index < 50, 0)), **ROLES)
    assert (found["columns"]["w"], found["leaks"]) == ({"role": "weight"}, {})
    assert (found["rows"], found["left_out"]) == (len(SAMPLE) - 50, {"rows of weight 0": 50})


@pytest.mark.parametrize(("value", "cause"), [(-1, "negative"), (None, "missing"), (np.inf, "infinite"), (0, "zero")])
def test_bad_weights_are_refused(value, cause):
    bad = SAMPLE.assign(w=SAMPLE["w"].mask((SAMPLE.index == 4) | (value == 0), value))
    with pytest.raises(BadInput, match=f"--weight 'w'.*{cause}"):
        describe(bad, **ROLES)
    with pytest.raises(BadInput, match=f"sample_weight.*{cause}"):
        FairClassifier().fit(bad[["a", "b"]], bad["y"], bad["sex"], sample_weight=bad["w"])


def uncalibrated_rate(runner, name, **settings):
    """The mean risk that a method itself has learned, over the training rows' population."""
    data, job = runner.data, runner.job(MethodRef.find(name, ROOT / "examples"), settings, [0])
    outcome = runner.advance(job)
    assert outcome.error is None
    weights = weights_from_bytes(outcome.files["weights.safetensors"])
    rows, predictor = data.index("train"), runner.backends.of(job.method).load(job.method, job.settings, weights)[0]
    return np.average(sigmoid(predictor.scores(data.world, rows)[:, 0]), weights=data.weights[rows])


def test_every_kind_of_method_learns_the_populations_rate():
    runner, logistic = Runner(load(SAMPLE, **ROLES), "cpu"), "sklearn.linear_model:LogisticRegression"
    methods = [("trees", {}), ("trees", {"estimator": logistic}), ("my_logistic:Logistic", {}), ("plain", {})]
    methods += [("my_method:MeanGap", {"encoder": "mlp", "steps": 150, "end_to_end": own}) for own in (True, False)]
    for name, settings in methods:
        assert uncalibrated_rate(runner, name, **settings) == pytest.approx(EVERYONE["y"].mean(), abs=0.03), name


def test_an_estimator_that_takes_no_weights_is_refused(tmp_path):
    methods = {"trees": {"estimator": "sklearn.neighbors:KNeighborsClassifier"}}
    with pytest.raises(BadInput, match="takes no sample_weight"):
        sweep_without_ray(SPACE | {"methods": methods}, tmp_path, SAMPLE)


@pytest.mark.parametrize("name", ["sifair", "causalgnn"])
def test_graph_methods_learn_from_the_weights(graph_data, name):
    rates, short = [], MethodRef(name).settings_class.shortened(25)
    for heavy in (0, 1):
        shape = replace(graph_data.shape, effective_counts=graph_data.shape.class_counts)
        data = replace(graph_data, shape=shape, weights=np.where(graph_data.y == heavy, 20.0, 1.0))
        rates.append(uncalibrated_rate(Runner(data, "cpu"), name, **short))
    assert rates[0] < 0.2 and rates[1] > 0.8


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), LogisticRegression())])
def test_the_classifier_decides_for_the_population(estimator):
    x, weights = SAMPLE[["a", "b"]], SAMPLE["w"].mask(SAMPLE.index % 9 == 0, 0)
    fitted = FairClassifier(estimator, "dp<=0.03", threshold="alert_rate:0.5")
    fitted.fit(x, SAMPLE["y"], SAMPLE["sex"], sample_weight=weights)
    flagged = pd.Series(fitted.predict(EVERYONE[["a", "b"]]))
    assert flagged.mean() == pytest.approx(0.5, abs=0.03)
    assert np.ptp(flagged.groupby(EVERYONE["sex"]).mean()) < 0.08
    assert fitted.predict_risk(EVERYONE[["a", "b"]]).mean() == pytest.approx(EVERYONE["y"].mean(), abs=0.015)
    with pytest.raises(BadInput, match="takes no sample_weight"):
        FairClassifier(KNeighborsClassifier()).fit(x, SAMPLE["y"], SAMPLE["sex"], sample_weight=weights)
