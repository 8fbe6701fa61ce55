"""Writes a report: `front.csv`, the tables, the figures and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from platform.console import err
from platform.fronts.study import StudyAnalysis
from platform.outputs import OutputFolder
from platform.reporting.answer import answer
from platform.reporting.data_tables import counts_table
from platform.reporting.fronts_view import FrontsView, pooled_view, split_view
from platform.reporting.study_answer import study_answer
from platform.reporting.study_tables import study_tables
from platform.reporting.table import ReportTable, spreadsheet_safe
from platform.reporting.tables import all_tables
from platform.reporting.terminal import print_ending
from platform.store.folder import Run
from trainables.base.errors import listing

if TYPE_CHECKING:
    from platform.reporting.canvas import Picture

FRONT, PAGE = "front.csv", "report.html"


@dataclass(frozen=True)
class Contents:
    """What a report says. The first sentence is its headline, in the terminal and on the page alike."""

    sentences: list[str]
    tables: list[ReportTable]
    pictures: list["Picture"]
    views: list[FrontsView]  # one for each data set that has results


def build_report(runs: Sequence[Run], folder: Path, overwrite: bool = False, full: bool = False) -> pd.DataFrame:
    """Write the report of these runs to `folder`, and return their front. `full` is as in `report.run`."""
    output = OutputFolder(folder, "report", overwrite=overwrite)
    # In a run's own folder, the report makes way for the user's files. Anywhere else it refuses to replace them.
    makes_way = not overwrite and folder.exists() and folder.samefile(runs[0].path)
    if not makes_way:
        output.check([FRONT, PAGE])
    study = StudyAnalysis(runs)
    front = study.front_frame()
    files: dict[str, bytes | str] = {FRONT: front.map(spreadsheet_safe).to_csv(index=False)}
    if not any((folder / name).exists() for name in (FRONT, PAGE, "tables")):  # there is no report to mix it with
        output.write(files)
    from platform.reporting.page import report_page  # slow to import, and the front need not wait for that

    contents = _contents(study, full)
    files |= {f"tables/{name}": text for table in contents.tables for name, text in table.files().items()}
    files |= {f"figures/{name}": image for picture in contents.pictures for name, image in picture.files().items()}
    page = report_page(runs, contents.views, contents.sentences, contents.tables, contents.pictures, folder, full)
    files[PAGE] = page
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
    print_ending(contents.views, contents.sentences[0], folder / names[PAGE])
    return front


def _free_name(output: OutputFolder, name: str) -> str:
    """The name itself or, if the user has edited that file, one such as `tables/methods.new.tex`."""
    while output.is_users(name):
        stem, _, suffix = name.rpartition(".")
        name = f"{stem}.new.{suffix}"
    return name


def _contents(study: StudyAnalysis, full: bool) -> Contents:
    from platform.reporting.figures import split_figures, study_figures

    first = study.folds[0]
    if len(study.folds) == 1 and first.entries:
        view = split_view(first)
        return Contents(answer(first), all_tables(first), split_figures(view, full), [view])
    if len(study.folds) == 1:
        return Contents(["No trial has finished."], [counts_table(first.info.data, first.info.min_group)], [], [])
    if not study.datasets:
        return Contents(["No trial has finished in every fold that has begun."], [], [], [])
    views = [pooled_view(dataset) for dataset in study.datasets]
    return Contents(study_answer(study), study_tables(study), study_figures(views, full), views)
