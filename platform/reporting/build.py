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

if TYPE_CHECKING:
    from platform.reporting.canvas import Picture


@dataclass(frozen=True)
class Contents:
    """What a report says. The first sentence is its headline, in the terminal and on the page alike."""

    sentences: list[str]
    tables: list[ReportTable]
    pictures: list["Picture"]
    views: list[FrontsView]  # one for each data set that has results


def build_report(runs: Sequence[Run], folder: Path, overwrite: bool = False, full: bool = False) -> pd.DataFrame:
    """Write the report of these runs to `folder`, and return their front. `full` is as in `report.run`."""
    if folder.exists() and folder.samefile(runs[0].path):
        output = OutputFolder(folder, "report", overwrite=True)  # in a run's own folder these names are the report's
    else:
        output = OutputFolder(folder, "report", overwrite=overwrite)
    output.check(["front.csv", "report.html"])
    study = StudyAnalysis(runs)
    front = study.front_frame()
    output.write({"front.csv": front.map(spreadsheet_safe).to_csv(index=False)})
    from platform.reporting.page import report_page  # slow to import, and the front need not wait for that

    contents = _contents(study, full)
    files: dict[str, bytes | str] = {}
    files |= {f"tables/{name}": text for table in contents.tables for name, text in table.files().items()}
    files |= {f"figures/{name}": image for picture in contents.pictures for name, image in picture.files().items()}
    page = report_page(runs, contents.views, contents.sentences, contents.tables, contents.pictures, folder, full)
    output.write(files | {"report.html": page})
    output.remove_outdated()  # an earlier report's table must not outlive its trials
    for run in runs:
        for name, cause in run.damaged.items():
            err.print(f"Warning: trial {name} is left out: {cause}. The sweep's command trains it again")
    print_ending(contents.views, contents.sentences[0], folder / "report.html")
    return front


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
