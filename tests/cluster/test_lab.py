"""A real `ray up`, sweep and `ray down` on three machines made of namespaces."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from platform.store.folder import Run
from tests.helpers import ROOT, build_wheel, isolated, lean_environment, needs_namespaces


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
    (tmp_path / "cluster-ssh.yaml").write_text(yaml.safe_dump(config))

    (tmp_path / "study").mkdir()
    shutil.copy(ROOT / "examples/my_method.py", tmp_path / "study")
    searched = {"steps": 200, "lam": {"log": [0.1, 30]}}
    space = {"data": {"rows": 1000}, "trials": 15, "seeds": 1, "audit": False}
    space |= {"methods": {"cicfm": searched, "own": searched | {"method": "my_method:MeanGap"}}}
    (tmp_path / "study/space.yaml").write_text(yaml.safe_dump(space))

    output = isolated("bash", ROOT / "tests/cluster/lab.sh", tmp_path, sys.executable, seconds=420)
    trials = [trial for trial in Run.open(tmp_path / "fetched").trials.values() if trial.worker]
    assert [trial.status for trial in trials] == ["ok"] * 30
    assert len({trial.worker["node"] for trial in trials}) == 3
    assert len({trial.worker["node"] for trial in trials if trial.method == "own"}) > 1
    assert "127.0.0.1:8265" in output and "runs on workers: fairsweep\nfairsweep\n" in output
    assert re.search(r"tokens: +4 \w+\n", output) and "ray job lists the sweep" in output
    assert "left on the head: 0" in output and "left on the workers: 0" in output
