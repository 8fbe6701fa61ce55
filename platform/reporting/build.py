"""Writes a report: `front.csv`, the tables, the figures and the page."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from platform.console import err
from platform.fronts.pairing import paired_folds
from platform.fronts.study import StudyAnalysis
from platform.outputs import OutputFolder
from platform.reporting.table import spreadsheet_safe
from platform.store.folder import DamagedTrial, Run
from trainables.base.errors import listing

FRONT, PAGE = "front.csv", "report.html"


def build_report(runs: Sequence[Run], folder: Path, overwrite: bool = False, full: bool = False) -> pd.DataFrame:
    """Write the report of these runs to `folder`, and return their front. `full` is as in `report.run`."""
    output = OutputFolder(folder, "report", overwrite=overwrite)
    # In a run's own folder, the report makes way for the user's files. Anywhere else it refuses to replace them.
    makes_way = not overwrite and folder.exists() and folder.samefile(runs[0].path)
    if not makes_way:
        output.check([FRONT, PAGE])
    folds = paired_folds(runs)
    while True:  # a trial found to be damaged is set aside, which may change the front
        with suppress(DamagedTrial):
            study = StudyAnalysis(folds)
            front = study.front_frame()
            files: dict[str, bytes | str] = {FRONT: front.map(spreadsheet_safe).to_csv(index=False)}
            if not any((folder / name).exists() for name in (FRONT, PAGE, "tables")):  # no report to mix it with
                output.write({FRONT: files.pop(FRONT)})
            from platform.reporting import answer, page, terminal  # slow to import, and the front need not wait

            answers = answer.answers(study)
            files |= page.report_files(runs, study, answers, folder, full)
            break
    names = {name: _free_name(output, name) if makes_way else name for name in files}
    output.write({names[name]: content for name, content in files.items()})
    output.remove_outdated()  # an earlier report's table must not outlive its trials
    if kept := [name for name in files if names[name] != name]:
        err.print(
            f"Note: {listing(kept, 3)} may hold your edits, so the report's own has .new in its name. "
            "To replace yours, run report with --overwrite"
        )
    for run in runs:
        for name, cause in run.damaged.items():
            err.print(f"Warning: trial {name} is left out: {cause}. The sweep's command trains it again")
    terminal.print_ending(study, answers, folder / names[PAGE])
    return front


def _free_name(output: OutputFolder, name: str) -> str:
    """The name itself or, if the user has edited that file, one such as `tables/methods.new.tex`."""
    while output.is_users(name):
        stem, _, suffix = name.rpartition(".")
        name = f"{stem}.new.{suffix}"
    return name
