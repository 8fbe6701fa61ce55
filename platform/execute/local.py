"""Runs a plan in this process, one job after another. It is for work so small that starting Ray would double it."""

import os
from collections.abc import Callable, Mapping

from threadpoolctl import threadpool_limits

from platform.console import err
from platform.execute.placement import Placement, cpu_count
from platform.search.plan import Plan, search_window
from trainables.base.errors import BadInput
from trainables.base.gpu import check_gpu, is_apple_silicon, nvidia_driver_is_installed
from trainables.data.dataset import Dataset
from trainables.trial import StudyRunner, slice_seconds

SMALL_SECONDS = 8.0  # of estimated training. Starting Ray and its workers takes about as long


def is_small(plan: Plan) -> bool:
    """Whether all that is left is a few short trials. A search is never small, since Tune is where users watch it."""
    seconds = 0.0
    for search in plan.open_searches:
        entry, shape = search.entry, search.info.shape
        longest = max((own.shared_encoder() or own).estimated_seconds(shape) for own in entry.corners(shape))
        if entry.ranges and search.remaining and longest > 0:
            return False
        seconds += longest * len(plan.seeds) * (search.remaining + len(entry.ablations))
    return seconds <= SMALL_SECONDS


def run_locally(
    plan: Plan,
    data: Mapping[str, Dataset],
    cpus: int | None,
    should_stop: Callable[[], bool],
    on_step: Callable[[], None],
    gpus_per_trial: float | None = 0,
) -> None:
    """Work until the plan is done or `should_stop`. Trials are chosen as a private Ray on `cpus` would choose them."""
    slots = min(cpus or cpu_count(), plan.most_jobs_at_once)
    placement = Placement(plan, data, gpus_per_trial)
    has_gpu = placement.some_gpu_jobs and _gpu_works(placement.demanded)
    on_cpu, on_gpu = StudyRunner(data.__getitem__, "cpu"), StudyRunner(data.__getitem__, "cuda")
    with threadpool_limits(1, "blas"):  # as on a worker, so that sums round alike
        while not should_stop() and (job := plan.next(search_window(slots))):
            runner = on_gpu if has_gpu and placement.wants_gpu(job) else on_cpu
            while True:
                outcome = runner.advance(job, slice_seconds())
                plan.record(job, outcome, {"pid": os.getpid()})
                on_step()
                if outcome.checkpoint is None or should_stop():
                    break


def _gpu_works(demanded: bool) -> bool:
    """Try the GPU, and say what was found. On a machine that plainly has none, there is nothing to say."""
    if not (demanded or nvidia_driver_is_installed() or is_apple_silicon()):
        return False
    gpu = check_gpu()
    if demanded and not gpu.works:
        raise BadInput(f"{gpu.found}. Pass --gpus-per-trial 0 to use CPUs")
    err.print(str(gpu))
    return gpu.works
