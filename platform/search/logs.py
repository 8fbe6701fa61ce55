"""Keeps the dashboards' files up to date, without making a short sweep wait for their libraries."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.schema import Space, slug
from trainables.base.digest import digest

if TYPE_CHECKING:
    from platform.search.board import Board
    from platform.search.journal import Study

HOLD_BACK_SECONDS = 4.0


def board_folder(run: Path, dataset: str) -> Path:
    """Each data set has a TensorBoard of its own, since their figures cannot be compared."""
    return run / "tune" / "boards" / f"{slug(dataset)}-{digest(dataset)}"


class Logs:
    """News is held back in a sweep's first seconds, much of which importing Optuna and TensorBoard would take."""

    def __init__(self, run: Run, space: Space) -> None:
        self._run, self._space = run, space
        self._held: list[tuple[Trial, list[dict[str, float]]]] = [(trial, []) for trial in run.trials.values()]
        self._due = time.monotonic() + HOLD_BACK_SECONDS
        self._boards: dict[str, Board] = {}
        self._studies: dict[tuple[str, int, str], Study] = {}

    def add(self, trial: Trial, curves: list[dict[str, float]]) -> None:
        """A trial has ended, or has come further. `curves` are all its learning curves' points so far."""
        self._held.append((trial, curves))
        if time.monotonic() > self._due:
            self._write()

    def flush(self) -> None:
        """The sweep has stopped: write all that is held back."""
        self._write()
        for study in self._studies.values():
            study.close()

    def _write(self) -> None:
        from platform.search.board import Board
        from platform.search.journal import new_studies

        run, held, self._held = self._run, self._held, []
        if not self._boards:
            self._studies = new_studies(run, self._space)
            infos = {info.data_name: info for info in run.infos}
            self._boards = {name: Board(board_folder(run.path, name), infos[name], self._space) for name in infos}
        for trial, curves in held:
            board, study = self._boards[trial.dataset], self._studies.get((trial.dataset, trial.fold, trial.method))
            board.curves(trial, curves)
            if trial.status != "stopped" and trial.method in run.info_of(trial).methods:
                board.result(trial)
                if study and not trial.variant:
                    study.tell(trial)
