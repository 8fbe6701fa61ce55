"""What to run next, and what to do with each result. It knows no executor."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from platform.search.logs import Logs
from platform.search.method_search import MethodSearch
from platform.search.rivals import rivals_of
from platform.search.setup import library_versions
from platform.store.records import Trial
from platform.store.weights import stored_weights
from platform.store.writer import Writer
from search_spaces.schema import Space
from trainables.base.saving import write_whole
from trainables.jobs.job import WEIGHTS, AuditJob, Job, ParentJob, TrainingJob, TrialJob, parent_jobs
from trainables.jobs.outcome import WORKER_DIED, Outcome, may_pass
from trainables.jobs.pruning import Rival

MOST_LOSSES = 5  # of a job's worker, with no checkpoint between them
ABLATION_SLACK = 1.5  # they begin when this many times their estimated time is left
MOST_HELD = 8  # jobs of one search that may be chosen already, while they wait for room on their kind of device


def jobs_out_at_once(slots: int) -> int:
    """A few more than there are slots, so that a freed worker finds its next job waiting."""
    return slots + slots // 8 + 1


def search_window(slots: int) -> int:
    """How far behind a trial the latest result that it learns from lies. Every executor must use the same."""
    jobs = jobs_out_at_once(slots)
    return jobs + 1 + jobs // 4


@dataclass(frozen=True)
class OpenJob:
    """A job that is waiting, queued or running, with the search that it serves and any trial that it is about."""

    job: Job
    search: MethodSearch
    trial: Trial | None = None


class Plan:
    """An executor asks for `next` jobs and hands each outcome to `record`, until the plan is `done`."""

    def __init__(self, space: Space, writer: Writer, started: float, deadline: float = math.inf) -> None:
        self.space, self.writer, self.run = space, writer, writer.run
        self.all_searches = [
            MethodSearch(space.methods[name], space, fold, writer.left_out)
            for fold in self.run.folds
            for name in fold.info.methods
        ]
        self.total = sum(search.budget + len(search.entry.ablations) for search in self.all_searches)
        self.logs = Logs(self.run, space)
        self.seeds = tuple(range(space.file.seeds))
        self._searches = list(self.all_searches)  # those with trials still to end; the earliest fold comes first
        self._started = started - max((trial.clock for trial in self.run.trials.values()), default=0)
        self._began, self._deadline = time.monotonic(), deadline
        self._worked = 0.0  # the seconds of the trials that have ended since then
        self._ablated_early: set[int] = set()  # the ids of searches
        self._open: dict[str, OpenJob] = {}
        self._ready: deque[Job] = deque()
        self._waiting: list[OpenJob] = []  # for a parent
        self._broken: dict[str, str] = {}  # parents that failed, with causes
        self._losses: Counter[str] = Counter()

    @property
    def done(self) -> bool:
        """Whether nothing is left to run."""
        self._follow_up()
        return not (self._searches or self._open)

    @property
    def most_jobs_at_once(self) -> int:
        """Every trial, or the parents of the seeds. A shared encoder has six networks for four seeds."""
        return max(self.total, math.ceil(1.5 * len(self.seeds)))

    @property
    def open_searches(self) -> list[MethodSearch]:
        """Those that have trials, ablations or an audit still to run."""
        self._follow_up()
        served = {id(search) for search in self._searches} | {id(opened.search) for opened in self._open.values()}
        return [search for search in self.all_searches if id(search) in served]

    def next(
        self, window: int, has_room: Callable[[Job], bool] | None = None, windows: Mapping[str, int] | None = None
    ) -> Job | None:
        """The next job to run; None while every remaining one must wait.

        Args:
            window: See `search_window`.
            has_room: Whether a job could start now. Those that could not are passed over, and keep their place.
            windows: Another window for some entries of the space, such as those that run on a few GPUs.
        """
        self._follow_up()
        place = 0
        while True:
            while place == len(self._ready):
                if not self._propose(window, windows or {}):
                    return None
            job = self._ready[place]
            if has_room is None or has_room(job):
                del self._ready[place]
                return self._with_files(job) if isinstance(job, TrainingJob) else job
            place += 1

    def _propose(self, window: int, windows: Mapping[str, int]) -> bool:
        """Schedule one more trial, if any search has one. A fold's searches take turns, and later folds fill gaps."""
        blocked = Counter(id(opened.search) for opened in self._waiting)
        held = Counter(id(self._open[job.name].search) for job in self._ready)
        for search in self._searches:
            may_propose = blocked[id(search)] < window and held[id(search)] < MOST_HELD
            own_window = windows.get(search.entry.name, window)
            trial = search.propose(own_window) if may_propose else None
            if trial:
                self._searches.remove(search)
                folds = [other.info.key for other in self._searches]
                last_of_fold = max((place for place, key in enumerate(folds) if key == search.info.key), default=-1)
                self._searches.insert(last_of_fold + 1, search)
                rivals = rivals_of(trial, search, self.run, own_window) if self.space.file.prune else ()
                self._schedule_trial(search, trial, rivals)
                return True
        return False

    def _follow_up(self) -> None:
        for search in [search for search in self._searches if search.complete]:
            self._searches.remove(search)
            if knee := search.knee():
                has_transport = search.info.shape.graph and search.entry.method.is_network
                if self.space.file.audit and has_transport and self.run.audit(knee.name) is None:
                    self._schedule_audit(search, knee)  # first, as it takes longest
                self._schedule_ablations(search, knee)
        for search in self._short_of_time():
            if knee := search.knee():
                self._ablated_early.add(id(search))
                self._schedule_ablations(search, knee)

    def _short_of_time(self) -> list[MethodSearch]:
        """The searches to ablate at their present knee, since the time left is only enough for that.

        The first half of the time is always the search's.
        """
        used, left = time.monotonic() - self._began, self._deadline - time.monotonic()
        if used < left or not self._worked:
            return []
        waiting = [own for own in self._searches if own.entry.ablations and id(own) not in self._ablated_early]
        needed = sum(len(own.entry.ablations) * own.seconds_per_trial for own in waiting)
        return waiting if ABLATION_SLACK * needed * used / self._worked > left else []

    def _schedule_ablations(self, search: MethodSearch, knee: Trial) -> None:
        for trial in search.ablations(knee):
            if trial.status == "stopped" and trial.name not in self._open:
                self._schedule_trial(search, trial)

    def _schedule_audit(self, search: MethodSearch, knee: Trial) -> None:
        job = AuditJob(
            name=f"audit-{knee.name}",
            method=search.entry.method,
            settings=knee.settings,
            seeds=self.seeds,
            fold=search.info.prefix,
            weights=stored_weights(self.run.folder(knee.name)),
        )
        self._schedule(OpenJob(job, search, knee))

    def _schedule_trial(self, search: MethodSearch, trial: Trial, rivals: tuple[Rival, ...] = ()) -> None:
        job = TrialJob(
            name=trial.name,
            method=search.entry.method,
            settings=trial.settings,
            seeds=self.seeds,
            fold=search.info.without(trial.dropped).prefix,
            rule=search.info.rule,
            rivals=rivals,
        )
        self._schedule(OpenJob(job, search, trial))

    def _schedule(self, opened: OpenJob) -> None:
        """Queue the job, or have it wait while its parents are trained."""
        self._open[opened.job.name] = opened
        parents = parent_jobs(opened.job, opened.search.info.shape) if isinstance(opened.job, TrainingJob) else []
        missing = [parent for parent in parents if not self.writer.parent(parent.name).exists()]
        for parent in missing:
            if parent.name not in self._open and parent.name not in self._broken:
                self._schedule(OpenJob(parent, opened.search))
        if broken := [parent for parent in missing if parent.name in self._broken]:
            cause = f"its {broken[0].title} failed: {self._broken[broken[0].name]}"
            self.record(opened.job, Outcome(error=cause), {})
        elif missing:
            self._waiting.append(opened)
        else:
            self._ready.append(opened.job)

    def _with_files(self, job: TrainingJob) -> TrainingJob:
        """The job with its parents' weights, any checkpoint, and any seeds that an earlier sweep trained."""
        opened, checkpoint = self._open[job.name], self.writer.checkpoint(job)
        parents = parent_jobs(job, opened.search.info.shape)
        job = replace(job, parents=tuple(self.writer.parent(parent.name).read_bytes() for parent in parents))
        if checkpoint.exists():
            job = replace(job, checkpoint=checkpoint.read_bytes())
        if isinstance(job, TrialJob) and opened.trial and WEIGHTS in opened.trial.sizes:
            job = replace(job, trained=stored_weights(self.run.folder(job.name)))
        return job

    def record(self, job: Job, outcome: Outcome, worker: dict[str, Any]) -> None:
        """Save first, then tell: nothing counts as finished unless it is on disk."""
        opened, checkpoint = self._open[job.name], self.writer.checkpoint(job)
        if outcome.checkpoint is not None:
            write_whole(checkpoint, outcome.checkpoint)
            self._losses.pop(job.name, None)
            if opened.trial:
                if opened.trial.name not in self.run.trials:
                    self.writer.save_trial(opened.trial, {})  # as `stopped`, until it finishes
                self.logs.add(opened.trial, outcome.curves)
            return
        if opened.trial and isinstance(job, AuditJob):
            self.writer.save_audit(opened.trial.name, outcome.audit or {"error": outcome.error})
        elif opened.trial:
            self._finish(opened.search, opened.trial, outcome, worker)
        elif outcome.error:
            self._broken[job.name] = outcome.error
        else:
            write_whole(self.writer.parent(job.name), outcome.files[WEIGHTS])
        if not may_pass(outcome.error):
            checkpoint.unlink(missing_ok=True)
        del self._open[job.name]
        if isinstance(job, ParentJob):
            waiting, self._waiting = self._waiting, []
            for other in waiting:
                self._schedule(other)

    def _finish(self, search: MethodSearch, trial: Trial, outcome: Outcome, worker: dict[str, Any]) -> None:
        files = outcome.files
        if outcome.error and WEIGHTS in trial.sizes and not files:  # the seeds that it had before are not thrown away
            files = {name: (self.run.folder(trial.name) / name).read_bytes() for name in trial.sizes}
        ended = trial.with_changes(
            status="failed" if outcome.error else "pruned" if outcome.pruned else "ok",
            error=outcome.error or outcome.pruned,
            seconds=trial.seconds + outcome.seconds,
            clock=time.monotonic() - self._started,
            worker=worker,
            device=outcome.device,
            unbatched_because=outcome.unbatched_because,
            versions=library_versions(),
            threshold=str(search.info.rule),
            results=outcome.results,
            calibrations=outcome.calibrations,
            decisions=outcome.decisions,
            bound=outcome.decisions[0].bound if outcome.decisions else trial.bound,
        )
        ended = self.writer.save_trial(ended, files)
        self._worked += outcome.seconds
        search.record(ended)
        self.logs.add(ended, outcome.curves)

    def requeue(self, job: Job) -> None:
        """Run the job again before any other, from its checkpoint if it has one."""
        self._ready.appendleft(job)

    def lost(self, job: Job, cause: str) -> None:
        """Its worker or node died: run it again, from its checkpoint if it has one."""
        self._losses[job.name] += 1
        if self._losses[job.name] < MOST_LOSSES:
            self.requeue(job)
        else:
            error = f"{WORKER_DIED} {MOST_LOSSES} times. If out of memory, lower batch_size or width. {cause}"
            self.record(job, Outcome(error=error), {})
