"""The search, with its real plan, store and trials, but without Ray."""

import errno
import random
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from platform.search.chooser import Chooser
from platform.search.observation import Observation
from platform.search.plan import MOST_LOSSES, Plan, search_window
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import ROLES, TINY_GRAPH, journal, planned, sweep_without_ray, table
from trainables.base import saving
from trainables.base.errors import BadInput
from trainables.trial import StudyRunner

SPACE = {
    "data": ROLES,
    "trials": 12,
    "seeds": 1,
    "audit": False,
    "methods": {
        "cicfm": {
            "encoder": "mlp",
            "end_to_end": True,
            "steps": 4,
            "checks": 1,
            "lam": {"log": [0.1, 30]},
            "width": {"int": [4, 9]},
        }
    },
    "ablations": {"cicfm": {"no penalty": {"lam": 0}}},
}


def figures(run):
    return run.results().drop(columns="seconds").query("variant == ''").reset_index(drop=True)


def shuffled_sweep(space, out, order, jobs=None):
    """Three jobs run at once, and `order` picks the one that ends next. It stops after `jobs` of them."""
    with planned(space, out, table()) as (plan, data):
        runner, running, done = StudyRunner(data.get, "cpu"), [], 0
        while not plan.done and done != jobs:
            while len(running) < 3 and (job := plan.next(search_window(2))):
                running.append(job)
            job = running.pop(order(len(running)))
            plan.record(job, runner.advance(job, 60), {})
            done += 1
    return Run.open(out)


@pytest.mark.parametrize("sampler", ["front", "tpe", "nsga2", "random", "grid"])
def test_order_interruption_and_extension_change_no_result(sampler, tmp_path):
    space = SPACE | {"sampler": sampler}
    straight = sweep_without_ray(space, tmp_path / "a", table())
    shuffled_sweep(space | {"trials": 9}, tmp_path / "b", random.Random(0).randrange, jobs=5)
    again = shuffled_sweep(space, tmp_path / "b", random.Random(1).randrange)
    pd.testing.assert_frame_equal(figures(again), figures(straight))
    told = journal(again, "cicfm")
    assert len({tuple(trial.params.values()) for trial in told.values()}) == 12
    assert all(t.values == [again.trials[name].mean("val", m) for m in ("auroc", "eo_ks")] for name, t in told.items())


@pytest.mark.parametrize("sampler", ["front", "tpe", "nsga2", "random", "grid"])
def test_a_finite_space_is_exhausted_without_repeats(sampler):
    ranges = {
        "width": {"int": [2, 9]},
        "dropout": {"choice": [0, 0.1, 0.2, 0.3]},
        "encoder": {"choice": ["mlp", "summary"]},
    }
    chooser, history = Chooser(load_space({"methods": {"plain": ranges}}).methods["plain"], sampler, 0), []
    for index in range(chooser.size):
        params = chooser.choose(index, history)
        history.append(Observation(params, [params["width"], params["dropout"]]))
    assert len({tuple(params.values()) for params, _ in history}) == 64


@pytest.mark.parametrize("sampler", ["front", "tpe", "gp", "nsga2"])
def test_samplers_learn(sampler):
    ranges = {"warmup": {"uniform": [0, 1]}, "dropout": {"uniform": [0, 0.99]}}
    chooser, history = Chooser(load_space({"methods": {"mmd": ranges}}).methods["mmd"], sampler, 0), []
    for index in range(24 if sampler in ("gp", "front") else 60):
        p = chooser.choose(index, history)
        history.append(Observation(p, [p["warmup"] + 3 * p["dropout"], 1 - p["warmup"] + 3 * p["dropout"]]))
    assert pd.Series([p["dropout"] for p, _ in history[-16:]]).quantile(0.4) < 0.15


def test_a_diverged_trial_is_failed_and_the_sweep_goes_on(table_run):
    assert sorted(t.status for t in table_run.trials.values() if t.method == "=1+1") == ["failed", "ok"]
    assert sorted(t.state.name for t in journal(table_run, "=1+1").values()) == ["COMPLETE", "FAIL"]
    results = pd.read_parquet(table_run.path / "results.parquet")
    assert results.query("status == 'failed'")["auroc"].isna().tolist() == [True] * 4


def test_the_backbone_is_trained_once_for_each_seed(tmp_path):
    methods = {"sifair": {"steps": 2, "backbone_steps": 3, "eps0": {"choice": [0, 0.1]}}, "gat": {"steps": 3}}
    run = sweep_without_ray({"data": TINY_GRAPH, "seeds": 2, "audit": False, "methods": methods}, tmp_path)
    assert len(list(tmp_path.glob("fitted/backbone-*"))) == 2
    assert [trial.status for trial in run.trials.values()] == ["ok"] * 4


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "frame", "cause"),
    [
        ({"folds": 3}, table(), "the split"),
        ({}, table(seed=1), "the data"),
        ({"data": ROLES | {"split_seed": 1}}, table(), "split"),
    ],
)
def test_another_run_in_the_folder_is_refused_and_untouched(change, frame, cause, tmp_path):
    sweep_without_ray(SPACE | {"trials": 1}, tmp_path, table())
    before = contents(tmp_path)
    with pytest.raises(BadInput, match=f"holds another run.*{cause}"):
        sweep_without_ray(SPACE | change, tmp_path, frame)
    assert contents(tmp_path) == before


def test_a_folder_of_other_things_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(BadInput, match="not a run folder"):
        sweep_without_ray(SPACE, tmp_path, table())
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_damaged_trial_is_trained_again(tmp_path):
    before = figures(sweep_without_ray(SPACE | {"trials": 3}, tmp_path, table()))
    (tmp_path / "trials/cicfm-0001/weights.safetensors").write_bytes(b"")
    assert list(Run.open(tmp_path).damaged) == ["cicfm-0001"]
    altered = tmp_path / "trials/cicfm-0002/weights.safetensors"
    whole = altered.read_bytes()
    altered.write_bytes(whole[::-1])
    pd.testing.assert_frame_equal(figures(sweep_without_ray(SPACE | {"trials": 3}, tmp_path, table())), before)
    assert altered.read_bytes() == whole


def test_a_lost_trial_goes_on_from_its_checkpoint(tmp_path):
    with planned(SPACE | {"trials": 1}, tmp_path, table()) as (plan, data):
        job = plan.next(4)
        paused = StudyRunner(data.get, "cpu").advance(job, 0)
        plan.record(job, paused, {})
        plan.lost(job, "killed")
        assert plan.next(4).checkpoint == paused.checkpoint
    with planned(SPACE | {"trials": 1}, tmp_path, table()) as (plan, _):  # and after the driver is lost
        assert plan.run.trials["cicfm-0000"].status == "stopped"
        assert plan.next(4).checkpoint == paused.checkpoint


def test_a_checkpoint_that_outlived_its_trial_is_removed(tmp_path):
    space = SPACE | {"trials": 1}
    sweep_without_ray(space, tmp_path, table())
    (tmp_path / "checkpoints/cicfm-0000-0123abcd.safetensors").write_bytes(b"left by a kill")
    sweep_without_ray(space, tmp_path, table())
    assert not list((tmp_path / "checkpoints").iterdir())


def test_a_job_that_keeps_killing_its_worker_fails(tmp_path):
    with planned(SPACE | {"trials": 1}, tmp_path, table()) as (plan, _):
        tries = 0
        while job := plan.next(4):
            plan.lost(job, "killed")
            tries += 1
        assert plan.done and tries == MOST_LOSSES
        assert "batch_size" in plan.run.trials["cicfm-0000"].error


def test_a_write_that_fails_leaves_no_part_of_a_trial(tmp_path, monkeypatch):
    sweep_without_ray(SPACE | {"ablations": {}, "trials": 2}, tmp_path, table())
    whole = saving.write_whole

    def full(path, content):
        if path.name == "trial.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        whole(path, content)

    monkeypatch.setattr(saving, "write_whole", full)
    with pytest.raises(OSError, match="No space"):
        sweep_without_ray(SPACE | {"ablations": {}}, tmp_path, table())
    assert sorted(path.name for path in (tmp_path / "trials").iterdir()) == ["cicfm-0000", "cicfm-0001", "constant"]


@pytest.mark.parametrize(("limit", "searched"), [(8, 7), (100, 12)])
def test_ablations_run_before_the_time_is_up_and_only_once(limit, searched, tmp_path, monkeypatch):
    """By the plan's clock each trial takes a second."""
    clock = SimpleNamespace(monotonic=lambda: len(done))
    monkeypatch.setattr("platform.search.plan.time", clock)
    done = []
    with planned(SPACE, tmp_path, table()) as (held, data):
        plan, runner = Plan(held.space, held.writer, 0, deadline=limit), StudyRunner(data.get, "cpu")
        while not plan.done and len(done) < limit:
            job = plan.next(1)
            done.append(job.name)
            plan.record(job, replace(runner.advance(job, 60), seconds=1), {})
    variants = [trial.variant for trial in Run.open(tmp_path).trials.values() if trial.method == "cicfm"]
    assert sorted(variants) == [""] * searched + ["no penalty"] and len(set(done)) == len(done)
