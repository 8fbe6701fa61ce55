"""Writes a report: `front.csv`, the tables, the figures and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from platform.console import err, out
from platform.fronts.analysis import Analysis
from platform.fronts.study import StudyAnalysis
from platform.outputs import OutputFolder
from platform.reporting.answer import answer
from platform.reporting.data_tables import counts_table
from platform.reporting.study_answer import study_answer
from platform.reporting.study_tables import study_tables
from platform.reporting.table import ReportTable, spreadsheet_safe
from platform.reporting.tables import all_tables
from platform.store.folder import Run

if TYPE_CHECKING:
    from platform.reporting.canvas import Picture


@dataclass(frozen=True)
class Contents:
    """What a report says. The first sentence is its headline, in the terminal and on the page alike."""

    sentences: list[str]
    tables: list[ReportTable]
    pictures: list["Picture"]
    shown: str | None = None  # the name of the table that the terminal prints
    analysis: Analysis | None = None  # if the report is about one split


def build_report(runs: Sequence[Run], folder: Path, overwrite: bool = False) -> pd.DataFrame:
    """Write the report of these runs to `folder`, and return their front."""
    if folder.exists() and folder.samefile(runs[0].path):
        output = OutputFolder(folder, "report", overwrite=True)  # in a run's own folder these names are the report's
    else:
        output = OutputFolder(folder, "report", overwrite=overwrite)
    output.check(["front.csv", "report.html"])
    study = StudyAnalysis(runs)
    front = study.front_frame()
    output.write({"front.csv": front.map(spreadsheet_safe).to_csv(index=False)})
    from platform.reporting.page import report_page  # slow to import, and the front need not wait for that

    contents = _contents(study)
    for table in contents.tables:
        if table.name == contents.shown:
            out.print(table.terminal())
    files: dict[str, bytes | str] = {}
    files |= {f"tables/{name}": text for table in contents.tables for name, text in table.files().items()}
    files |= {f"figures/{name}": image for picture in contents.pictures for name, image in picture.files().items()}
    page = report_page(runs, contents.analysis, contents.sentences, contents.tables, contents.pictures)
    output.write(files | {"report.html": page})
    output.remove_outdated()  # an earlier report's table must not outlive its trials
    for run in runs:
        for name, cause in run.damaged.items():
            err.print(f"Warning: trial {name} is left out: {cause}. The sweep's command trains it again")
    out.print(f"{contents.sentences[0]}\nReport: {folder / 'report.html'}")
    return front


def _contents(study: StudyAnalysis) -> Contents:
    from platform.reporting.figures import all_figures
    from platform.reporting.pooled_figure import pooled_fronts

    first = study.folds[0]
    if len(study.folds) == 1 and first.entries:
        return Contents(answer(first), all_tables(first), all_figures(first), "front", first)
    if len(study.folds) == 1:
        return Contents(["No trial has finished."], [counts_table(first.info.data, first.info.min_group)], [])
    if not study.datasets:
        return Contents(["No trial has finished in every fold that has begun."], [], [])
    return Contents(study_answer(study), study_tables(study), pooled_fronts(study.datasets), "study")
