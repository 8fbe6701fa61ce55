"""How many trials can run at once, now and when the cluster has grown as far as it may."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import yaml

from platform.console import err

Node = dict[str, float]  # its resources, such as {"CPU": 4, "GPU": 1}
JOIN_SECONDS = 120
RECOUNT_SECONDS = 2


@dataclass(frozen=True)
class Demand:
    """What one job takes of a node."""

    cpus: int = 1
    gpus: float = 0.0

    def __str__(self) -> str:
        cpus = "1 CPU" if self.cpus == 1 else f"{self.cpus} CPUs"
        return f"{cpus} and {self.gpus:g} GPU" if self.gpus else cpus


def slots_on(nodes: list[Node], request: Demand) -> int:
    """How many such jobs fit. A share of a GPU must fit on one card."""
    total = 0
    for node in nodes:
        slots = node.get("CPU", 0) // request.cpus
        if request.gpus:
            slots = min(slots, node.get("GPU", 0) * int(1 / request.gpus + 1e-9))
        total += int(slots)
    return total


def launched_nodes(config: dict[str, Any]) -> list[Node]:
    """Every node that a launcher file allows."""
    types, head = config.get("available_node_types", {}), config.get("head_node_type")
    workers = [
        kind.get("resources", {})
        for name, kind in types.items()
        for _ in range(kind.get("max_workers", 0 if name == head else config.get("max_workers", 0)))
    ]
    return [types.get(head, {}).get("resources", {}), *workers[: config.get("max_workers")]]


def launcher_file() -> dict[str, Any]:
    """The file that `ray up` leaves on the head; empty on any other machine."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    return (yaml.safe_load(path.read_bytes()) or {}) if path.exists() else {}


def alive_nodes() -> list[Node]:
    """The nodes that Ray has now."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


class Capacity:
    """A cluster's nodes.

    Args:
        possible: Those that it can grow to. None if nobody can tell, as on KubeRay or Slurm.
        most: The user's `--cpus`. It caps the trials that run at once, and where `possible` is None it asks for them.
        count_nodes: Lists the nodes that are alive.
    """

    def __init__(
        self, possible: list[Node] | None, most: int | None, count_nodes: Callable[[], list[Node]] = alive_nodes
    ) -> None:
        self.possible, self.most, self._count_nodes = possible, most, count_nodes
        self._alive, self._counted = count_nodes(), time.monotonic()

    @classmethod
    def find(cls, address: str | None, most: int | None, should_stop: Callable[[], bool]) -> "Capacity":
        """That of a Ray that is not our private one. Without a launcher, only an `address` says that it may grow."""
        launcher = launcher_file()
        provider = launcher.get("provider", {})
        if provider.get("type") == "local":
            joined = _lab_machines_joined(1 + len(provider.get("worker_ips") or []), should_stop)
            return cls([] if joined else None, most)
        if launcher:
            return cls(launched_nodes(launcher), most)
        return cls(None if address else [], most)

    @property
    def alive(self) -> list[Node]:
        """The nodes of a moment ago."""
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._alive, self._counted = self._count_nodes(), time.monotonic()
        return self._alive

    @property
    def may_grow(self) -> bool:
        """Whether more nodes may come."""
        return self.possible != []

    def known_slots(self, request: Demand) -> int:
        """How many such jobs fit on the nodes that are here, or that are known to come when asked for."""
        return max(slots_on(self.alive, request), slots_on(self.possible or [], request))

    def slots(self, request: Demand) -> int:
        """How many such jobs to ask for. Where the limit is unknown, at least one, so that the cluster grows."""
        if self.possible is None:
            return self.most or max(self.known_slots(request), 1)
        known = self.known_slots(request)
        return min(known, self.most or known)


def _lab_machines_joined(expected: int, should_stop: Callable[[], bool]) -> bool:
    """The `local` provider learns what a machine has only when it joins."""
    deadline = time.monotonic() + JOIN_SECONDS
    if (missing := expected - len(alive_nodes())) > 0:
        err.print(f"Waiting up to {JOIN_SECONDS} s for {missing} machines to join")
    while (missing := expected - len(alive_nodes())) > 0:
        if time.monotonic() > deadline or should_stop():
            err.print(f"Note: {missing} machines have not joined. Starting without them; `ray status` may say why")
            return False
        time.sleep(1)
    return True
