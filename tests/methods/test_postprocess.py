"""The space `decisions` from the sweep to a picked model: from our trees, an estimator, a column or a network."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from oxonfair import FairPredictor, group_metrics
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import FunctionTransformer

from platform import pick, predict
from search_spaces.loading import load_space
from tests.helpers import ROLES, ROOT, TINY_GRAPH, cohort_of, sweep_without_ray, table
from tests.methods.test_solver import gaussian_cells
from trainables.base.errors import BadInput
from trainables.base.estimators import estimator_bytes, estimator_from_bytes
from trainables.base.lightgbm_api import BinnedRows, Booster, grow
from trainables.methods.postprocess.settings import PostprocessSettings
from trainables.methods.registry import MethodRef
from trainables.methods.rivals.oxonfair import Oxonfair
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.decision import Adjustment
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Rule
from trainables.scoring.splits import Split, decided, fit_decisions
from trainables.shape import TEST, TRAIN, UNLABELLED
from trainables.training.adjusting import Adjusters
from trainables.trees.label import label_settings


def cohort(rows=2500):
    """The user's model is in `risk`. It and any other model flag the taller sex more often."""
    frame = table(rows)
    noise = np.random.default_rng(1).normal(0, 0.3, rows)
    return frame.assign(risk=expit(1.8 * frame["lab"] + 0.15 * (frame["height"] - 172) + noise))


def swept(methods, out, frame, data=None, **keys):
    space = {"objectives": ["accuracy", "eo_max"], "threshold": "accuracy", "sampler": "grid", "audit": False}
    run = sweep_without_ray(space | keys | {"data": ROLES | (data or {}), "methods": methods}, out / "run", frame)
    assert [trial.error for trial in run.trials.values() if trial.error] == []
    return run


def assert_ships(run, trial, frame, folder, **options):
    """The exported model gives the stored test scores, and decides by one threshold on them."""
    pick.run(run.path, trial=trial, out=folder)
    test = run.split(trial, "test")
    found = predict.run(folder, frame, **options).set_index("row").loc[test.rows]
    assert np.allclose(found["score"], test.shipped.score[:, 0], atol=2e-5)
    assert np.array_equal(found["decision"], test.shipped.decision)
    by_decision = found.groupby("decision")["score"]
    assert by_decision.max().iloc[0] < by_decision.min().iloc[1]


def test_one_fit_gives_every_bound_and_the_model_needs_no_group(tmp_path, monkeypatch):
    grown = []
    for module in ("label", "groups"):
        monkeypatch.setattr(f"trainables.trees.{module}.grow", lambda *a, **k: grown.append(1) or grow(*a, **k))
    frame = cohort().drop(columns="risk")
    run = swept({"trees": {}, "postprocess": {"share": {"choice": [0.2, 0.5, 0.8]}}}, tmp_path, frame)
    assert len(grown) == 10  # for the label and for the group: without each of four parts, and on all of them
    trees = run.trials["trees-0000"]
    for trial in (trial for trial in run.trials.values() if trial.method == "postprocess"):
        val = run.split(trial.name, "val")
        gap = equalized_odds_difference(val.panel.y, val.seeds[0].decision, sensitive_features=val.panel.groups[:, 0])
        assert 0.7 * trial.bound.gap < gap <= trial.bound.gap < trees.mean("val", "eo_max")
        assert trial.mean("val", "accuracy") > trees.mean("val", "accuracy") - 0.03
    assert_ships(run, "postprocess-0000", frame.drop(columns=["sex", "outcome"]), tmp_path / "model")


def test_it_follows_the_spaces_gap_and_rule_on_several_attributes_and_stated_validation_rows(tmp_path):
    data = {"sensitive": ["sex", "age:50"], "fractions": [0.4, 0.4, 0.2], "drop": "risk"}
    methods = {"trees": {}, "postprocess": {"gap": 0.05}, "reading": {"method": "postprocess", "gap": 0.05}}
    methods["reading"]["read_attribute"] = True
    keys = {"objectives": ["specificity", "dp"], "threshold": "sensitivity:0.8", "seeds": 2}
    run = swept(methods, tmp_path, cohort(), data, **keys)
    assert run.trials["trees-0000"].mean("val", "dp") > 0.1
    for name in ("postprocess-0000", "reading-0000"):
        trial = run.trials[name]
        assert trial.mean("val", "dp") <= 0.05 and 0.8 <= trial.mean("val", "sensitivity") < 0.82
    assert_ships(run, "reading-0000", cohort(), tmp_path / "model")
    with pytest.raises(BadInput, match="sex"):
        predict.run(tmp_path / "model", cohort().drop(columns="sex"))


def test_more_seeds_give_what_a_new_run_would(tmp_path):
    frame, methods = cohort(1200), {"postprocess": {}}
    swept(methods, tmp_path / "a", frame, seeds=2)
    runs = [swept(methods, tmp_path / name, frame, seeds=4) for name in "ab"]
    assert np.array_equal(*(run.split("postprocess-0000", "test").shipped.score for run in runs))


def test_from_a_column_of_scores(tmp_path):
    frame = cohort(4000).assign(part=np.repeat(["train", "test"], [1500, 2500]))
    methods = {"postprocess": {"share": 0.3}, "plain": {"steps": 1, "lr": 1e-9}}
    run = swept(methods, tmp_path, frame, {"scores": "risk", "split": "part"})
    assert run.info.data.left_out == {"rows that your model learned from": 1500}
    assert "left out 1,500 rows" in run.info.data.warnings[0]
    for split in ("val", "test"):
        rows = run.split("scores-0000", split).rows
        assert rows.min() >= 1500
        own = roc_auc_score(frame["outcome"][rows], frame["risk"][rows])
        assert run.trials["scores-0000"].mean(split, "auroc") == pytest.approx(own, abs=1e-5)
    assert run.trials["plain-0000"].mean("test", "auroc") == pytest.approx(own, abs=5e-4)  # it starts from their steps
    assert run.trials["postprocess-0000"].mean("test", "eo_max") < 0.6 * run.trials["scores-0000"].mean(
        "test", "eo_max"
    )
    for trial in ("plain-0000", "postprocess-0000"):
        assert_ships(run, trial, frame, tmp_path / trial)
    for changed in (frame.drop(columns="risk"), frame.assign(risk=100 * frame["risk"]), frame.assign(risk=np.nan)):
        with pytest.raises(BadInput, match="risk"):
            predict.run(tmp_path / trial, changed)


def test_the_rows_that_the_model_learned_from_teach_the_groups_and_their_scores_are_not_read(tmp_path):
    frame = cohort(2000).assign(part=np.repeat(["train", "test"], [1400, 600]))
    forms = {"all": frame, "blank": frame.assign(risk=frame["risk"].mask(frame["part"] == "train"))}
    forms["no groups"] = frame.assign(sex=frame["sex"].mask(frame["part"] == "train"))
    scores = {
        name: swept({"postprocess": {"metric": "dp"}}, tmp_path / name, form, {"scores": "risk", "split": "part"})
        .split("postprocess-0000", "test")
        .shipped.score
        for name, form in forms.items()
    }
    assert np.array_equal(scores["all"], scores["blank"])
    assert not np.allclose(scores["all"], scores["no groups"], atol=0.01)


def test_stated_validation_rows_choose_and_rows_without_a_score_are_left_out():
    frame = cohort(900).assign(part=np.repeat(["train", "val", "test"], 300))
    frame.loc[890:, "risk"] = np.nan
    found = cohort_of(frame, scores="risk", split="part")
    assert np.array_equal(found.split, np.repeat([UNLABELLED, TRAIN, TEST, UNLABELLED], [300, 300, 290, 10]))
    assert "risk" not in found.features


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: {"risk": 1 - frame["risk"]}, "is lower where the label is 'yes'"),
        (lambda frame: {"risk": 0.5}, "numbers that differ"),
        (lambda frame: {"part": np.repeat(["train", "test"], [550, 50])}, "only 50 rows remain"),
    ],
)
def test_scores_that_cannot_be_used(change, cause):
    frame = cohort(600).assign(part="test")
    with pytest.raises(BadInput, match=cause):
        cohort_of(frame.assign(**change(frame)), scores="risk", split="part")


@pytest.mark.parametrize(
    "base",
    [
        {"method": "trees", "estimator": "lightgbm:LGBMClassifier", "estimator_settings": {"n_estimators": 20}},
        {"method": "cicfm", "steps": 5, "lam": 0.1},
        {"method": f"{ROOT}/examples/my_logistic:Logistic"},
    ],
    ids=["estimator", "network", "own method"],
)
def test_from_another_entry_of_the_space(base, tmp_path):
    frame = cohort(1500)
    methods = {"mine": base, "postprocess": {"base": "mine", "gap": {"choice": [1, 0.05]}}}
    run = swept(methods, tmp_path, frame, seeds=2, objectives=["accuracy", "dp"])
    loose, tight = sorted((t for t in run.trials.values() if t.method == "postprocess"), key=lambda t: -t.bound.gap)
    assert loose.mean("test", "auroc") == pytest.approx(run.trials["mine-0000"].mean("test", "auroc"), abs=1e-4)
    assert tight.mean("val", "dp") <= 0.05 < loose.mean("val", "dp")
    assert_ships(run, tight.name, frame, tmp_path / "model", trust_code=True)


def test_from_a_graph_model(tmp_path):
    methods = {"postprocess": {"base": "gat", "base_settings": {"steps": 20}, "gap": 0.1}}
    run = sweep_without_ray({"data": TINY_GRAPH, "seeds": 1, "audit": False, "methods": methods}, tmp_path)
    trial = run.trials["postprocess-0000"]
    assert trial.mean("val", "eo_max") <= 0.1 and trial.mean("test", "auroc") > 0.6 and trial.mean("test", "cpd") > 0


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"postprocess": {"base": "tres"}}, "Did you mean 'trees'"),
        ({"postprocess": {"base": "oxonfair"}}, "cannot be the base"),
        ({"postprocess": {"base": "cicfm"}, "cicfm": {"lam": {"log": [1, 2]}}}, "searches lam"),
        ({"postprocess": {"metric": "eo_ks"}}, "unknown gap"),
        ({"trees": {"estimator": "LogisticRegression"}}, "module:Class"),
    ],
)
def test_bad_spaces(methods, cause):
    with pytest.raises(BadInput, match=cause):
        load_space({"data": {"name": "simulation"}, "methods": methods})


def test_a_saved_estimator_cannot_smuggle_in_a_function():
    with pytest.raises(ValueError, match="not its own"):
        estimator_from_bytes(estimator_bytes(FunctionTransformer(subprocess.getoutput)), "sklearn")


def test_oxonfairs_decisions_are_the_librarys():
    evidence, panel = gaussian_cells(800, 2)
    adjuster = Oxonfair(MethodRef("oxonfair").settings({"threshold": "accuracy"}), evidence, panel, Rule("accuracy"))
    risk = np.column_stack([1 - evidence.risk(), evidence.risk()])
    inferred = np.einsum("rl,rlg->rg", risk, evidence.inferred)
    rows = {"data": np.arange(800), "target": panel.y, "groups": panel.groups[:, 0]}
    own = FairPredictor(lambda r: risk[r], rows, inferred_groups=lambda r: inferred[r], use_fast="hybrid")
    own.fit(group_metrics.accuracy, group_metrics.equalized_odds_max, 0.08)
    adjustment = Adjustment(form=adjuster.form, weights=adjuster.weights(0.08).ravel().tolist())
    assert np.array_equal(adjustment.margin(evidence, panel.groups) > 0, own.predict(rows))


def test_fairlearns_lottery_narrows_the_gap_and_is_not_picked_unasked(tmp_path):
    frame = cohort(1500)[["lab", "height", "sex", "outcome"]].round(0)
    run = swept({"trees": {}, "exponentiated_gradient": {"max_iter": 8}}, tmp_path, frame, seeds=1)
    lottery = run.trials["exponentiated_gradient-0000"]
    assert lottery.mean("test", "eo_max") < run.trials["trees-0000"].mean("test", "eo_max")
    assert pick.run(run.path, "eo_max<=1", out=tmp_path / "model").method == "trees"
    assert_ships(run, lottery.name, frame, tmp_path / "lottery")


def test_the_c_interface_gives_the_trees_of_lightgbms_package():
    import lightgbm

    x = np.random.default_rng(0).normal(size=(400, 4)).astype(np.float32)
    y, settings = np.digitize(x[:, 0] + x[:, 1], [-1, 1]), label_settings("multiclass", 3, 400, 4)
    ours = Booster(grow(BinnedRows.of(x, y, settings), 7)[0]).raw_scores(x)
    assert np.array_equal(ours, lightgbm.train(settings, lightgbm.Dataset(x, y), 7).predict(x, raw_score=True))
    with pytest.raises(ValueError, match="LightGBM"):
        Booster("no trees")


def test_the_space_and_its_model_need_neither_torch_nor_ray_nor_scikit_learn(tmp_path):
    cohort(1000).to_csv(tmp_path / "people.csv", index=False)
    script = """
import sys
from platform import pick, predict, sweep
sweep.run("decisions", "people.csv", label="outcome", sensitive="sex", scores="risk", trials=2, out="run")
pick.run("run", "eo_max<=0.2", out="model")
predict.run("model", "people.csv", out="scores.csv")
assert not {"torch", "ray", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    assert set(pd.read_csv(tmp_path / "run/front.csv")["method"]) >= {"scores", "postprocess"}


@pytest.mark.parametrize("lean", [0, 1.5])
def test_seeds_whose_gaps_cancel_on_the_pooled_rows_each_get_their_own_weights(lean):
    """The seeds add `lean` to the logit of one group, in turns, so the pooled rows show no gap."""
    rng, rows = np.random.default_rng(0), 16_000

    def cohort_by(part):
        y, group = rng.integers(0, 2, (2, rows))
        logit = rng.normal(2 * y - 1, 1.4) + lean * (2 * group - 1) * (2 * (part % 2) - 1)
        inferred = np.repeat(np.eye(2)[group][:, None] * 0.96 + 0.02, 2, axis=1)
        scores, evidence = Scores(expit(logit)[:, None], y * 0), Evidence(logit, inferred, [2])
        panel = Panel(y, group[:, None], ["sex"], 2, np.zeros((rows, 0)), 10)
        return Split(panel, np.arange(rows), np.arange(rows), *(dict.fromkeys(range(4), o) for o in (scores, evidence)))

    def gap(split, decisions):
        return split.panel.decision_metrics(decided(split, decisions).shipped.decision)["eo_max"][0]

    part = np.arange(rows) % 4
    val, new_rows = replace(cohort_by(part), part=part), cohort_by(0)
    policy = Adjusters().policy(
        MethodRef("postprocess"), PostprocessSettings(gap=0.05), SimpleNamespace(given_scores=None), False
    )
    pooled, own = fit_decisions(val, policy), fit_decisions(val, policy, tests_members=True)
    assert gap(val, pooled) <= 0.05 and gap(val, own) <= 0.05 and gap(new_rows, own) < 0.09
    assert gap(new_rows, pooled) > 0.4 if lean else own == pooled
