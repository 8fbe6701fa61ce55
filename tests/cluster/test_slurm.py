"""The Slurm script, with a stand-in for `srun` that starts each step on this machine, and a real Ray."""

import sys
from pathlib import Path

import pytest

from platform.store.folder import Run
from tests.helpers import isolated, needs_namespaces

SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift; done
[[ $* == *--address=* ]] && sleep 5  # the second node is late
exec "$@"
"""
JOB = """
mount -t tmpfs none /dev/shm
# Ray finds its own address by a route look-up to this one. The route is local, so nothing leaves.
ip addr add 10.77.0.1/32 dev lo && ip route add local 8.8.8.8 dev lo src 10.77.0.1
bash cluster/slurm.sh --space "$HOME/space.yaml" --out "$HOME/run" &
until [ "$(grep -srhoE --include=trial.json '"node": ?"\\w+"' "$HOME/run" | sort -u | wc -l)" = 2 ]; do
  kill -0 $! || exit 1
  sleep 1
done
kill -TERM $!  # the time limit is near
wait $!
echo "exit $?, raylets $(pgrep -c -r R,S raylet), folders $(ls -d /tmp/fairsweep-$SLURM_JOB_ID | wc -l)"
"""


@pytest.mark.slow
@needs_namespaces
def test_a_late_node_is_used_and_the_time_limit_leaves_a_report(tmp_path):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    (tmp_path / "space.yaml").write_text(
        "{data: {rows: 600}, sampler: random, trials: 200, seeds: 1, audit: false,"
        " methods: {plain: {encoder: summary, steps: 100, lr: {log: [0.001, 0.01]}}}}"
    )
    job = {"SLURM_JOB_ID": 987654, "SLURM_JOB_NUM_NODES": 2, "SLURM_CPUS_PER_TASK": 1, "SLURMD_NODENAME": "localhost"}
    job |= {"HOME": tmp_path, "PATH": f"{tmp_path}:/usr/bin:/bin", "FAIRSWEEP_VENV": Path(sys.executable).parents[1]}
    output = isolated("env", *(f"{key}={value}" for key, value in job.items()), "bash", "-c", JOB, seconds=400)
    assert "exit 130, raylets 0, folders 0" in output
    assert (tmp_path / "run/report.html").exists() and not Run.open(tmp_path / "run").damaged
