"""`report.html`: one page that works offline, and holds aggregates only."""

import base64
import math
import shlex
from collections.abc import Sequence
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import yaml

from platform.fronts.analysis import Analysis, MethodFront
from platform.reporting.canvas import COLOURS, Picture
from platform.reporting.data_tables import shared_warnings
from platform.reporting.table import ReportTable, setting_text
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.metrics.names import title

SYMBOLS = ("circle", "square", "triangle-up", "diamond", "triangle-down", "pentagon", "star")


def render(heading: str, sentences: Sequence[str], tables: Sequence[ReportTable], **sections: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    return template.render(heading=heading, sentences=sentences, tables=tables, **sections)


def report_page(
    runs: Sequence[Run],
    analysis: Analysis | None,
    sentences: list[str],
    tables: list[ReportTable],
    pictures: list[Picture],
) -> str:
    problems: list[tuple[str, str, str]] = [
        (t.name, t.status, t.error or "") for run in runs for t in run.trials.values() if t.status != "ok"
    ]
    problems += [(name, "damaged", cause) for run in runs for name, cause in run.damaged.items()]
    audits = [(entry.knee.name, entry.run.audit(entry.knee.name)) for entry in (analysis.entries if analysis else [])]
    problems += [(name, "audit failed", audit["error"]) for name, audit in audits if audit and "error" in audit]
    return render(
        f"{' and '.join(dict.fromkeys(run.info.name for run in runs))} on {runs[0].info.data_name}",
        sentences,
        tables,
        plot=analysis and _plot(analysis),
        plotly=analysis and _plotly_source(),
        pictures=[(picture, base64.b64encode(picture.png).decode()) for picture in pictures],
        problems=problems,
        warnings=shared_warnings(runs[0].info.data),
        runs=[
            (run, yaml.safe_dump(run.info.space, sort_keys=False, allow_unicode=True, default_flow_style=None))
            for run in runs
        ],
    )


def _plotly_source() -> str:
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data").joinpath("plotly.min.js").read_text("utf-8")


def _plot(analysis: Analysis) -> dict[str, Any]:
    """Plotly reads a little HTML in its labels, so these are escaped."""
    names = [analysis.objectives[0], *analysis.fairness_metrics]

    def point(entry: MethodFront, trial: Trial, on_front: bool) -> dict[str, Any]:
        values = {n: analysis.interval(entry, trial, n) if on_front else [trial.mean("test", n)] for n in names}
        settings = [f"{key} = {setting_text(value)}" for key, value in entry.run.config(trial).items()]
        command = f"python -m platform.pick {shlex.quote(str(entry.run.path))} --trial {trial.name} --out model"
        command = "" if entry is analysis.constant else command
        notes = ["only predicts the majority"] * trial.majority + ["the knee"] * (trial is entry.knee)
        return {
            "values": {n: [round(v, 7) if math.isfinite(v) else None for v in found] for n, found in values.items()},
            "text": "<br>".join(escape(line, quote=False) for line in [trial.name, *notes, *settings, command]),
            "command": command,
            "knee": trial is entry.knee,
        }

    methods = []
    for place, entry in enumerate(analysis.everyone):
        chosen = {trial.name for trial in entry.front}
        methods.append({
            "name": escape(entry.label(), quote=False),
            "colour": "#666" if entry is analysis.constant else COLOURS[place % len(COLOURS)],
            "symbol": "x" if entry is analysis.constant else SYMBOLS[place % len(SYMBOLS)],
            "constant": entry is analysis.constant,
            "front": [point(entry, trial, True) for trial in entry.front],
            "others": [point(entry, trial, False) for trial in entry.trials if trial.name not in chosen],
        })  # fmt: skip
    floor = {name: value for name, value in analysis.floor.items() if math.isfinite(value)}
    metrics = [{"name": name, "title": title(name), "label": escape(title(name), quote=False)} for name in names]
    return {
        "accuracy": metrics[0],
        "gaps": metrics[1:],
        "floor": floor,
        "methods": methods,
        "objectives": analysis.objectives,
    }
