"""Runs a plan on Ray, from its start to its shutdown."""

from collections.abc import Callable

from platform.execute.placement import Placement
from platform.execute.ray.capacity import Capacity
from platform.execute.ray.connection import connected
from platform.execute.ray.dispatch import Dispatcher
from platform.search.options import Options
from platform.search.plan import Plan
from platform.search.progress import Display
from trainables.data.dataset import Dataset


def run_on_ray(
    plan: Plan,
    load_data: Callable[[], dict[str, Dataset]],
    options: Options,
    should_stop: Callable[[], bool],
    progress: Display,
) -> None:
    """Work until the plan is done or `should_stop`.

    `load_data` fits the trees, while a private Ray's workers import torch. It must not begin before Ray has started
    its processes: a fork while another thread is in OpenBLAS leaves that thread spinning for ever.
    """
    methods = [search.entry.method for search in plan.open_searches]
    callbacks = list(options.callbacks)
    if options.track:  # before Ray starts, since their libraries add environment variables
        from platform.execute.ray.trackers import tracker  # slow to import

        callbacks = [*(tracker(name, plan.run.path.resolve()) for name in options.track), *callbacks]
    with connected(options.address, options.cpus, options.dashboard, methods, plan.most_jobs_at_once) as attached:
        data = load_data()
        if should_stop():
            return
        from platform.execute.ray.tuning import run_on_tune  # slow to import

        capacity = Capacity.find(options.address, options.cpus, should_stop) if attached else Capacity([], options.cpus)
        dispatcher = Dispatcher(plan, capacity, Placement(plan, data, options.gpus_per_trial))
        with progress.shown():
            run_on_tune(dispatcher, data, should_stop, progress.update, callbacks=callbacks)
