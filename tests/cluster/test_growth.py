import sys

import pytest
import torch

from tests.helpers import isolated, needs_namespaces


@needs_namespaces
@pytest.mark.skipif(torch.cuda.is_available(), reason="its GPU must be a logical one")
@pytest.mark.several_nodes
def test_placement_on_a_cluster_that_grows_from_nothing(tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    settings = [f"HOME={tmp_path}", "RAY_TMPDIR=/dev/shm", "RAY_USAGE_STATS_ENABLED=0", "RAY_enable_worker_prestart=0"]
    settings.append("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0")
    scenarios = [sys.executable, "-m", "pytest", "--noconftest", "-xq", "--tb=short", "tests/cluster/ray_scenarios.py"]
    isolated("bash", "-c", 'mount -t tmpfs none /dev/shm && env "$@"', "-", *settings, *scenarios)
