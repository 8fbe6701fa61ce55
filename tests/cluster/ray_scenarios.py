"""Placement on a real Ray with a logical GPU, in the order in which the cluster grows. `test_growth.py` runs this."""

import json
import time

import pytest
import ray
from ray.cluster_utils import Cluster

from platform.execute.placement import Placement
from platform.execute.ray import waiting
from platform.execute.ray.capacity import Capacity
from platform.execute.ray.connection import connected
from platform.execute.ray.dispatch import Dispatcher
from platform.execute.ray.tuning import run_on_tune
from tests.cluster.stand_ins import Sleeper, SlowToStart
from tests.helpers import planned
from trainables.trainable import JobTrainable

SMALL = {"method": "plain", "encoder": "summary", "end_to_end": True, "steps": 2, "lr": {"log": [0.001, 0.01]}}


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
    with connected(cluster.address, None, False):
        yield cluster


def sweep(cluster, out, methods, trials, trainable, cpus=None, gpus=None, on_step=lambda: None, until=lambda _: False):
    space = {"data": {"rows": 600}, "sampler": "random", "trials": trials, "seeds": 1, "audit": False}
    deadline = time.monotonic() + 240
    with planned(space | {"methods": methods}, out) as (plan, data):

        def ended():
            return [trial for trial in plan.run.trials.values() if trial.worker]

        capacity = Capacity.find(cluster.address, cpus, lambda: False)
        dispatcher = Dispatcher(plan, capacity, Placement(plan, data, gpus))
        run_on_tune(dispatcher, data, lambda: time.monotonic() > deadline or until(ended()), on_step, trainable)
        assert time.monotonic() < deadline
        return ended()


def test_a_head_without_cpus_asks_says_so_and_records_the_real_device(cluster, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(waiting, "STALLED_SECONDS", 1)
    said, asked = [], []

    def autoscaler():
        said.append(capsys.readouterr().err)
        if not asked and "Waiting for a node with 1 CPU and 1 GPU" in said[-1]:
            asked.extend(group["bundles"][0] for group in ray.util.placement_group_table().values())
            cluster.add_node(num_cpus=3, num_gpus=1, wait=False)

    trials = sweep(cluster, tmp_path, {"small": SMALL}, 3, JobTrainable, cpus=2, gpus=1, on_step=autoscaler)
    assert asked == [{"CPU": 1, "GPU": 1}] * 2
    assert [(trial.status, len(trial.worker["gpus"]), trial.device) for trial in trials] == [("ok", 1, "cpu")] * 3
    assert "".join(said).count("trials run on CPUs, and not on the GPU") == 1


def test_a_mixed_study_uses_both_devices_and_retries_alone(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("platform.execute.placement.PACKED", 0.5)
    trials = sweep(cluster, tmp_path, {"small": SMALL, "lstm": SMALL | {"encoder": "lstm"}}, 8, Sleeper)
    given = {trial.name: json.loads(trial.error) | {"device": trial.device} for trial in trials}
    alone = given.pop("lstm-0001")
    on_gpu, on_cpu = ([one for name, one in given.items() if name.startswith(kind)] for kind in ("lstm", "small"))
    assert [(one["share"], one["cards"], one["device"]) for one in on_gpu] == [(0.5, 1, "cuda")] * 7
    assert [(one["cards"], one["device"]) for one in on_cpu] == [(0, "cpu")] * 8
    assert alone["share"] == 1 and all(one["end"] < alone["start"] or one["start"] > alone["end"] for one in on_gpu)
    assert len({trial.worker["pid"] for trial in trials}) <= 9  # actors were reused, not started for each of 17 jobs


def test_an_actor_that_is_slow_to_start_is_not_killed_for_a_free_one(cluster, tmp_path):
    def all_started(trials):
        return len({trial.worker["pid"] for trial in trials}) == 3

    trials = sweep(cluster, tmp_path, {"small": SMALL}, 2000, SlowToStart, until=all_started)
    assert all_started(trials)
