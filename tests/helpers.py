"""Made-up data, and ways to run the product."""

import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from platform.execute.local import run_locally
from platform.search import setup
from platform.search.plan import Plan
from platform.store.folder import Run
from platform.store.writer import hold
from search_spaces.loading import load_space
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort

ROOT = Path(__file__).parent.parent
ROLES = {"label": "outcome", "sensitive": ["sex"]}
TINY_GRAPH = {"name": "gaussian_graph", "nodes": 600, "degree": 8, "min_group": 3}


def can_unshare():
    line = ["unshare", "--net", "--pid", "--mount", "--fork", "ip", "link", "set", "lo", "up"]
    return bool(shutil.which("unshare")) and subprocess.run(line, capture_output=True).returncode == 0


needs_namespaces = pytest.mark.skipif(not can_unshare(), reason="needs root, unshare and iproute2")


def isolated(*line, seconds=900):
    """Run a command where there is only loopback. Every process that it starts ends with it."""
    wrapper = ["unshare", "--net", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child"]
    inside = ["bash", "-c", 'ip link set lo up && "$@"; exit', "-", *map(str, line)]
    done = subprocess.run([*wrapper, *inside], capture_output=True, text=True, timeout=seconds, cwd=ROOT)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def table(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    male, lab = rng.random(rows) < 0.6, rng.normal(size=rows)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "sex": np.where(male, "Male", "Female"),
            "lab": lab.round(2),
            "height": rng.normal(165 + 12 * male, 6).round(1),
            "income": rng.normal(40_000, 9000, rows).round(2),
            "weight": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(75, 9, rows).round(1)),
            "city": rng.choice(["Zürich", "Paris", "São Paulo", "New York"], rows),
            "admitted": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")).date,
            "outcome": np.where(rng.logistic(size=rows) < 1.8 * lab + 1.5 * male - 1, "yes", "no"),
        }
    )


def awkward_table():
    return table(2500).assign(unit=np.random.default_rng(1).choice(["R&D_50%", "<b>", "=1+1"], 2500))


def long_table(people=500, seed=0):
    """The outcome follows the trend of `pulse`, which no single row shows."""
    rng = np.random.default_rng(seed)
    trend, counts = rng.normal(size=people), rng.integers(3, 9, people)
    who = np.repeat(np.arange(people), counts)
    hour = np.concatenate([np.sort(rng.uniform(0, 24, count)) for count in counts]).round(2)
    return pd.DataFrame(
        {
            "patient": [f"P{number:04}" for number in who],
            "hour": hour,
            "pulse": (rng.normal(80, 15, people)[who] + trend[who] * hour).round(1),
            "rhythm": rng.choice(["sinus", "fibrillation"], len(who)),
            "height": rng.normal(170, 9, people).round(1)[who],
            "sex": rng.choice(["f", "m"], people)[who],
            "outcome": (trend + rng.normal(0, 0.5, people) > 0).astype(int)[who],
        }
    )


def cohort_of(frame, **roles):
    return load_cohort(data_spec(ROLES | roles), frame)


@contextmanager
def started(name, *arguments, **options):
    """A command in the background, which is ended on the way out."""
    line = [sys.executable, "-m", f"platform.{name}", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return found


def command(name, *arguments, **options):
    line = [sys.executable, "-m", f"platform.{name}", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600, **options)


def journal(run, name):
    """The trials of one of Optuna's studies, which is named after its method and, in a study, its fold."""
    storage = JournalStorage(JournalFileBackend(str(run.path / "study.log")))
    return {trial.user_attrs["trial"]: trial for trial in optuna.load_study(study_name=name, storage=storage).trials}


def build_wheel(folder):
    line = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(line, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def lean_environment(folder):
    """A new environment that borrows this one's libraries, but not its install of the project."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "uninstall", "-qy", "setuptools"], check=True)  # it would hide a newer one
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder


@contextmanager
def planned(space, out, frame=None, data=None, overrides=None):
    """A sweep's own plan, held open, and each fold's data."""
    space = load_space(space, ({"path": None} if frame is not None else {}) | (data or {}), overrides)
    space, folds = setup.load(space, frame)
    with hold(out, [fold.info for fold in folds], space) as writer:
        placed = list(zip(writer.run.infos, folds, strict=True))
        for info, fold in placed:
            setup.begin(writer, info, fold)
        datasets = {
            key: own for info, fold in placed for key, own in setup.for_workers(writer, info, fold, space).items()
        }
        plan = Plan(space, writer, time.monotonic())
        yield plan, datasets
        writer.save_results()
        plan.logs.flush()


def sweep_without_ray(space, out, frame=None, data=None, overrides=None):
    """The local executor's run, without the report."""
    with planned(space, out, frame, data, overrides) as (plan, datasets):
        run_locally(plan, datasets, 2, lambda: False, lambda: None)
    return Run.open(out)
