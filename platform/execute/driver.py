"""A sweep from start to end."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from platform.console import err
from platform.execute import local
from platform.models.trust import trust
from platform.search import from_tuner, setup
from platform.search.options import Options
from platform.search.plan import Plan
from platform.search.progress import Display
from platform.store.writer import Writer, hold
from search_spaces.schema import CONSTANT, Space
from trainables.base.errors import Failure
from trainables.data.dataset import Dataset
from trainables.data.graph.geometric import GivenGraph
from trainables.jobs.tuned import TunedTrial


@dataclass(frozen=True)
class Sweep:
    """What `platform.sweep.run` returns. It unpacks as `results, front`.

    Attributes:
        results: A row for each trial, seed and split, as in `results.parquet`.
        front: A row for each trial on its method's validation front, as in `front.csv`.
        folder: The run folder.
    """

    results: pd.DataFrame
    front: pd.DataFrame
    folder: Path

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.results, self.front))


def sweep(
    space: Space, frame: pd.DataFrame | GivenGraph | None, options: Options, tuned: Sequence[TunedTrial] = ()
) -> Sweep:
    """Train whatever the folder still lacks, and write the report. `tuned` are trials of a user's own Tuner."""
    space, folds = setup.load(space, frame)
    if tuned:
        from_tuner.require_same_data(tuned, folds[0].data)
    infos = [fold.info for fold in folds]
    folder = Path(options.out or setup.default_folder(infos)).expanduser()
    with _explaining_failed_writes(folder), hold(folder, infos, space) as writer:
        _announce(writer, space)
        trust(space.user_code)
        for info, fold in zip(writer.run.infos, folds, strict=True):
            setup.begin(writer, info, fold)
        if tuned:
            from_tuner.store(tuned, space, writer)
        plan, interrupted = Plan(space, writer, options.started, options.deadline), threading.Event()
        if not plan.done:
            with _catching_signals(interrupted):
                _execute(plan, folds, options, lambda: interrupted.is_set() or time.monotonic() > options.deadline)
        setup.restore_trees(writer, folds, space)
        from platform.reporting.build import build_report  # slow to import, and no trial should wait for that

        writer.save_results()
        front = build_report([writer.run], folder)
        plan.logs.flush()
    if interrupted.is_set():
        err.print("Interrupted. The same command resumes.")
        raise KeyboardInterrupt
    _report_failures(writer)
    if not plan.done:
        err.print("Stopped at --max-time. The same command resumes.")
    return Sweep(writer.run.results(), front, folder)


def _announce(writer: Writer, space: Space) -> None:
    for name, folds in writer.run.datasets.items():
        info = folds[0].info
        for warning in info.data.warnings:
            err.print(f"Note: {warning}")
        for method in space.methods:
            if method not in info.methods:
                err.print(f"Note: {method} cannot run on {name}, and is left out")
        in_folds = f" in {len(folds)} folds" if len(folds) > 1 else ""
        rows = sum(fold.info.data.splits["test"] for fold in folds) if info.sites else info.data.rows
        err.print(f"{name}: {rows:,} rows{in_folds}")
    if writer.left_out:
        err.print(f"Note: {len(writer.left_out)} earlier trials do not fit this space. They are kept, but not reported")
    err.print(f"Run folder: {writer.path}")


def _execute(plan: Plan, folds: list[setup.PreparedFold], options: Options, should_stop: Callable[[], bool]) -> None:
    def unfinished_data() -> dict[str, Dataset]:
        wanted = {search.info.prefix for search in plan.open_searches}
        return {
            prefix: data
            for info, fold in zip(plan.run.infos, folds, strict=True)
            if info.prefix in wanted and not should_stop()
            for prefix, data in setup.for_workers(plan.writer, info, fold, plan.space).items()
        }

    progress = Display(plan)
    if options.executor == "local" or (options.may_run_locally and local.is_small(plan)):
        data = unfinished_data()
        with progress.shown():
            local.run_locally(plan, data, options.cpus, should_stop, progress.update, options.gpus_per_trial)
    else:
        from platform.execute.ray.executor import run_on_ray  # imports Ray

        run_on_ray(plan, unfinished_data, options, should_stop, progress)


@contextmanager
def _explaining_failed_writes(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write to {folder}: {error.strerror or error}"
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


def _report_failures(writer: Writer) -> None:
    trials = [trial for trial in writer.run.trials.values() if trial.method != CONSTANT]
    failed = sorted((trial for trial in trials if trial.status == "failed"), key=lambda trial: trial.clock)
    if retried := sum(trial.worth_retrying for trial in failed):
        err.print(f"Note: {retried} of the trials failed for a passing reason. The same command tries them again")
    if failed and not any(trial.status == "ok" for trial in trials):
        raise Failure(f"every trial failed. The first, {failed[0].name}: {failed[0].error}")
    if failed:
        err.print(f"{len(failed)} of {len(trials)} trials failed. The first, {failed[0].name}: {failed[0].error}")
    if unbatched := [trial for trial in trials if trial.unbatched_because]:
        first = unbatched[0]
        err.print(f"Note: {first.method}'s seeds trained one by one, which is slower: {first.unbatched_because}")
