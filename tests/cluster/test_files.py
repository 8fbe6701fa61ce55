"""The launcher files, and placement on logical GPUs."""

import sys

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from platform.execute.ray.capacity import launched_nodes, slots_on
from tests.helpers import ROOT, isolated, needs_namespaces

AWS, SSH = (yaml.safe_load((ROOT / name).read_text()) for name in ("cluster.yaml", "cluster-ssh.yaml"))


def test_the_aws_file_passes_rays_validation_and_keeps_none_of_its_default_commands():
    prepared = prepare_config(AWS)
    validate_config(prepared)
    commands = [line for key, lines in prepared.items() if key.endswith("_commands") for line in lines]
    assert commands and all("node.sh" in line for line in commands)


def test_both_files_set_up_nodes_alike():
    shared = [key for key in AWS if key.endswith(("_commands", "_mounts"))]
    assert len(shared) == 6 and all(AWS[key] == SSH[key] for key in shared)


def test_concurrency_is_what_the_cluster_can_grow_to():
    assert [slots_on(launched_nodes(AWS), gpus) for gpus in (0.25, 0.3, 1)] == [32, 24, 8]
    assert slots_on(launched_nodes(AWS | {"max_workers": 2}), 0.25) == 8


PLACEMENT = """
import sys, time, platform.sweep, ray
from platform.execute.ray.connection import connected
from platform.store.folder import Run
from unittest import mock
from tests.helpers import table
from trainables.base.errors import BadInput

def sweep(name, **options):
    plain = {"encoder": "mlp", "steps": 600, "width": {"int": [4, 9]}}
    space = {"methods": {"plain": plain}, "seeds": 1, "audit": False}
    out = f"{sys.argv[1]}/{name}"
    platform.sweep.run(space, table(), label="outcome", sensitive="sex", out=out, **options)
    return [trial.worker for trial in Run.open(out).trials.values() if trial.worker]

init = ray.init
with mock.patch("ray.init", lambda *a, **k: init(*a, **k, num_gpus=int(sys.argv[2]))), connected(None, 2, False):
    if sys.argv[2] == "1":
        packed, whole = sweep("packed"), sweep("whole", gpus_per_trial=1, trials=2)
        assert all(len(worker["gpus"]) == 1 for worker in packed + whole)
        assert (len({w["pid"] for w in packed}), len({w["pid"] for w in whole})) == (2, 1), (packed, whole)
    else:
        start = time.monotonic()
        try:
            sweep("none", gpus_per_trial=0.5)
        except BadInput as error:
            print(error, time.monotonic() - start < 30)
"""


@needs_namespaces
@pytest.mark.parametrize(("gpus", "printed"), [(1, "Report"), (0, "--gpus-per-trial 0 to use CPUs True")])
def test_trials_are_packed_on_a_gpu_and_an_absent_one_is_refused(gpus, printed, tmp_path):
    assert printed in isolated(sys.executable, "-c", PLACEMENT, tmp_path, gpus)
