"""The Slurm script under a real controller, with two nodes made of namespaces."""

import re
import sys

import pytest

from platform.store.folder import Run
from tests.cluster.capture import needs_programs, readable, write_cohort
from tests.helpers import ROOT, isolated, needs_namespaces

SPACE = """
{sampler: random, seeds: 1, audit: false, methods: {plain: {encoder: mlp, steps: 200, lr: {log: [0.001, 0.01]}}}}
"""


def finished(folder):
    run = Run.open(folder)
    assert not run.damaged
    return {name: trial for name, trial in run.trials.items() if trial.status == "ok" and trial.worker}


@needs_namespaces
@needs_programs("slurmctld", "slurmd", "sbatch", "munged", "tcpdump")
@pytest.mark.parametrize(
    "stop", [pytest.param("limit", marks=pytest.mark.several_nodes), pytest.param("scancel", marks=pytest.mark.slow)]
)
def test_a_sweep_is_stopped_and_resumes(stop, tmp_path):
    write_cohort(tmp_path)
    (tmp_path / "space.yaml").write_text(SPACE)
    output = isolated("bash", ROOT / "tests/cluster/slurm_lab.sh", tmp_path, sys.executable, stop)
    print(output)
    assert "stopped: left []" in output and "resumed: left [], ExitCode=0:0" in output
    if stop == "limit":
        assert "stopped: left [], ExitCode=130:0" in output and (tmp_path / "stopped/report.html").exists()

    before, after = finished(tmp_path / "stopped"), finished(tmp_path / "resumed")
    assert len({trial.worker["node"] for trial in before.values()}) == 2
    assert len(after) > len(before) and all(after[name] == trial for name, trial in before.items())

    sizes = re.findall(r"CPU,1,memory,(\d+),object_store_memory,(\d+)", output)
    assert [int(memory) + int(store) for memory, store in sizes] == [4 * 2**30] * 2
    assert readable(tmp_path, tmp_path / "space.yaml") == (False, 0)
    assert b"PRIVATE KEY" not in (tmp_path / "capture.pcap").read_bytes()
