"""Whole sweeps, as users start them."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from ray import tune
from sklearn.metrics import roc_auc_score

from platform.store.folder import Run
from tests.helpers import command, isolated, needs_namespaces, started, table, wait_for

COLUMNS = ["--label", "outcome", "--sensitive", "sex"]


@pytest.fixture
def small(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    return [
        "--space",
        "cicfm_pareto",
        "--data",
        tmp_path / "t.csv",
        *COLUMNS,
        "--seeds",
        2,
        "--set",
        "audit=false",
        "--cpus",
        1,
    ]


def test_a_sweep_resumes_and_extends_in_any_folder(small, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"HOME": str(home), "MPLCONFIGDIR": str(tmp_path)},
    }
    first = command("sweep", *small, "--trials", 3, "--executor", "local", "--out", "~/my runs/é", **options)
    assert first.returncode == 0, first.stderr
    assert "The front" in first.stdout and "Traceback" not in first.stderr
    folder = home / "my runs" / "é"
    stamp = (folder / "trials/cicfm-0000/trial.json").stat().st_mtime_ns
    assert command("sweep", *small, "--trials", 6, "--out", "home/my runs/é", **options).returncode == 0
    assert (folder / "trials/cicfm-0000/trial.json").stat().st_mtime_ns == stamp
    assert [path.name for path in home.iterdir()] == ["my runs"]

    results = pd.read_parquet(folder / "results.parquet")
    assert results.query("variant == ''").groupby("method")["trial"].nunique().to_dict() == {
        "cicfm": 6,
        "cicfm_histogram": 6,
        "constant": 1,
        "plain": 1,
    }
    assert {"seconds", "status", "config.lam", "eo.sex"} <= set(results) and (results["status"] == "ok").all()
    rows = pd.read_parquet(folder / "trials/cicfm-0001/predictions.parquet").query("seed == 1 and split == 'test'")
    source = table().iloc[rows["row"]]
    assert rows["group.sex"].tolist() == source["sex"].str.lower().tolist()
    stored = results.query("trial == 'cicfm-0001' and seed == 1 and split == 'test'")["auroc"].item()
    assert stored == pytest.approx(roc_auc_score(source["outcome"] == "yes", rows["score"]))

    assert json.loads((folder / "run.json").read_text())["format"] == 3
    (experiment,) = folder.glob("tune/sweep_*")
    ours = [path for path in [folder, *folder.rglob("*")] if not path.is_relative_to(experiment)]
    assert not [path for path in ours if path.stat().st_mode & 0o077 or path.suffix in (".pkl", ".pt", ".pickle")]
    on_ray = [trial for trial in Run.open(folder).trials.values() if "node" in trial.worker]
    assert len(on_ray) >= 3 and len({trial.worker["pid"] for trial in on_ray}) == 1  # one actor, reused

    analysis = tune.ExperimentAnalysis(experiment)
    assert sorted(map(str, analysis.trials)) == sorted(trial.name for trial in on_ray)
    logged = analysis.dataframe().set_index("trial")
    last = {str(trial): trial.last_result for trial in analysis.trials}
    for trial in on_ray:
        assert logged.loc[trial.name, "config/lam"] == trial.settings["lam"]
        assert logged.loc[trial.name, "auroc"] == last[trial.name]["auroc"] == trial.mean("val", "auroc")


def test_ctrl_c_a_second_sweep_and_max_time(small, tmp_path):
    line = [*small, "--trials", 5000, "--out", tmp_path / "run"]
    with started("sweep", *line, start_new_session=True) as sweep:
        wait_for(lambda: (tmp_path / "run/trials/cicfm-0001").exists())
        second = command("sweep", *line)
        assert (second.returncode, "another sweep is running" in second.stderr) == (2, True)
        assert command("report", tmp_path / "run", "--out", tmp_path / "early").returncode == 0
        os.killpg(sweep.pid, signal.SIGINT)
        assert sweep.wait(120) == 130, sweep.stdout.read()
    assert (tmp_path / "run/report.html").exists()
    timed = command("sweep", *line, "--max-time", "1s", "--executor", "local")
    assert (timed.returncode, "Stopped at --max-time" in timed.stderr) == (0, True)


def test_if_every_trial_fails_the_first_cause_is_shown(small, tmp_path):
    done = command(
        "sweep", *small, "--trials", 1, "--set", "*.lr=1e30", "--executor", "local", "--out", tmp_path / "run"
    )
    assert done.returncode == 1
    assert "every trial failed" in done.stderr and "diverged" in done.stderr


@pytest.mark.parametrize(
    "more", [["--set", "cicfm.lma=1"], ["--sensitive", "nothing"], ["--max-time", "soon"], ["--space", "none"]]
)
def test_bad_input_exits_2_and_writes_nothing(more, small, tmp_path):
    done = command("sweep", *small, *more, "--out", tmp_path / "run")
    assert (done.returncode, done.stderr.count("\n"), (tmp_path / "run").exists()) == (2, 1, False)


@pytest.mark.parametrize(
    "name", ["sweep", "report", "pick", "predict", "evaluate", "dashboard", "bound", "contract", "data"]
)
def test_help_has_an_example(name):
    done = command(name, *(["describe"] if name == "data" else []), "--help")
    assert done.returncode == 0 and "Example:" in done.stdout


NOTEBOOK = """
import os, signal, sys, threading, platform.sweep, psutil, ray
from platform.execute.ray.connection import connected
from platform.store.folder import Run
from tests.helpers import table, wait_for
from trainables.methods.registry import MethodRef

def sweep(name):
    space = {"methods": {"plain": {"steps": 5}}, "seeds": 1, "audit": False}
    options = {"label": "outcome", "sensitive": "sex", "executor": "ray", "cpus": 1, "out": f"{sys.argv[1]}/{name}"}
    results, front = platform.sweep.run(space, table(), **options)
    assert front["method"].tolist() == ["plain", "constant"]
    return results["auroc"].tolist()

def note_threads():  # a fork while another thread is in OpenBLAS leaves that thread spinning
    at_forks.append([t.name for t in threading.enumerate() if t is not threading.current_thread() and not t.daemon])

def warm_worker():  # one that has ended its imports
    for process in psutil.process_iter(["cmdline"]):
        if "ray::IDLE" in "".join(process.info["cmdline"] or []) and "libtorch" in str(process.memory_maps()):
            if process.cpu_percent(interval=2) < 2 and process.status() == "sleeping":
                return process.pid

def note_new_variables(event, arguments):  # one of Ray's threads that is reading the environment would crash
    if event == "os.putenv" and ray._private.worker._global_node and arguments[0] not in os.environb:
        added.append(arguments[0])

at_forks, added, names = [], [], ("HOME", "RAY_TMPDIR", "RAY_AUTH_TOKEN_PATH", "PYTHONBREAKPOINT", "RAY_AIR_NEW_OUTPUT")
os.register_at_fork(before=note_threads)
sys.addaudithook(note_new_variables)
before = [os.environ.get(name) for name in names], signal.getsignal(signal.SIGTERM)
first = sweep("a")
assert at_forks and not any(at_forks), at_forks
assert not added and "mlflow" not in sys.modules, added
assert not ray.is_initialized() and before == ([os.environ.get(n) for n in names], signal.getsignal(signal.SIGTERM))
with connected(None, 1, False, [MethodRef("plain")]):  # as a Ray that the user started
    warm = wait_for(warm_worker)
    assert sweep("b") == first and ray.is_initialized()
    assert Run.open(f"{sys.argv[1]}/b").trials["plain-0000"].worker["pid"] == warm
    # Data that a trainable captured would fail at 100 MB. The method fails if it has more than one thread.
    open(f"{sys.argv[1]}/one.py", "w").write(
        "import torch, trainables.methods.baselines.plain as p\\n"
        "class M(p.Plain):\\n def finish(self, batch): assert torch.get_num_threads() == 1"
    )
    space = {"methods": {f"{sys.argv[1]}/one:M": {"encoder": "summary", "steps": 2}}, "seeds": 1, "audit": False}
    platform.sweep.run(space, "simulation", rows=11_000, out=f"{sys.argv[1]}/large")
"""


@needs_namespaces
def test_from_python_several_times_with_and_without_the_users_ray(tmp_path):
    isolated("env", "OMP_NUM_THREADS=4", sys.executable, "-c", NOTEBOOK, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "large", "one.py"]


@needs_namespaces
def test_a_default_sweep_listens_on_loopback_and_contacts_nothing(tmp_path):
    found = json.loads(isolated(sys.executable, "-m", "tests.sweep.watch_network", tmp_path).splitlines()[-1])
    assert len(found["sockets"]) > 5
    assert set(found["addresses"]) <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}
    assert found["unroutable"] == 0
    assert found["dashboard"] in (200, 401)


@needs_namespaces
def test_a_full_disk_leaves_every_finished_trial_readable(small, tmp_path):
    (tmp_path / "disk").mkdir()
    sweep = subprocess.list2cmdline([sys.executable, "-m", "platform.sweep", *map(str, small), "--trials", "200"])
    script = f"cd {tmp_path} && mount -t tmpfs -o size=1m none disk"
    script += f" && {{ {sweep} --out disk/run 2>&1; echo exit $?; }} && cp -r disk/run ."
    output = isolated("bash", "-c", script)
    assert "exit 1" in output and "No space left" in output and "Traceback" not in output
    run = Run.open(tmp_path / "run")
    assert not run.damaged and len(run.trials) > 2
    assert all(len(run.split(name, "test").rows) == 240 for name in run.trials)


def test_vectors_and_a_shared_encoder_go_through_ray_without_a_line_from_tune(small, tmp_path):
    np.save(tmp_path / "v.npy", np.random.default_rng(0).normal(size=(len(table()), 6)))
    line = [*small, "--vectors", tmp_path / "v.npy", "--set", "*.encoder=mlp", "--set", "ablations={}", "--trials", 2]
    done = command("sweep", *line, "--executor", "ray", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    assert "completed" not in done.stdout + done.stderr
    run = Run.open(tmp_path / "run")
    assert run.info.data.columns["vectors"]["type"] == "vector of 6"
    assert {trial.status for trial in run.trials.values()} == {"ok"}
