"""Several folds and data sets in one run, and changing the space of a run that exists."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from platform import runs, sweep
from platform.execute.local import is_small
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import ROLES, ROOT, cohort_of, planned, sweep_without_ray, table
from trainables.base.errors import BadInput
from trainables.jobs.job import TrialJob
from trainables.shape import TEST
from trainables.trial import Runner

SHORT = {"encoder": "mlp", "end_to_end": True, "steps": 4, "checks": 1, "width": 4}
SPACE = {"data": ROLES, "trials": 3, "seeds": 2, "audit": False, "methods": {"mmd": SHORT | {"lam": {"log": [0.1, 1]}}}}
SIMULATION = {"name": "simulation", "rows": 400, "min_group": 3}


@pytest.fixture
def trained(monkeypatch):
    """The name and the number of newly trained seeds of every trial that is run."""
    jobs, advance = [], Runner.advance

    def recorded(self, job, *arguments):
        outcome = advance(self, job, *arguments)
        if isinstance(job, TrialJob):
            jobs.append((job.name, len({point["seed"] for point in outcome.curves})))
        return outcome

    monkeypatch.setattr(Runner, "advance", recorded)
    return jobs


def predictions(run, trial):
    return pd.read_parquet(run.folder(trial) / "predictions.parquet")


def test_validation_pools_every_row_that_does_not_test(tmp_path):
    run = sweep_without_ray({"data": ROLES, "audit": False, "methods": {"plain": {"steps": 5}}}, tmp_path, table())
    trial, stored = run.trials["plain-0000"], predictions(run, "plain-0000")
    val, test = stored.query("split == 'val'"), stored.query("split == 'test'")
    assert sorted([*val["row"], *test["row"].unique()]) == list(range(1200))
    assert trial.mean("val", "auroc") == pytest.approx(roc_auc_score(val["y"], val["score"]))
    assert trial.mean("val", "balanced_accuracy") == pytest.approx(balanced_accuracy_score(val["y"], val["decision"]))
    assert stored.query("decision == 1")["score"].min() > stored.query("decision == 0")["score"].max()
    with pytest.raises(BadInput, match="Did you mean 'auroc'"):
        trial.mean("val", "aurocc")


def test_a_study_tests_every_row_of_every_data_set_once(tmp_path):
    table().to_csv(tmp_path / "ward.csv", index=False)
    data = [{"path": str(tmp_path / "ward.csv"), **ROLES}, SIMULATION]
    run = sweep_without_ray(SPACE | {"data": data, "folds": 3, "trials": 1}, tmp_path / "run")
    assert {name: len(folds) for name, folds in run.datasets.items()} == {"ward.csv": 3, "simulation": 3}
    for name, rows in (("ward.csv", 1200), ("simulation", 400)):
        trials = [trial.name for trial in run.trials.values() if (trial.dataset, trial.method) == (name, "mmd")]
        tested = pd.concat(predictions(run, trial).query("split == 'test' and seed == 0") for trial in trials)
        assert sorted(tested["row"]) == list(range(rows))
    results = pd.read_parquet(run.path / "results.parquet")
    assert len(results.groupby(["dataset", "fold"])) == 6
    assert len({fold.fitted("recipe.json").read_bytes() for fold in run.folds}) == 6
    assert runs.run(tmp_path)[["data", "state"]].to_numpy().tolist() == [
        ["ward.csv, simulation (3 folds)", "finished (6 of 6 trials)"]
    ]


def test_no_test_label_reaches_its_own_folds_choices(tmp_path):
    frame, space = table(), SPACE | {"folds": 5, "trials": 1, "methods": {"cicfm": {"steps": 4}}}
    tests_in_fold_0 = cohort_of(frame).split == TEST
    flipped = frame.assign(
        outcome=frame["outcome"].mask(tests_in_fold_0, frame["outcome"].map({"yes": "no", "no": "yes"}))
    )
    a, b = (sweep_without_ray(space, tmp_path / name, f) for name, f in (("a", frame), ("b", flipped)))
    columns = ["score", "decision"]
    names = [f"a_data_frame-fold{fold}-cicfm-0000" for fold in (0, 1)]
    assert [predictions(a, name)[columns].equals(predictions(b, name)[columns]) for name in names] == [True, False]


def test_folds_do_not_go_with_a_split_column(tmp_path):
    with pytest.raises(BadInput, match="split column"):
        sweep_without_ray(SPACE | {"folds": 3}, tmp_path, table().assign(use=["train", "test"] * 600), {"split": "use"})


def test_column_options_are_for_the_files_among_named_sets():
    space = load_space("cicfm_pareto", {"label": "died"}, sources=[{"path": "a/ward.csv"}, {"name": "adult"}])
    assert {name: spec.label for name, spec in space.datasets.items()} == {"ward.csv": "died", "adult": "income"}
    twice = load_space({"data": ["mimic3", {"name": "mimic3", "label": "readmission"}], "methods": {"plain": {}}})
    assert list(twice.datasets) == ["mimic3", "mimic3 (readmission)"]


def test_a_changed_space_trains_only_what_is_new(tmp_path, trained):
    def newly_trained(space):
        trained.clear()
        return sweep_without_ray(space, tmp_path, table()), list(trained)

    first, jobs = newly_trained(SPACE)
    assert len(jobs) == 3
    with_plain = SPACE | {"methods": SPACE["methods"] | {"plain": SHORT}}
    assert newly_trained(with_plain)[1] == [("plain-0000", 2)]
    assert newly_trained(with_plain | {"objectives": ["accuracy", "eo_max"], "threshold": 0.5})[1] == []

    wider = SPACE | {"methods": {"mmd": SHORT | {"lam": {"log": [0.1, 1000]}}}}
    run, jobs = newly_trained(wider)
    assert jobs and all(run.trials[name].settings["lam"] > 1 for name, _ in jobs)
    assert set(first.trials) < set(run.trials) and "plain-0000" not in run.trials
    assert newly_trained(wider)[1] == []

    other_width = SPACE | {"methods": {"mmd": SPACE["methods"]["mmd"] | {"width": 5}}}
    run, jobs = newly_trained(other_width)
    assert len(jobs) == 3 and set(run.trials) & set(first.trials) == {"constant"}
    run, jobs = newly_trained(with_plain)  # and back: nothing was thrown away
    assert jobs == [] and set(run.trials) == {*first.trials, "plain-0000"}


def test_more_seeds_train_those_seeds_alone_to_the_same_result(tmp_path, trained):
    sweep_without_ray(SPACE, tmp_path / "grown", table())
    trained.clear()
    grown = sweep_without_ray(SPACE | {"seeds": 3}, tmp_path / "grown", table())
    assert [seeds for _, seeds in trained] == [1, 1, 1]
    whole = sweep_without_ray(SPACE | {"seeds": 3}, tmp_path / "whole", table())
    for name in whole.trials:
        assert np.allclose(predictions(grown, name)["score"], predictions(whole, name)["score"], atol=1e-4)
    with pytest.raises(BadInput, match="with 3 seeds"):
        sweep_without_ray(SPACE, tmp_path / "grown", table())


def test_another_data_set_joins_a_run(tmp_path, trained):
    table().to_csv(tmp_path / "ward.csv", index=False)
    ward, space = {"path": str(tmp_path / "ward.csv"), **ROLES}, SPACE | {"trials": 1}
    sweep_without_ray(space | {"data": ward}, tmp_path / "run")
    run = sweep_without_ray(space | {"data": [SIMULATION, ward]}, tmp_path / "run")
    assert [name for name, _ in trained] == ["mmd-0000", "simulation-mmd-0000"]
    assert [set(fold.trials) for fold in run.folds] == [
        {"simulation-constant", "simulation-mmd-0000"},
        {"constant", "mmd-0000"},
    ]


def test_decisions_made_again_equal_those_of_a_sweep_under_that_rule(tmp_path):
    space = SPACE | {"trials": 1}
    sweep_without_ray(space, tmp_path / "a", table())
    direct = sweep_without_ray(space | {"threshold": "sensitivity:0.9"}, tmp_path / "b", table())
    again = Run.open(tmp_path / "a", threshold="sensitivity:0.9")
    pd.testing.assert_frame_equal(again.results().drop(columns="seconds"), direct.results().drop(columns="seconds"))
    decisions = [run.split("mmd-0000", "test").seeds[1].decision for run in (again, direct, Run.open(tmp_path / "a"))]
    assert (decisions[0] == decisions[1]).all() and (decisions[0] != decisions[2]).any()


@pytest.mark.parametrize(
    ("methods", "small"),
    [
        ({"plain": {}}, True),
        (SPACE["methods"], False),
        ({"plain": {"encoder": "mlp", "end_to_end": True, "steps": 50_000}}, False),
    ],
)
def test_only_a_few_short_trials_stay_off_ray(methods, small, tmp_path):
    with planned(SPACE | {"methods": methods}, tmp_path, table()) as (plan, _):
        assert is_small(plan) == small


def test_a_scikit_learn_method_sweeps_is_picked_and_predicts_without_torch(tmp_path):

    table().to_csv(tmp_path / "ward.csv", index=False)
    script = f"""
import sys, platform.sweep, platform.pick, platform.predict
sys.path.append({str(ROOT / "examples")!r})
space = {{"methods": {{"logistic": {{"method": "my_logistic:Logistic", "c": 0.5}}}}}}
platform.sweep.run(space, "ward.csv", label="outcome", sensitive="sex", out="run")
platform.pick.run("run", out="model")
platform.predict.run("model", "ward.csv", "scores.csv")
assert not {{"torch", "ray"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    stored = predictions(Run.open(tmp_path / "run"), "logistic-0000").query("split == 'test'").groupby("row")["score"]
    assert np.allclose(pd.read_csv(tmp_path / "scores.csv")["score"][stored.first().index], stored.first(), atol=1e-5)


def test_an_executor_that_cannot_serve_is_refused():
    with pytest.raises(BadInput, match="need Ray"):
        sweep.run("cicfm_pareto", executor="local", address="auto")
