"""What a trial asks for, and how many can run at once when the cluster has grown as far as it may."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import yaml
from ray._private.state import state

from platform.console import err
from trainables.base.errors import BadInput

Node = dict[str, float]
PACKED = 0.25  # of a GPU for each trial by default
LARGE_BYTES = 1 << 30  # data of this size gets a whole GPU
JOIN_SECONDS = 120
UNBOUNDED = 64  # nodes that a group without a limit is taken to have


def launched_nodes(config: dict[str, Any]) -> list[Node]:
    """Every node that a launcher file allows."""
    types, head = config.get("available_node_types", {}), config.get("head_node_type")
    workers = [
        kind.get("resources", {})
        for name, kind in types.items()
        for _ in range(kind.get("max_workers", 0 if name == head else config.get("max_workers", 0)))
    ]
    return [types.get(head, {}).get("resources", {}), *workers[: config.get("max_workers")]]


def _launcher_file() -> dict[str, Any]:
    """`ray up` leaves it on the head."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    return yaml.safe_load(path.read_bytes()) or {} if path.exists() else {}


def _alive() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _possible() -> list[Node]:
    """From the launcher's file, or from the groups that KubeRay's autoscaler reports."""
    if launcher := _launcher_file():
        return launched_nodes(launcher)
    config = state.get_cluster_config()
    groups = config.node_group_configs if config else []
    return [dict(g.resources) for g in groups for _ in range(g.max_count if 0 <= g.max_count < 10_000 else UNBOUNDED)]


def slots_on(nodes: list[Node], gpus: float) -> int:
    """A trial takes one CPU, and its share of a GPU must fit on one card."""
    total = 0
    for node in nodes:
        by_gpu = node.get("GPU", 0) * int(1 / gpus + 1e-9) if gpus else node.get("CPU", 0)
        total += int(min(node.get("CPU", 0), by_gpu))
    return total


@dataclass
class Capacity:
    gpus: float
    possible: list[Node]
    most: int | None

    @classmethod
    def find(cls, gpus: float | None, most: int | None, data_bytes: int, attached: bool) -> "Capacity":
        if attached:
            _wait_for_lab_machines()
        possible = _possible() if attached else []
        if gpus is None:
            present = any(node.get("GPU") and node.get("CPU") for node in _alive() + possible)
            gpus = (1.0 if data_bytes >= LARGE_BYTES else PACKED) if present else 0.0
        capacity = cls(gpus, possible, most)
        if not capacity.slots():
            wanted = f"one CPU and {gpus:g} GPU. Pass --gpus-per-trial 0 to use CPUs" if gpus else "a CPU"
            raise BadInput(f"no node has, and none can be started with, {wanted}")
        return capacity

    @property
    def resources(self) -> dict[str, float]:
        return {"cpu": 1, "gpu": self.gpus}

    def slots(self) -> int:
        count = max(slots_on(_alive(), self.gpus), slots_on(self.possible, self.gpus))
        return min(count, self.most or count)


def _wait_for_lab_machines() -> None:
    """The `local` provider learns what a machine has only when it joins."""
    provider = _launcher_file().get("provider", {})
    expected, deadline = 1 + len(provider.get("worker_ips") or []), time.monotonic() + JOIN_SECONDS
    if len(_alive()) < expected:
        err.print(f"Waiting up to {JOIN_SECONDS} s for {expected - len(_alive())} machines to join")
    while len(_alive()) < expected and time.monotonic() < deadline:
        time.sleep(1)
