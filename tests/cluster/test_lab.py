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
from tests.helpers import ROOT, build_wheel, isolated, lean_environment, needs_namespaces, table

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
    """Without `make`, whose files the test lays out itself; with Ray's questions answered; and with a smaller space."""
    _, up, sweep = START.split("\n", 2)
    (folder / "up.sh").write_text(up.replace("ray up", "ray up -y"))
    (folder / "sweep.sh").write_text(sweep.replace("cicfm_pareto", "study/space.yaml"))
    (folder / "finish.sh").write_text(FINISH.replace("ray down", "ray down -y"))


@needs_namespaces
@pytest.mark.skipif(not (Path("/usr/sbin/sshd").exists() and shutil.which("rsync")), reason="needs sshd and rsync")
@pytest.mark.several_nodes
def test_ray_up_sweep_and_down(tmp_path):
    files = tmp_path / "dist/cluster"
    build_wheel(files)
    for name in ("cluster/node.sh", "cluster/hide_system_cuda.sh", "constraints.txt"):
        shutil.copy(ROOT / name, files)
    lean_environment(tmp_path / "venv")
    shutil.copy(Path(sysconfig.get_path("scripts"), "ray"), tmp_path / "venv/bin")
    config = yaml.safe_load((ROOT / "cluster-ssh.yaml").read_text())
    config["provider"] |= {"head_ip": "10.77.0.11", "worker_ips": ["10.77.0.12", "10.77.0.13"]}
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(tmp_path / "laptop/.ssh/fairsweep")}
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(config))
    write_the_manuals_commands(tmp_path)
    table(1000).rename(columns={"outcome": "died"}).to_csv(tmp_path / "cohort.csv", index=False)

    (tmp_path / "study").mkdir()
    shutil.copy(ROOT / "examples/my_method.py", tmp_path / "study")
    searched = {"steps": 200, "lam": {"log": [0.1, 30]}}
    space = {"trials": 15, "seeds": 1, "audit": False}
    space |= {"methods": {"cicfm": searched, "own": searched | {"method": "my_method:MeanGap"}}}
    (tmp_path / "study/space.yaml").write_text(yaml.safe_dump(space))

    output = isolated("bash", ROOT / "tests/cluster/lab.sh", tmp_path, sys.executable, seconds=420)
    (report,) = tmp_path.glob("runs/*/mine/report.html")
    assert "after a failed fetch: 1 head" in output and len(list(tmp_path.glob("runs/*"))) == 2
    trials = [trial for trial in Run.open(report.parent).trials.values() if trial.worker]
    assert [trial.status for trial in trials] == ["ok"] * 30
    assert len({trial.worker["node"] for trial in trials}) == 3
    assert len({trial.worker["node"] for trial in trials if trial.method == "own"}) > 1
    assert "127.0.0.1:8265" in output and "runs on workers: fairsweep\nfairsweep\n" in output
    assert re.search(r"tokens: +4 \w+\n", output) and "ray job lists the sweep" in output
    assert "left on the head: 0" in output and "left on the workers: 0" in output
