"""Says what a sweep is waiting for when the nodes that it needs do not arrive, and what the cause may be."""

import os
import time
from collections.abc import Callable
from datetime import timedelta

from platform.console import err
from platform.execute.ray.capacity import Demand, launcher_file, slots_on
from platform.execute.ray.dispatch import Dispatcher

STALLED_SECONDS = 10  # until the first message, when none of these jobs is running
SHORT_SECONDS = 120  # and when some are, on fewer nodes than were asked for
LONGEST_SILENCE = 600

TAKEN = "The cluster has such a node, so other work is holding it. `ray status` shows what is in use."
ON_AWS = (
    "A worker takes some minutes to boot and install. If none comes, the usual cause is the account's quota for spot "
    "instances of this family, which may be zero (see Service Quotas for EC2), or no spot capacity in this region; "
    "cluster.yaml says how to use on-demand machines. AWS's answer is in /tmp/ray/session_latest/logs/monitor.*"
)
ON_KUBERNETES = (
    "The usual causes are a worker group with no such pod or at its maxReplicas, autoscaling that is off, "
    "a pod that no machine or quota has room for, and an image that cannot be pulled. See `kubectl describe pods`."
)
ON_SLURM = "The job may have been given no such node, or `ray start` has failed on it. See the job's output."
ELSEWHERE = "Nodes join with `ray start --address`, or when an autoscaler starts them. See `ray status`."


def likely_causes() -> str:
    """Why no node may have come, on the kind of cluster that this process is on."""
    if launcher_file().get("provider", {}).get("type") == "aws":
        return ON_AWS
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return ON_KUBERNETES
    return ON_SLURM if "SLURM_JOB_ID" in os.environ else ELSEWHERE


class Waiting:
    """Call `update` often. It speaks after a short wait, and then at doubling intervals."""

    def __init__(self, dispatcher: Dispatcher, clock: Callable[[], float] = time.monotonic) -> None:
        self.dispatcher, self._clock = dispatcher, clock
        self._since: dict[Demand, float] = {}
        self._said: dict[Demand, float] = {}  # how long it had waited at the last message
        self._updated = clock()

    def update(self) -> None:
        """Print what is awaited, if it is time to."""
        now = self._clock()
        if now - self._updated < 1:
            return
        self._updated = now
        awaited = {one.request for one in self.dispatcher.out.values() if self._is_awaited(one.request)}
        self._since = {request: self._since.get(request, now) for request in awaited}
        self._said = {request: said for request, said in self._said.items() if request in awaited}
        for request, since in self._since.items():
            first = SHORT_SECONDS if self._running(request) else STALLED_SECONDS
            said = self._said.get(request, 0)
            if now - since >= max(first, said + min(said, LONGEST_SILENCE)):
                err.print(self._message(request, now - since, with_causes=not said))
                self._said[request] = now - since

    def _running(self, request: Demand) -> int:
        return sum(one.placed for one in self.dispatcher.out.values() if one.request == request)

    def _is_awaited(self, request: Demand) -> bool:
        """Whether such jobs wait for more than their turn behind our own."""
        capacity, out = self.dispatcher.capacity, self.dispatcher.out.values()
        present = slots_on(capacity.alive, request)
        wanted = min(sum(one.request == request for one in out), capacity.slots(request))
        return present < wanted or not any(one.placed for one in out)

    def _message(self, request: Demand, seconds: float, with_causes: bool) -> str:
        nodes = self.dispatcher.capacity.alive
        cpus, gpus = (sum(node.get(name, 0) for node in nodes) for name in ("CPU", "GPU"))
        what = "more nodes" if self._running(request) else "a node"
        text = (
            f"Waiting for {what} with {request} free, for {timedelta(seconds=round(seconds))} so far. "
            f"The cluster has {cpus:g} CPUs and {gpus:g} GPUs."
        )
        if not with_causes:
            return text
        is_taken = slots_on(nodes, request) > 0 and not self._running(request)
        without = " To use CPUs instead, resume with --gpus-per-trial 0." if request.gpus else ""
        return f"{text} {TAKEN if is_taken else likely_causes()}{without}"
