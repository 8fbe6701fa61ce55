"""A private Ray starts without hanging, and no signal leaves one of its processes behind."""

import sys

import pytest

from tests.helpers import isolated, needs_namespaces

pytestmark = needs_namespaces


def starts(folder, *arguments):
    line = [sys.executable, "-m", "tests.cluster.starts", folder, *arguments]
    return isolated("bash", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "-", *line, seconds=7200)


def test_sigterm_late_in_rays_start_leaves_no_process(tmp_path):
    assert "left nothing" in starts(tmp_path, "worker:TERM")


@pytest.mark.slow
def test_no_signal_at_any_moment_leaves_a_process(tmp_path):
    cases = ["gcs:TERM", "gcs:-INT", "raylet:-TERM", "agent:KILL", "agent:TERM", "worker:-HUP", "actor:-INT"]
    cases += ["trial:-TERM", "trial:KILL"]
    assert starts(tmp_path, *cases).count("left nothing") == len(cases)


@pytest.mark.slow
def test_thirty_starts_under_load_all_end(tmp_path):
    assert "start 30 ended" in starts(tmp_path, 30)
