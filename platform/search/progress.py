"""The live display: trials done, time left and the best front so far."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from platform.console import err
from platform.fronts import pareto
from platform.search.plan import Plan
from search_spaces.schema import CONSTANT
from trainables.metrics.names import title

SHOWN = 10  # rows of the front
LOG_SECONDS = 10  # between lines, when the output is no terminal


class Display:
    """An executor calls `update` as often as it likes, inside `shown`."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.objectives = plan, plan.run.info.objectives
        self.heading = "Front so far (validation)" if len(plan.run.infos) == 1 else "First fold's front (validation)"
        self._first: tuple[float, int] | None = None  # when the first result came, and the count then
        self._before, self._drawn, self._pause = self._count(), time.monotonic(), 0.5
        self._live: Live | None = None

    def _count(self) -> int:
        trials = self.plan.run.trials.values()
        return min(sum(trial.status != "stopped" and trial.method != CONSTANT for trial in trials), self.plan.total)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """On a terminal, keep a display that is redrawn in place."""
        if not err.is_terminal:
            yield
            return
        with Live(console=err, transient=True, auto_refresh=False) as live:
            self._live = live
            yield

    def update(self) -> None:
        """Redraw, if it is time to."""
        now = time.monotonic()
        if now - self._drawn < (self._pause if self._live else max(self._pause, LOG_SECONDS)):
            return
        done, left = self._count(), "estimating"
        if done > self._before and self._first is None:
            self._first = (now, done)
        if self._first and done > self._first[1]:
            rate = (now - self._first[0]) / (done - self._first[1])
            left = str(timedelta(seconds=round(rate * (self.plan.total - done))))
        failed = sum(trial.status == "failed" for trial in self.plan.run.trials.values())
        line = f"{done}/{self.plan.total} trials done, {failed} failed; time left: {left}"
        first_fold = [search for search in self.plan.all_searches if search.info is self.plan.run.info]
        searched = (trial for search in first_fold for trial in search.trials.values())
        front = pareto.front(searched, self.objectives)
        if self._live:
            table = Table(self.heading, *map(title, self.objectives), box=None)
            for trial in front[:: len(front) // SHOWN + 1]:
                table.add_row(trial.name, *(f"{trial.mean('val', name):.4f}" for name in self.objectives))
            self._live.update(Group(ProgressBar(self.plan.total, done, 40), Text(f"\n{line}"), table), refresh=True)
        else:
            err.print(line)
        self._drawn = time.monotonic()
        self._pause = max(0.5, 50 * (self._drawn - now))  # drawing never takes over 2% of the driver's time
