"""A metric of the user's own, from the manual's example to a run that is opened by someone else."""

import shutil

import numpy as np
import pandas as pd
import pytest

from platform import evaluate, pick, predict, report
from platform.estimator import FairClassifier
from platform.fronts.intervals import Bootstrap, metric_interval
from platform.models.trust import trust
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import ROOT, sweep_without_ray, table
from tests.metrics.test_ratios_and_floors import drawn
from trainables.base.errors import BadInput
from trainables.metrics.own import OwnMetric
from trainables.metrics.panel import Panel
from trainables.metrics.tally import Tally

BENEFIT, GAP = "my_metrics:net_benefit", "Mine:Alerts_apart"
MINE = """
def Alerts_apart(y, score, decision, groups, weights):
    codes, = groups.values()
    return abs(decision[codes == 0].mean() - decision[codes == 1].mean())
Alerts_apart.maximise, Alerts_apart.is_gap = False, True

def loss(y, score, decision, groups, weights):
    return -weights[y != decision].sum() / weights.sum()
loss.maximise, loss.ideal = True, 0
"""
SPACE = {
    "data": {"label": "outcome", "sensitive": "sex"},
    "objectives": [BENEFIT, "eo_max"],
    "metrics": [GAP],
    "threshold": 0.2,
    "methods": {"trees": {}, "postprocess": {"share": {"choice": [0.3]}}},
}


def benefit(y, decision):
    return np.mean(decision & (y == 1)) - np.mean(decision & (y == 0)) / 4


@pytest.fixture
def at_hand(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples/my_metrics.py", tmp_path)
    (tmp_path / "Mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "cache"))
    return tmp_path


def test_its_interval_is_that_of_the_built_in_metric_which_it_repeats(at_hand):
    panel, scores = drawn(np.random.default_rng(0), 500, [0.5, 0.5], [0.4, 0.2])
    own, weights = [OwnMetric.find(GAP), OwnMetric.find("Mine:loss")], np.linspace(1, 3, 500)
    plain, weighted = (Panel(**vars(panel) | {"own": own, "tally": Tally(w)}) for w in (None, weights))
    samples = Bootstrap(plain, np.arange(500)).samples([scores], dependence=False)
    assert metric_interval(GAP, samples[GAP]) == pytest.approx(metric_interval("dp", samples["dp"]), abs=1e-5)
    assert metric_interval("Mine:loss", samples["Mine:loss"]).high < 0
    samples = Bootstrap(weighted, np.arange(500)).samples([scores], dependence=False)
    assert samples["Mine:loss"] == pytest.approx(samples["accuracy"] - 1, abs=1e-5)


def test_it_is_searched_reported_picked_and_judged_and_a_stranger_runs_none_of_it(at_hand, monkeypatch, capsys):
    run, frame = sweep_without_ray(SPACE, at_hand / "run", table(2000)), table(1500, 1)
    test = run.split("trees-0000", "test")
    row = report.run("run").set_index("trial").loc["trees-0000"]
    assert row[f"test_{BENEFIT}"] == pytest.approx(benefit(test.panel.y, test.shipped.decision))
    assert row[f"test_{BENEFIT}_lo"] < row[f"test_{BENEFIT}"] < row[f"test_{BENEFIT}_hi"]
    assert row[f"val_{GAP}"] == pytest.approx(row["val_dp"])
    assert "Net benefit" in pd.read_csv("run/tables/methods.csv")
    assert Run.open("run", ["Mine:loss", GAP], "accuracy").trials["trees-0000"].mean("val", "Mine:loss") > -0.3

    model = pick.run("run", [f"{GAP}<=0.07", f"{BENEFIT}>=0.1"], out="model")
    assert model.metrics["val"]["dp"][0] <= 0.07 < row["val_dp"] and model.verdicts[f"{BENEFIT}>=0.1"] == "met"
    decided = predict.run("model", frame)["decision"] == 1
    assert evaluate.run("model", frame).metrics.value[BENEFIT] == pytest.approx(
        benefit(frame.outcome == "yes", decided)
    )

    (at_hand / "elsewhere").mkdir()
    monkeypatch.chdir(at_hand / "elsewhere")
    with monkeypatch.context() as stranger:
        stranger.setattr(OwnMetric, "load", lambda code: pytest.fail(f"{code.name} was run"))
        assert Run.open(run.path).info.objectives == ["balanced_accuracy", "eo_max"]
        assert "my_metrics:net_benefit is left out" in capsys.readouterr().err
        assert f"{GAP}<=0.07 cannot be measured on these records." in evaluate.run("../model", frame).sentences
    assert BENEFIT in evaluate.run("../model", frame, trust_code=True).metrics.index
    trust(own.code for own in run.own)  # as a sweep does
    assert Run.open(run.path).info.objectives == SPACE["objectives"]


@pytest.mark.parametrize(
    ("body", "direction", "words"),
    [
        ("1 / 0", "f.maximise = True", "gives no number .* ZeroDivisionError"),
        ("float('nan')", "f.maximise = True", "gives nan"),
        ("score", "f.maximise = True", "gives no number .* TypeError"),
        ("decision.sum()", "f.maximise = True", "f.ideal = "),
        ("0.5", "", "says its direction"),
    ],
)
def test_a_broken_one_is_refused_before_anything_is_written(at_hand, body, direction, words):
    (at_hand / "broken.py").write_text(f"def f(y, score, decision, groups, weights):\n    return {body}\n{direction}\n")
    with pytest.raises(BadInput, match=words):
        sweep_without_ray(SPACE | {"metrics": ["broken:f"]}, at_hand / "run", table(400))
    assert not (at_hand / "run").exists()


@pytest.mark.parametrize(("name", "words"), [("absent:f", "cannot load"), ("my_metrics.py:net_benefit", "no dot")])
def test_a_wrong_name_is_refused(at_hand, name, words):
    with pytest.raises(BadInput, match=words):
        load_space(SPACE | {"metrics": [name]})


def test_the_classifier_reports_it_and_says_that_it_cannot_bound_it(at_hand):
    frame = table(800)
    given = frame[["lab", "height"]], frame.outcome, frame.sex
    front = FairClassifier(metrics=GAP).fit(*given).front_
    assert front[GAP].tolist() == pytest.approx(front["dp"].tolist())
    with pytest.raises(BadInput, match="cannot bound"):
        FairClassifier(where=f"{BENEFIT}>=0.1").fit(*given)


def test_it_serves_a_numeric_label_too(at_hand):
    (at_hand / "err.py").write_text("def f(y, score, *_):\n    return abs(y - score).mean()\nf.maximise = False\n")
    space = {"data": {"label": "lab", "sensitive": "sex"}, "seeds": 1, "methods": {"trees": {}}}
    sweep_without_ray(space, at_hand / "run", table(800))
    found = pick.run("run", "err:f<=5", out="model").metrics["test"]
    assert found["err:f"] == pytest.approx(found["mae"], abs=1e-5)
