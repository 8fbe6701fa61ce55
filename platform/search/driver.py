"""A sweep from start to end."""

import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from platform.cli import Failure, err
from platform.models.trust import trust
from platform.search import setup
from platform.search.options import Options
from platform.search.plan import Plan
from platform.search.progress import Progress
from platform.store.writer import Writer, hold
from search_spaces.schema import CONSTANT, Space
from trainables.data.dataset import Dataset


@dataclass(frozen=True)
class Sweep:
    results: pd.DataFrame
    front: pd.DataFrame
    folder: Path

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.results, self.front))


def sweep(space: Space, frame: pd.DataFrame | None, options: Options) -> Sweep:
    data, recipe, info = setup.load(space, frame)
    folder = Path(options.out or setup.default_folder(info)).expanduser()
    with hold(folder, info) as writer:
        for warning in info.data["warnings"]:
            err.print(f"Note: {warning}")
        for name, study in space.studies.items():
            trust(study.method)
            if name not in info.methods:
                err.print(f"Note: {name} cannot run on this data, and is left out")
        setup.begin(writer, data, recipe)
        plan, interrupted = Plan(space, writer, options.started), threading.Event()
        err.print(f"{info.data_name}: {info.data['rows']:,} rows. Run folder: {folder}")
        with ThreadPoolExecutor(1) as side, ExitStack() as ray_scope:
            if not plan.done:
                # The trees are fitted while Ray starts, and the report is built while it stops.
                ready = side.submit(lambda: setup.with_trees(writer, data) if space.uses_trees else data)
                _search(plan, ready, options, interrupted, ray_scope)
            reported = side.submit(_report, writer)
        front = reported.result()
    trials = [trial for trial in writer.run.trials.values() if trial.name != CONSTANT]
    failed = sorted((trial for trial in trials if trial.status == "failed"), key=lambda trial: trial.clock)
    if interrupted.is_set():
        err.print("Interrupted. The same command resumes.")
        raise KeyboardInterrupt
    if failed and not any(trial.status == "ok" for trial in trials):
        raise Failure(f"every trial failed. The first, {failed[0].name}: {failed[0].error}")
    if failed:
        err.print(f"{len(failed)} of {len(trials)} trials failed. The first, {failed[0].name}: {failed[0].error}")
    if not plan.done:
        err.print("Stopped at --max-time. The same command resumes.")
    return Sweep(writer.run.results(), front, folder)


def _search(
    plan: Plan, ready: Future[Dataset], options: Options, interrupted: threading.Event, scope: ExitStack
) -> None:
    from platform.execute.ray.capacity import Capacity  # these import Ray, which a finished run does not need
    from platform.execute.ray.connection import connected

    methods = [search.study.method for search in plan.all_searches]
    most = max(plan.total, len(plan.seeds))  # jobs at once: every trial, or a parent for each seed
    attached = scope.enter_context(connected(options.address, options.cpus, options.dashboard, methods, most))
    from platform.execute.ray.tuning import run_on_tune

    data = ready.result()
    capacity = Capacity.find(options.gpus_per_trial, options.cpus, data.world.working_bytes, attached)
    progress = Progress(plan)

    def should_stop() -> bool:
        return interrupted.is_set() or time.monotonic() > options.deadline

    try:
        with _catching_signals(interrupted), progress.shown():
            run_on_tune(plan, data, capacity, should_stop, progress.update)
    except OSError as error:
        cause = f"cannot write to {plan.run.path}: {error.strerror or error}"
        raise Failure(f"{cause}. Finished trials are safe; make room and run the same command again") from None


@contextmanager
def _catching_signals(interrupted: threading.Event) -> Iterator[None]:
    """Ctrl-C, or a scheduler's SIGTERM, ends the sweep between two steps, with a report."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _report(writer: Writer) -> pd.DataFrame:
    from platform.reporting.build import build_report

    writer.save_results()
    return build_report([writer.run], writer.path)
