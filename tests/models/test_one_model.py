"""What is validated is what is tested and shipped, also under a rule that is chosen after the sweep."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from platform import pick, predict, sweep
from platform.search import settling
from platform.store.folder import Run
from tests.helpers import ROLES, ROOT, cohort_of, sweep_without_ray, table
from trainables.base.errors import BadInput
from trainables.data.prepare import prepare
from trainables.scoring.splits import rounds

GRID = {"trees": {}, "postprocess": {"share": {"choice": [0.2, 0.6]}}, "aware": {"method": "postprocess"}}
GRID["aware"]["read_attribute"] = True


def swept(out, frame=None, methods=GRID, **keys):
    space = {"data": ROLES, "objectives": ["accuracy", "eo_max"], "sampler": "grid", "methods": methods} | keys
    return sweep_without_ray(space, out, table(1500) if frame is None else frame)


@pytest.fixture(scope="module")
def for_accuracy(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("run"), threshold="accuracy")


def test_an_estimator_is_fitted_again_on_all_rows_that_do_not_test(tmp_path):
    frame = table(900)[["lab", "height", "sex", "outcome"]]
    run = swept(tmp_path, frame, {"trees": {"estimator": "sklearn.naive_bayes:GaussianNB"}})
    data = prepare(cohort_of(frame))[0]
    train, test = data.index("train"), data.index("test")
    refit = GaussianNB().fit(data.world.x[train], data.y[train]).predict_log_proba(data.world.x[test])
    expected = run.trials["trees-0000"].calibrations[0](np.diff(refit))
    assert np.allclose(run.split("trees-0000", "test").shipped.score, expected, atol=1e-5)


def test_the_model_has_the_reported_test_figures_and_a_calibrated_risk(for_accuracy, tmp_path):
    saved = pick.run(for_accuracy.path, trial="postprocess-0000", out=tmp_path)
    for name in ("accuracy", "eo_max", "auroc"):
        assert saved.metrics["test"][name][0] == pytest.approx(for_accuracy.trials[saved.trial].mean("test", name))
    found, base = predict.run(tmp_path, table(1500), tmp_path / "out.csv"), for_accuracy.split("trees-0000", "test")
    assert np.allclose(found["risk"][base.rows], base.shipped.score[:, 0], atol=1e-6)
    assert not np.allclose(found["risk"], found["score"], atol=0.05)


@pytest.mark.parametrize("rule", ["balanced_accuracy", "f1", "sensitivity:0.9", "0.3"])
def test_a_later_rule_equals_a_fresh_sweep(for_accuracy, tmp_path, rule):
    later, fresh = Run.open(for_accuracy.path, threshold=rule), swept(tmp_path / "run", threshold=rule)
    pd.testing.assert_frame_equal(*(run.results().drop(columns="seconds") for run in (later, fresh)))
    assert later.trials["postprocess-0000"].decisions != for_accuracy.trials["postprocess-0000"].decisions
    models = [
        pick.run(run.path, "eo_max<=0.1", out=tmp_path / name, threshold=rule)
        for name, run in (("later", later), ("fresh", fresh))
    ]
    assert models[0].model_dump_json() == models[1].model_dump_json()


def test_an_older_run_says_to_sweep_again(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format2_decisions/run", tmp_path / "run")
    with pytest.raises(BadInput, match=r"earlier release.*Sweep again"):
        pick.run(folder, out=tmp_path / "model", threshold="f1")


def test_rounds_of_seeds():
    assert rounds(range(2), 4) == [[0, 1]] and rounds(range(3), 1) == [[0], [1], [2]]
    assert rounds(range(9), 4) == [[0, 1, 2, 3], [4, 5, 6, 7, 8]]


def test_no_threshold_is_fitted_on_a_mean_of_seeds(tmp_path):
    methods = {"plain": {"encoder": "mlp", "steps": 5}}
    four, nine = (swept(tmp_path / str(seeds), table(600), methods, seeds=seeds) for seeds in (4, 9))
    assert nine.trials["plain-0000"].decisions[0].decider.threshold == pytest.approx(
        four.trials["plain-0000"].decisions[0].decider.threshold, abs=1e-5
    )
    val, test = (nine.split("plain-0000", name) for name in ("val", "test"))
    assert [len(set(map(id, split.seeds.values()))) for split in (val, test)] == [2, 9]
    accuracy = [np.mean(scores.decision == val.panel.y) for scores in val.seeds.values()]
    assert accuracy == pytest.approx(nine.trials["plain-0000"].values("val", "accuracy"))


def test_the_space_decisions_takes_balanced_accuracy_on_a_rare_label(tmp_path, capsys):
    frame = table(4000)
    frame["outcome"] = np.random.default_rng(1).logistic(size=4000) < 0.9 * frame["lab"] - 3
    options = {"trials": 2, "executor": "local"} | ROLES
    found = sweep.run("decisions", frame, out=tmp_path / "auto", **options)
    assert "so balanced accuracy is used" in capsys.readouterr().err
    assert Run.open(found.folder).info.objectives == ["balanced_accuracy", "eo_max"]
    assert found.results.query("method == 'trees'")["sensitivity"].min() > 0.4
    asked = sweep_without_ray("decisions", tmp_path / "asked", frame, ROLES, {"threshold": "accuracy", "trials": 2})
    assert asked.trials["trees-0000"].mean("val", "sensitivity") < 0.1
    with pytest.raises(BadInput, match="--threshold balanced_accuracy"):
        pick.run(asked.path, out=tmp_path / "model")
    assert (
        str(sweep_without_ray("decisions", tmp_path / "common", table(), ROLES, {"trials": 1}).info.rule) == "accuracy"
    )


def test_one_part_validates_where_every_cell_is_large_unless_seeds_are_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(settling, "ENOUGH_IN_A_CELL", 20)
    assert swept(tmp_path / "a", methods={"trees": {}}).info.space.seeds == 1
    assert swept(tmp_path / "b", methods={"trees": {}}, seeds=4).info.space.seeds == 4
    assert swept(tmp_path / "c", methods={"plain": {"steps": 1}}).info.space.seeds == 4
    assert swept(tmp_path / "d", table(300), methods={"trees": {}}, data=ROLES | {"min_group": 2}).info.space.seeds == 4
