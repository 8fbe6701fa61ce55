"""Every network trains, resumes, scores and is audited on a device that is not the CPU."""

import json
import subprocess
import sys

import pytest

from tests.devices.forms import network_forms
from tests.helpers import ROOT

pytestmark = pytest.mark.xdist_group("second device")
WAITS = {"nifty": 1, "causalgnn": 1}  # in a step: each draws which counterfactual graph the step is to use


@pytest.fixture(scope="module")
def found():
    done = subprocess.run(
        [sys.executable, "-m", "tests.devices.on_simulated"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return {row["name"]: row for row in map(json.loads, done.stdout.splitlines())}


@pytest.mark.parametrize("name", network_forms())
def test_it_runs_there_without_waiting_and_scores_the_same_on_a_cpu(name, found):
    assert found[name]["error"] is None
    assert found[name]["device"] == "simulated"
    assert found[name]["waits"] == WAITS.get(name, 0)
    assert found[name]["moved"] < 1e-5


def test_the_simulation_catches_planted_faults(found):
    assert "two devices" in found["a tensor of the host's"]["error"]
    assert found["a wait"]["waits"] == 1
