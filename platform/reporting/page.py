"""`report.html`: one file that works offline, carries its own tables and figures, and holds aggregates only."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from platform.reporting.canvas import Picture
from platform.reporting.data_tables import shared_warnings
from platform.reporting.fronts_view import FrontsView
from platform.reporting.glossary import meaning, spelled_out
from platform.reporting.headline import and_list, headline
from platform.reporting.page_data import page_data
from platform.reporting.table import ReportTable
from platform.store.folder import Run

HERE = Path(__file__).parent
OPEN_TABLES = 2  # in a report, the tables after these are folded


class Problem(NamedTuple):
    """A trial that gave no results, and why."""

    trial: str
    status: str
    cause: str


@dataclass(frozen=True)
class Reproduction:
    """What it takes to make a run again."""

    space: str  # as YAML
    fingerprints: dict[str, str]  # of each data set
    versions: dict[str, str]


def render(heading: str, sentences: Sequence[str], tables: Sequence[ReportTable], **sections: Any) -> str:
    """A page that opens with `sentences`, of which the first is the answer. `sections` are a report's further parts."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True)
    environment.filters["data_url"] = _data_url
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":"), "allow_nan": False}
    defaults = {"open_tables": len(tables), "pictures": []}
    return environment.get_template("page.html").render(
        heading=heading,
        sentences=sentences,
        tables=tables,
        style=(HERE / "page.css").read_text("utf-8"),
        script=(HERE / "page.js").read_text("utf-8"),
        **defaults | sections,
    )


def report_page(
    runs: Sequence[Run],
    views: list[FrontsView],
    sentences: list[str],
    tables: list[ReportTable],
    pictures: list[Picture],
    folder: Path,
    full: bool = False,
) -> str:
    """The report on these runs, for writing to `folder`. `views` has each data set that has results."""
    datasets = page_data(views, folder, full)  # first, since reading the trials may find a damaged one
    metrics = dict.fromkeys(name.partition(".")[0] for view in views for name in view.metrics)
    answer = sentences[0]
    for opening in (headline(view.pooled.finding) for view in views[1:] if view.pooled):
        answer = answer.replace(f" {opening}", f"\n\n{opening}")  # a paragraph for each data set
    return render(
        f"{and_list(list(dict.fromkeys(run.info.name for run in runs)))} on {and_list(list(runs[0].datasets))}",
        [answer, *sentences[1:]],
        tables,
        open_tables=OPEN_TABLES,
        datasets=datasets,
        plotly=_plotly_source() if views else "",
        pictures=pictures,
        glossary={spelled_out(name): meaning(name) for name in metrics if meaning(name)},
        problems=_problems(runs, views),
        pruned=sum(trial.status == "pruned" for run in runs for trial in run.trials.values()),
        warnings=_warnings(runs[0], views),
        reproductions=[_reproduction(run) for run in runs],
    )


def _problems(runs: Sequence[Run], views: list[FrontsView]) -> list[Problem]:
    trials = [trial for run in runs for trial in run.trials.values() if trial.status in ("failed", "stopped")]
    problems = [Problem(trial.name, trial.status, trial.error or "") for trial in trials]
    problems += [Problem(name, "damaged", cause) for run in runs for name, cause in run.damaged.items()]
    for entry in (entry for view in views for fold in view.folds for entry in fold.entries):
        if error := (entry.run.audit(entry.knee.name) or {}).get("error"):
            problems.append(Problem(entry.knee.name, "audit failed", error))
    return problems


def _warnings(run: Run, views: list[FrontsView]) -> list[str]:
    datasets = run.datasets
    found = [(name, warning) for name, folds in datasets.items() for warning in shared_warnings(folds[0].info.data)]
    found += [(view.info.data_name, view.sharing.note.rstrip(".")) for view in views if view.sharing.rounds]
    return [f"on {name}, {warning}" if len(datasets) > 1 else warning for name, warning in found]


def _reproduction(run: Run) -> Reproduction:
    """Each fold stores the space with its own data set alone, so the whole space is put together again."""
    infos = {name: folds[0].info for name, folds in run.datasets.items()}
    space = run.info.space.model_dump(mode="json")
    if len(infos) > 1:
        space["data"] = [info.space.data for info in infos.values()]
    if any(info.objectives != run.info.objectives for info in infos.values()):
        space["objectives"] = None  # each data set then takes those that suit it
    return Reproduction(
        yaml.safe_dump(space, sort_keys=False, allow_unicode=True, default_flow_style=None),
        {name: info.data.fingerprint for name, info in infos.items()},
        run.info.versions,
    )


def _data_url(content: str | bytes, kind: str = "application/octet-stream") -> str:
    """An address that holds the file itself, so that a link to it works wherever the page is sent."""
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{kind};base64,{encoded.decode()}"


def _plotly_source() -> str:
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data").joinpath("plotly.min.js").read_text("utf-8")
