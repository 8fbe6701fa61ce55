"""Hands out a plan's jobs so that a cluster's CPUs and GPUs both stay busy. It calls nothing of Tune's."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from platform.console import err
from platform.execute.placement import Placement
from platform.execute.ray.capacity import Capacity, Demand, slots_on
from platform.search.plan import Plan, jobs_out_at_once, search_window
from trainables.base.errors import BadInput
from trainables.base.gpu import GpuCheck
from trainables.jobs.job import Job
from trainables.jobs.outcome import Outcome

ONE_CPU = Demand()
LINGER_SECONDS = 30.0  # how long an idle actor is kept for a job that is not ready yet
GRACE_SECONDS = 1.0  # and how long, if a job of another kind needs its CPU
DEATHS_BEFORE_ALONE = 3  # the system's killer of processes that use too much memory leaves no message


@dataclass
class HandedOut:
    """A job that has been handed out."""

    job: Job
    request: Demand
    placed: bool = False  # whether an actor is starting or running for it


class Dispatcher:
    """Keeps as many jobs out as the cluster can run, and a few more, for each kind of device.

    Raises:
        BadInput: If the jobs need something that no node has or can be started with.
    """

    def __init__(self, plan: Plan, capacity: Capacity, placement: Placement) -> None:
        self.plan, self.capacity, self.placement = plan, capacity, placement
        self.out: dict[str, HandedOut] = {}  # by Tune's trial id
        self._on_gpu = Demand(gpus=placement.share)
        self._gpu_checks: set[GpuCheck] = set()
        self._wants_gpu: dict[str, bool] = {}  # by job name
        self._alone: dict[str, Demand] = {}  # the larger requests of jobs that ran out of memory
        self._deaths: Counter[str] = Counter()
        if not capacity.slots(ONE_CPU):
            raise BadInput("no node has, and none can be started with, a CPU. To wait for one, pass --address")
        if placement.demanded and placement.some_gpu_jobs and not capacity.slots(self._on_gpu):
            raise BadInput(
                f"no node has, and none can be started with, {self._on_gpu}. Pass --gpus-per-trial 0 to use CPUs"
            )
        if placement.share and not placement.some_gpu_jobs and capacity.known_slots(self._on_gpu):
            err.print("Note: these trials are too small to gain from a GPU, so they run on CPUs")

    @property
    def gpu_slots(self) -> int:
        """How many GPU jobs should run at once. Unless the user demands them, only GPUs that are known to be there."""
        if not self.placement.some_gpu_jobs:
            return 0
        if self.placement.demanded:
            return self.capacity.slots(self._on_gpu)
        if self._gpu_checks and not any(check.works for check in self._gpu_checks):
            return 0
        return min(self.capacity.known_slots(self._on_gpu), self.capacity.slots(ONE_CPU))

    def next(self, trial_id: str) -> HandedOut | None:
        """The next job that there is room for, which from now on belongs to this trial of Tune's."""
        slots, gpu_slots = self.capacity.slots(ONE_CPU), self.gpu_slots
        cpu_room, gpu_room = self._room(slots, gpu_slots)
        if not (cpu_room or gpu_room):
            return None

        def has_room(job: Job) -> bool:
            return gpu_room if self._request(job, gpu_slots).gpus else cpu_room

        windows = dict.fromkeys(self.placement.gpu_methods, search_window(gpu_slots)) if gpu_slots else {}
        job = self.plan.next(search_window(slots), has_room, windows)
        if job is None:
            return None
        self.out[trial_id] = HandedOut(job, self._request(job, gpu_slots))
        return self.out[trial_id]

    def _room(self, slots: int, gpu_slots: int) -> tuple[bool, bool]:
        """Whether another job may go out to the CPUs, and to the GPUs."""
        if any(not one.placed and one.job.name in self._alone for one in self.out.values()):
            return False, False  # or its card or node would never fall free
        most = self.capacity.most
        could_exceed_most = most and (self.capacity.may_grow or self.capacity.known_slots(ONE_CPU) > most)
        if most and could_exceed_most and len(self.out) >= most:
            return False, False
        on_gpu = [one for one in self.out.values() if one.request.gpus]
        cpu_slots = max(slots - min(len(on_gpu), gpu_slots), 1)  # a GPU job takes a CPU too
        # A spare job would take over each freed CPU, so there is none while a GPU job needs one.
        cpu_limit = cpu_slots if self._is_short(self._on_gpu) else jobs_out_at_once(cpu_slots)
        gpu_limit = jobs_out_at_once(gpu_slots) if gpu_slots else 0
        return len(self.out) - len(on_gpu) < cpu_limit, len(on_gpu) < gpu_limit

    def _request(self, job: Job, gpu_slots: int) -> Demand:
        if job.name in self._alone:
            alone = self._alone[job.name]
            return alone if gpu_slots else Demand(alone.cpus)
        if job.name not in self._wants_gpu:
            self._wants_gpu[job.name] = self.placement.wants_gpu(job)
        return self._on_gpu if gpu_slots and self._wants_gpu[job.name] else ONE_CPU

    def _is_short(self, request: Demand) -> bool:
        """Whether a GPU job with this request is waiting, though the nodes that are here could run more of them."""
        placed = [one.placed for one in self.out.values() if one.request == request]
        return request.gpus > 0 and not all(placed) and sum(placed) < slots_on(self.capacity.alive, request)

    def should_release(self, request: Demand, idle_seconds: float) -> bool:
        """Whether an idle actor should end its trial. Tune then gives it a waiting job with its request, or ends it.

        A new actor takes seconds to start, so one is kept while its next job may only be a moment away.
        """
        waiting = [one for one in self.out.values() if not one.placed]
        if any(one.request == request or one.job.name in self._alone for one in waiting):
            return True
        in_the_way = self._is_short(self._on_gpu) if request == ONE_CPU else bool(waiting)
        return self.plan.done or idle_seconds > (GRACE_SECONDS if in_the_way else LINGER_SECONDS)

    def checked(self, gpu: GpuCheck) -> None:
        """A worker has tried its GPU. Each finding is told once."""
        if gpu not in self._gpu_checks:
            self._gpu_checks.add(gpu)
            err.print(str(gpu))

    def record(self, trial_id: str, outcome: Outcome, worker: dict[str, Any]) -> None:
        """Take in an outcome. A job that ran out of memory beside others runs again without them."""
        assignment = self.out[trial_id]
        if outcome.out_of_memory and self._isolate(assignment, whole_node=outcome.out_of_memory == "main"):
            self.plan.requeue(assignment.job)
        else:
            self.plan.record(assignment.job, outcome, worker)
        if outcome.checkpoint is None:
            del self.out[trial_id]

    def lost(self, trial_id: str, cause: str) -> None:
        """The trial's worker or node died."""
        if assignment := self.out.pop(trial_id, None):
            self._deaths[assignment.job.name] += 1
            killed_by_ray = "OutOfMemoryError" in cause or "low on memory" in cause
            if killed_by_ray or self._deaths[assignment.job.name] >= DEATHS_BEFORE_ALONE:
                self._isolate(assignment, whole_node=True)
            self.plan.lost(assignment.job, " ".join(cause.split())[-300:])

    def _isolate(self, assignment: HandedOut, whole_node: bool) -> bool:
        """From now on the job asks for a whole card, or for all of a node's CPUs. False if it had that already."""
        before = assignment.request
        if whole_node:
            suitable = [int(node["CPU"]) for node in self.capacity.alive if slots_on([node], before)]
            alone = Demand(max(suitable, default=before.cpus), before.gpus)
        else:
            alone = Demand(before.cpus, 1.0 if before.gpus else 0.0)
        if alone == before:
            return False
        self._alone[assignment.job.name] = alone
        err.print(f"Note: {assignment.job.name} seems to have run out of memory, and runs again alone, with {alone}")
        return True
