"""What trackers, callbacks and Tune's own files are told, and that none of them can harm a sweep."""

import json
import socket
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from ray import tune

import platform.sweep
from platform.execute.ray import trackers
from platform.execute.ray.experiment import shared_figures
from platform.execute.ray.trackers import Relay, tracker
from platform.fronts.privacy import Sharing
from platform.store.folder import Run
from tests.helpers import isolated, needs_namespaces
from tests.sweep.tracked import closed_port
from trainables.base.errors import BadInput


def relayed(callback, names):
    relay = Relay(callback, names)
    for name in names:
        relay.send(name, {"status": "ok", "training_iteration": 1})
    return relay


def test_a_callback_that_fails_once_misses_one_trial(capsys):
    callback, last = mock.Mock(tune.Callback), threading.Event()
    callback.on_trial_start.side_effect = [None, OSError("no\nanswer"), None]
    callback.on_trial_result.side_effect = lambda trial, **_: trial == "c" and last.set()
    relay = relayed(callback, ["a", "b", "c"])
    assert last.wait(30)
    relay.close(lambda: False)
    assert [call.kwargs["trial"] for call in callback.on_trial_complete.call_args_list] == ["a", "c"]
    assert callback.setup.call_count == callback.on_experiment_end.call_count == 1
    said = capsys.readouterr().err
    assert "OSError: no answer" in said and "missed 1 of 3" in said


@pytest.mark.parametrize(("limit", "hurried"), [("PATIENCE_SECONDS", False), ("HURRIED_SECONDS", True)])
def test_a_callback_that_hangs_is_left_behind(limit, hurried, capsys, monkeypatch):
    monkeypatch.setattr(trackers, limit, 0.1)
    callback, released = mock.Mock(tune.Callback), threading.Event()
    callback.on_trial_start.side_effect = lambda **_: released.wait(30)
    relayed(callback, ["a", "b"]).close(lambda: hurried)
    assert not callback.on_trial_result.called and "missed 2 of 2" in capsys.readouterr().err
    released.set()


def test_an_mlflow_server_that_is_down_costs_little_time(tmp_path, capsys):
    with mock.patch.dict("os.environ", MLFLOW_TRACKING_URI=f"http://127.0.0.1:{closed_port()}"):
        callback, start = tracker("mlflow", tmp_path), time.monotonic()
        relayed(callback, list(range(500))).close(lambda: False)
    assert time.monotonic() - start < 15
    said = " ".join(capsys.readouterr().err.split())
    assert said.count("MLflowLoggerCallback failed") == 1 and "missed 500 of 500" in said


@pytest.mark.xdist_group("table_run")
def test_figures_are_of_validation_and_rounded_if_a_group_is_small(table_run):
    trial, info = table_run.trials["cicfm-0000"], table_run.info
    exact = shared_figures(trial, info, Sharing.of([np.array([[400, 100], [300, 50]])], 10))
    assert {"auroc", "eo_ks", "tpr_gap", "dp"} <= set(exact)
    assert exact == {name: trial.mean("val", name) for name in exact}
    rounded = shared_figures(trial, info, Sharing.of([np.array([[400, 100], [30, 4]])], 10))
    assert set(exact) - set(rounded) == {"dp", "dp_ratio", "pass_ratio", "eddi"}
    for name in ("tpr_gap", "min_sensitivity"):
        assert rounded[name] == pytest.approx(round(exact[name] / 0.04) * 0.04)
    assert rounded["auroc"] == round(exact["auroc"], 3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"track": "mlfow"}, "mlflow"),
        ({"track": "mlflow", "executor": "local"}, "need Ray"),
        ({"callbacks": [tune.Callback()], "executor": "local"}, "need Ray"),
        ({"callbacks": [tune.Callback]}, "list of ray.tune.Callback objects"),
    ],
)
def test_bad_options_are_refused(options, words, tmp_path):
    with pytest.raises(BadInput, match=words):
        platform.sweep.run("cicfm_pareto", out=tmp_path / "run", **options)


@needs_namespaces
@pytest.mark.several_nodes
def test_a_sweep_tells_real_trackers_of_its_trials_alone(tmp_path):
    isolated(sys.executable, "-m", "tests.sweep.tracked", tmp_path)
    found, run = json.loads((tmp_path / "found.json").read_text()), Run.open(tmp_path / "run")
    trials = {name: run.trials[name] for name in ("gat-0000", "sifair-0000", "wild-0000")}
    steps = [step.partition("JobTrainable ")[2] for step in found["steps"]]
    assert {"audit-sifair-0000", *trials} <= set(steps) and any(step.startswith("backbone") for step in steps)

    (experiment,) = run.path.glob("tune/sweep_*")
    assert sorted(map(str, tune.ExperimentAnalysis(experiment).trials)) == list(trials)
    assert sorted(folder.name for folder in experiment.glob("*/")) == list(trials)
    assert len(list(experiment.glob("*/progress.csv"))) == 3
    assert (
        max(file.stat().st_size for file in experiment.rglob("*")) < trials["sifair-0000"].sizes["weights.safetensors"]
    )

    assert sorted(heard["name"] for heard in found["heard"]) == list(trials)
    for heard in found["heard"]:
        trial, result = trials[heard["name"]], heard["result"]
        assert heard["config"].items() >= trial.settings.items()
        figures = {name: value for name, value in result.items() if name in trial.metrics}
        assert figures == {name: trial.mean("val", name) for name in figures}
        assert set(result) - set(figures) == {
            "trial",
            "trial_id",
            "status",
            "time_total_s",
            "training_iteration",
            "done",
        }

    sent = {own["info"]["run_name"]: own for own in found["mlflow"]}
    assert [sent[name]["info"]["status"] for name in trials] == ["FINISHED", "FINISHED", "FAILED"]
    assert len(found["mlflow"]) == 3 and not found["artifacts"]
    knee, trial = sent["sifair-0000"]["data"], trials["sifair-0000"]
    assert (knee["metrics"]["snd"], float(knee["params"]["eps0"])) == (trial.mean("val", "snd"), trial.settings["eps0"])
    assert set(knee["tags"]) == {"run", "trial_name", "mlflow.runName"}

    offline = list(run.path.glob("tune/wandb/offline-run-*"))
    assert len(offline) == 3 and not [file for folder in offline for file in folder.glob("files/*")]
    logs = b"".join(file.read_bytes() for folder in offline for file in folder.glob("*.wandb"))
    assert all(word.encode() in logs for word in (*trials, "mine", f"{trial.mean('val', 'auroc')}"[:10]))
    secrets = [socket.gethostname(), "/tmp", Path(sys.executable).parent, f"{trial.mean('test', 'auroc')}"[:10]]
    assert not [secret for secret in secrets if str(secret).encode() in logs]
