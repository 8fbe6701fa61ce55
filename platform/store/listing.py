"""What a list of runs says about each."""

import html
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from platform.store.folder import RUN, read_run_file, read_trials
from platform.store.writer import is_held
from trainables.base.errors import BadInput


class RunSummary(NamedTuple):
    """One run in a list."""

    folder: str
    data: str
    space: str
    state: str
    answer: str


def find_runs(folder: Path) -> list[Path]:
    """The run folders at any depth, the latest first."""
    found = []
    for parent, folders, files in os.walk(folder):
        if RUN in files:
            found.append(Path(parent))
            folders.clear()
    return sorted(found, key=lambda path: -(path / RUN).stat().st_mtime)


def summarise(path: Path) -> RunSummary:
    """From `run.json`, the trials' records and the page. No scores are read."""
    try:
        file = read_run_file(path)
    except BadInput as error:
        return RunSummary(str(path), "", "", f"unreadable: {error}", "")
    left_out, ended = set(file.trials_left_out), Counter[tuple[str, int, str]]()
    for name, trial in read_trials(path, file)[0].items():
        lacks_seeds = trial.status == "ok" and len(trial.results.seeds) < file.space.seeds
        unfinished = trial.status == "stopped" or lacks_seeds or trial.worth_retrying
        if name not in left_out and not trial.variant and not unfinished:
            ended[trial.dataset, trial.fold, trial.method] += 1
    budgets = {(*info.key, name): method.budget for info in file.folds for name, method in info.methods.items()}
    done, total = sum(min(ended[key], budget) for key, budget in budgets.items()), sum(budgets.values())
    state = "running" if is_held(path) else "finished" if done == total else "unfinished"
    data = ", ".join(dict.fromkeys(info.data_name for info in file.folds))
    if file.space.folds:
        data += f" ({file.space.folds} folds)"
    return RunSummary(str(path), data, file.name, f"{state} ({done} of {total} trials)", _answer(path))


def _answer(path: Path) -> str:
    page = path / "report.html"
    found = re.search(r'<p id="answer">(.*?)</p>', page.read_text("utf-8"), re.DOTALL) if page.exists() else None
    return html.unescape(found[1]) if found else ""
