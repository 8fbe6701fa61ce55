"""Keeps the dashboards' files up to date, without making a short sweep wait for their libraries."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.schema import Space

if TYPE_CHECKING:
    from platform.search.dashboard_files import DashboardFiles

HOLD_BACK_SECONDS = 4.0


class Logs:
    """News is held back in a sweep's first seconds, much of which importing Optuna and TensorBoard would take."""

    def __init__(self, run: Run, space: Space) -> None:
        self._run, self._space = run, space
        self._earlier = list(run.trials.values())
        self._held: list[tuple[Trial, list[dict[str, float]]]] = []
        self._due = time.monotonic() + HOLD_BACK_SECONDS

    @cached_property
    def _files(self) -> "DashboardFiles":
        from platform.search.dashboard_files import DashboardFiles

        return DashboardFiles(self._run, self._space, self._earlier)

    def add(self, trial: Trial, curves: list[dict[str, float]]) -> None:
        """A trial has ended, or has come further. `curves` are all its learning curves' points so far."""
        self._held.append((trial, curves))
        if time.monotonic() > self._due:
            self.flush()

    def flush(self) -> None:
        """Write all that is held back."""
        files, held, self._held = self._files, self._held, []
        for trial, curves in held:
            if trial.status == "stopped":
                files.curves(trial, curves)
            else:
                files.finished(trial, curves)
