"""Writes a report: `front.csv`, the tables, the figures and the page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from platform.console import err, out
from platform.fronts.analysis import Analysis
from platform.outputs import OutputFolder
from platform.reporting.answer import answer
from platform.reporting.data_tables import counts_table
from platform.reporting.table import spreadsheet_safe
from platform.reporting.tables import all_tables
from platform.store.folder import Run


def build_report(runs: Sequence[Run], folder: Path, overwrite: bool = False) -> pd.DataFrame:
    """Write the report of these runs to `folder`, and return their front."""
    if folder.exists() and folder.samefile(runs[0].path):
        output = OutputFolder(folder, "report", overwrite=True)  # in a run's own folder these names are the report's
    else:
        output = OutputFolder(folder, "report", overwrite=overwrite)
    output.check(["front.csv", "report.html"])
    analysis = Analysis(runs)
    front = analysis.front_frame()
    output.write({"front.csv": front.map(spreadsheet_safe).to_csv(index=False)})
    from platform.reporting.figures import all_figures  # slow to import, and the front need not wait for that
    from platform.reporting.page import report_page

    if analysis.entries:
        sentences, tables, pictures = answer(analysis), all_tables(analysis), all_figures(analysis)
        out.print(next(table for table in tables if table.name == "front").terminal())
    else:
        sentences, tables, pictures = (
            ["No trial has finished."],
            [counts_table(analysis.info.data, analysis.info.min_group)],
            [],
        )
    files: dict[str, bytes | str] = {f"tables/{name}": text for table in tables for name, text in table.files().items()}
    files |= {f"figures/{name}": image for picture in pictures for name, image in picture.files().items()}
    page = report_page(runs, analysis if analysis.entries else None, sentences, tables, pictures)
    output.write(files | {"report.html": page})
    output.remove_outdated()  # an earlier report's table must not outlive its trials
    for run in runs:
        for name, cause in run.damaged.items():
            err.print(f"Warning: trial {name} is left out: {cause}. The sweep's command trains it again")
    out.print(f"{sentences[0]}\nReport: {folder / 'report.html'}")
    return front
