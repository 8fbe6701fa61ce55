"""What to run next, and what to do with each result. It knows nothing of Ray."""

import time
from collections import Counter, deque
from dataclasses import replace
from typing import Any

from platform.search.logs import Logs
from platform.search.method_search import MethodSearch
from platform.store.records import Trial
from platform.store.writer import Writer, digest
from search_spaces.schema import Space
from trainables.base.saving import write_whole
from trainables.jobs.job import WEIGHTS, Job, Outcome
from trainables.methods.registry import MethodRef
from trainables.scoring.rule import Rule

MOST_LOSSES = 5  # of a job's worker, with no checkpoint between them


class Plan:
    def __init__(self, space: Space, writer: Writer, started: float) -> None:
        self.space, self.writer, self.run = space, writer, writer.run
        studies = [space.studies[name] for name in self.run.info.methods]
        self.searches = deque(MethodSearch(study, space, self.run) for study in studies)
        self.all_searches = list(self.searches)
        self.total = sum(search.budget + len(search.study.ablations) for search in self.all_searches)
        self.logs = Logs(self.run, space)
        self.rule, self.seeds = Rule.parse(space.file.threshold), tuple(range(space.file.seeds))
        self._started = started - max((trial.clock for trial in self.run.trials.values()), default=0)
        self._ready: deque[Job] = deque()
        self._open: dict[str, Trial | None] = {}  # every job that is queued or running, with its trial
        self._waiting: list[Trial] = []  # for a parent
        self._broken: dict[str, str] = {}  # parents that failed, with causes
        self._losses: Counter[str] = Counter()

    @property
    def done(self) -> bool:
        self._follow_up()
        return not (self.searches or self._open or self._waiting)

    def next(self, window: int) -> Job | None:
        """None while every remaining job must wait for a running one."""
        self._follow_up()
        idle = 0
        while not self._ready and idle < len(self.searches) and len(self._waiting) < window:
            trial = self.searches[0].propose(window)
            self.searches.rotate(-1)
            idle = idle + 1 if trial is None else 0
            if trial:
                self._schedule(trial)
        if not self._ready:
            return None
        job = self._ready.popleft()
        checkpoint = self.writer.checkpoint(job)
        return replace(job, saved=checkpoint.read_bytes()) if checkpoint.exists() else job

    def _follow_up(self) -> None:
        for search in [search for search in self.searches if search.complete]:
            self.searches.remove(search)
            if knee := search.knee():
                if self.space.file.audit and self.run.audit(knee.name) is None:
                    weights = (self.run.folder(knee.name) / WEIGHTS).read_bytes()
                    job = Job("audit", f"audit-{knee.name}", search.study.method, knee.settings, self.seeds, self.rule)
                    self._enqueue(replace(job, saved=weights), knee)  # first, as it takes longest
                for trial in search.ablations(knee):
                    if self.run.trials.get(trial.name, trial).status == "stopped":
                        self._schedule(trial)

    def _enqueue(self, job: Job, trial: Trial | None) -> None:
        self._open[job.name] = trial
        self._ready.append(job)

    def _schedule(self, trial: Trial) -> None:
        method, parents = self.space.studies[trial.method].method, []
        if parent := method.settings(trial.settings).parent():
            name, settings = parent
            parents = [f"{name}-{digest(settings)}-seed{seed}" for seed in self.seeds]
            if causes := [self._broken[name] for name in parents if name in self._broken]:
                return self._finish(trial, Outcome(error=f"its shared {name} failed: {causes[0]}"), {})
            missing = [
                (s, key) for s, key in zip(self.seeds, parents, strict=True) if not self.writer.parent(key).exists()
            ]
            for seed, key in missing:
                if key not in self._open:
                    self._enqueue(Job("parent", key, MethodRef(name), settings, (seed,)), None)
            if missing:
                return self._waiting.append(trial)
        weights = tuple(self.writer.parent(key).read_bytes() for key in parents)
        return self._enqueue(Job("trial", trial.name, method, trial.settings, self.seeds, self.rule, weights), trial)

    def record(self, job: Job, outcome: Outcome, worker: dict[str, Any]) -> None:
        """Save first, then tell: nothing counts as finished unless it is on disk."""
        trial, checkpoint = self._open[job.name], self.writer.checkpoint(job)
        if outcome.checkpoint is not None:
            write_whole(checkpoint, outcome.checkpoint)
            self._losses.pop(job.name, None)
            if trial:
                self.writer.save_trial(trial, {})  # as `stopped`, until it finishes
                self.logs.curves(trial, outcome.curves)
            return
        if trial and job.kind == "audit":
            self.writer.save_audit(trial.name, {"error": outcome.error} if outcome.error else outcome.details)
        elif trial:
            self._finish(trial, outcome, worker)
        elif outcome.error:
            self._broken[job.name] = outcome.error
        else:
            write_whole(self.writer.parent(job.name), outcome.files[WEIGHTS])
        checkpoint.unlink(missing_ok=True)
        del self._open[job.name]
        if job.kind == "parent":
            waiting, self._waiting = self._waiting, []
            for trial in waiting:
                self._schedule(trial)

    def _finish(self, trial: Trial, outcome: Outcome, worker: dict[str, Any]) -> None:
        ended = {"error": outcome.error, "seconds": outcome.seconds, "clock": time.monotonic() - self._started}
        status = {"status": "failed" if outcome.error else "ok", "worker": worker}
        trial = trial.with_changes(**ended, **status, **outcome.details)
        self.writer.save_trial(trial, outcome.files)
        if not trial.variant:
            next(s for s in self.all_searches if s.study.name == trial.method).trials[trial.index] = trial
        self.logs.finished(trial, outcome.curves)

    def lost(self, job: Job, cause: str) -> None:
        """Its worker or node died: run it again, from its checkpoint if it has one."""
        self._losses[job.name] += 1
        if self._losses[job.name] < MOST_LOSSES:
            self._ready.appendleft(job)
        else:
            error = f"its worker died {MOST_LOSSES} times. If out of memory, lower batch_size or width. {cause}"
            self.record(job, Outcome(error=error), {})
