"""The manual's commands for a cluster, taken from its text. They run on three machines made of namespaces."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from platform.store.folder import Run
from tests.cluster.capture import TLS_RECORD, needs_programs, openings, readable, write_cohort
from tests.helpers import ROOT, isolated, lean_environment, needs_namespaces

START, FINISH = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/clusters.md").read_text("utf-8"), re.DOTALL)[:2]
# Stands in for `ray`: it notes each command, fails the one named in FAILS, and fetches a file as rsync would.
RAY = """ray() {
  echo "$1" >>commands
  [ "$1" != "$FAILS" ] || return 1
  if [ "$1" = rsync-down ]; then { [ -d "$4" ] || mkdir "$4"; } && echo "$RUN" >"$4/run.json"; fi
}
"""


def finish(folder, run, fails=""):
    """The commands that `ray` was given."""
    subprocess.run(["bash", "-c", RAY + FINISH], cwd=folder, env=os.environ | {"RUN": run, "FAILS": fails})
    return (folder / "commands").read_text().split()


@pytest.mark.parametrize("fails", ["exec", "rsync-down"])
def test_the_cluster_stays_if_a_step_before_ray_down_fails(fails, tmp_path):
    commands = finish(tmp_path, "first", fails)
    assert commands[-1] == fails and "down" not in commands


def test_a_fetch_works_in_a_fresh_checkout_and_replaces_no_earlier_one(tmp_path):
    assert finish(tmp_path, "first") == ["exec", "rsync-down", "down"]
    finish(tmp_path, "second")
    assert sorted(path.read_text() for path in tmp_path.glob("runs/*/run.json")) == ["first\n", "second\n"]


def test_waiting_lasts_until_every_sweep_has_ended(tmp_path):
    files = shutil.copytree(ROOT / "cluster", tmp_path / "fairsweep/files")
    python = tmp_path / "fairsweep/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nsleep "$5" && echo "ended after $5"\n')
    python.chmod(0o700)
    for arguments in (["sweep", "3.5"], ["sweep", "0"], ["wait"]):
        shown = subprocess.check_output(["bash", files / "node.sh", *arguments], env=os.environ | {"HOME": tmp_path})
    assert sorted(shown.splitlines()) == [b"ended after 0", b"ended after 3.5"]


def write_the_manuals_commands(folder):
    """Without `make`, which the test runs itself; with Ray's questions answered; and with a smaller space."""
    _, up, sweep = START.split("\n", 2)
    (folder / "up.sh").write_text(up.replace("ray up", "ray up -y"))
    (folder / "sweep.sh").write_text(sweep.replace("cicfm_pareto", "study/space.yaml"))
    (folder / "finish.sh").write_text(FINISH.replace("ray down", "ray down -y"))


@needs_namespaces
@needs_programs("sshd", "rsync", "tcpdump")
@pytest.mark.parametrize(
    "tls", [pytest.param(True, marks=pytest.mark.several_nodes), pytest.param(False, marks=pytest.mark.slow)]
)
def test_ray_up_sweep_and_down(tls, tmp_path):
    """Without TLS, it shows that the capture would find the rows."""
    files = tmp_path / "dist/cluster"
    settings = ["READY=", f"BIN={Path(sys.executable).parent}", f"FILES={files}", "CLUSTER=cluster-ssh.yaml"]
    subprocess.run(["make", "cluster-files", *settings], cwd=ROOT, check=True)
    if not tls:
        (files / "node.sh").write_text((files / "node.sh").read_text().replace("RAY_USE_TLS=1", "RAY_USE_TLS=0"))
    lean_environment(tmp_path / "venv")
    shutil.copy(Path(sysconfig.get_path("scripts"), "ray"), tmp_path / "venv/bin")
    config = yaml.safe_load((ROOT / "cluster-ssh.yaml").read_text())
    config["provider"] |= {"head_ip": "10.77.0.11", "worker_ips": ["10.77.0.12", "10.77.0.13"]}
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(tmp_path / "laptop/.ssh/fairsweep")}
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(config))
    write_the_manuals_commands(tmp_path)
    write_cohort(tmp_path)

    (tmp_path / "study").mkdir()
    shutil.copy(ROOT / "examples/my_method.py", tmp_path / "study")
    searched = {"steps": 200, "lam": {"log": [0.1, 30]}}
    space = {"trials": 15, "seeds": 1, "audit": False}
    space |= {"methods": {"cicfm": searched, "own": searched | {"method": "my_method:MeanGap"}}}
    (tmp_path / "study/space.yaml").write_text(yaml.safe_dump(space))

    output = isolated("bash", ROOT / "tests/cluster/lab.sh", tmp_path, sys.executable, seconds=900)
    print(output)  # it holds the sweep's log, which pytest shows after a failure
    (report,) = tmp_path.glob("runs/*/mine/report.html")
    assert "after a failed fetch: 1 head" in output and len(list(tmp_path.glob("runs/*"))) == 2
    trials = [trial for trial in Run.open(report.parent).trials.values() if trial.worker]
    assert [trial.status for trial in trials] == ["ok"] * 30
    assert len({trial.worker["node"] for trial in trials}) == 3
    assert len({trial.worker["node"] for trial in trials if trial.method == "own"}) > 1
    assert "127.0.0.1:8265" in output and "runs on workers: fairsweep\nfairsweep\n" in output
    assert re.search(r"tokens: +4 \w+\n", output) and "ray job lists the sweep" in output
    assert "left on the head: 0" in output and "left on the workers: 0" in output
    assert re.search(r"keys: +6 600\n", output)

    name, rows = readable(tmp_path, tmp_path / "study/space.yaml")
    in_the_clear = [start for start in openings(tmp_path).values() if not start.startswith((TLS_RECORD, b"SSH-"))]
    if tls:
        assert (name, rows, in_the_clear) == (False, 0, [])
    else:
        assert name and rows > 900 and in_the_clear
