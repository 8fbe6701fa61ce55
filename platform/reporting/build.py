"""Writes a report: `front.csv`, the tables, the figures and the page."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from platform.cli import err, out
from platform.fronts.analysis import Analysis
from platform.reporting.answer import answer
from platform.reporting.data_tables import counts_table
from platform.reporting.table import spreadsheet_safe
from platform.reporting.tables import all_tables
from platform.store.folder import Run
from trainables.base.saving import write_whole

WRITTEN = ".written.json"  # lists the files of the last report, so that only those are ever removed


def build_report(runs: Sequence[Run], folder: Path) -> pd.DataFrame:
    analysis = Analysis(runs)
    front = analysis.front_frame()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(folder / "front.csv", front.map(spreadsheet_safe).to_csv(index=False))
    from platform.reporting.figures import all_figures  # slow to import, and the front need not wait for that
    from platform.reporting.page import report_page

    if analysis.entries:
        sentences, tables, pictures = answer(analysis), all_tables(analysis), all_figures(analysis)
        out.print(next(table for table in tables if table.name == "front").terminal())
    else:
        sentences, tables, pictures = ["No trial has finished."], [counts_table(analysis.info.data)], []
    _replace(folder / "tables", {name: text for table in tables for name, text in table.files().items()})
    _replace(folder / "figures", {name: image for picture in pictures for name, image in picture.files().items()})
    page = report_page(runs, analysis if analysis.entries else None, sentences, tables, pictures)
    write_whole(folder / "report.html", page)
    for run in runs:
        for name, cause in run.damaged.items():
            err.print(f"Warning: trial {name} is left out: {cause}. The sweep's command trains it again")
    out.print(f"{sentences[0]}\nReport: {folder / 'report.html'}")
    return front


def _replace(folder: Path, files: Mapping[str, bytes | str]) -> None:
    """An earlier report's table must not outlive its trials, and a user's own file must stay."""
    folder.mkdir(mode=0o700, exist_ok=True)
    earlier = json.loads((folder / WRITTEN).read_bytes()) if (folder / WRITTEN).exists() else []
    for name in set(earlier) - set(files):
        (folder / Path(name).name).unlink(missing_ok=True)
    for name, content in {**files, WRITTEN: json.dumps(list(files))}.items():
        write_whole(folder / name, content)
