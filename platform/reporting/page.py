"""`report.html`: one file that works offline, carries its own tables and figures, and holds aggregates only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import yaml

from platform.fronts.study import StudyAnalysis
from platform.reporting.answer import Answer
from platform.reporting.data_tables import shared_warnings
from platform.reporting.departures import departures_note
from platform.reporting.figures import all_figures
from platform.reporting.glossary import meaning, spelled_out
from platform.reporting.page_data import page_data
from platform.reporting.study_tables import all_tables
from platform.reporting.templates import HERE, filled
from platform.store.folder import Run
from search_spaces.schema import slug
from trainables.base.errors import and_list

OPEN_TABLES = 2  # the tables after these are folded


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


def report_files(
    runs: Sequence[Run], study: StudyAnalysis, answers: Sequence[Answer], folder: Path, full: bool = False
) -> dict[str, str | bytes]:
    """The tables, the figures and the page that holds them all, by their names in `folder`."""
    tables, pictures = all_tables(study), all_figures(study, full)
    metrics = dict.fromkeys(name.partition(".")[0] for analysis in study.datasets for name in analysis.plotted)
    answers = [_for_files(own, data, study) for own, data in zip(answers, study.by_dataset, strict=True)]
    every = [*tables, *(own.table for own in answers if own.table)]
    files: dict[str, str | bytes] = {f"tables/{name}": text for own in every for name, text in own.files().items()}
    files |= {f"figures/{name}": image for picture in pictures for name, image in picture.files().items()}
    files["report.html"] = filled(
        "page.html",
        heading=f"{and_list(list(dict.fromkeys(run.info.name for run in runs)))} on {and_list(list(study.by_dataset))}",
        answers=answers,
        terms={term: text for own in answers for term, text in own.terms.items()},
        details=list(dict.fromkeys(sentence for own in answers for sentence in own.details)),
        tables=tables,
        open_tables=OPEN_TABLES,
        script=(HERE / "page.js").read_text("utf-8"),
        datasets=page_data(study.datasets, folder, full),
        plotly=_plotly_source() if study.datasets else "",
        pictures=pictures,
        glossary={spelled_out(name): meaning(name) for name in metrics if meaning(name)},
        problems=_problems(runs, study),
        pruned=sum(trial.status == "pruned" for run in runs for trial in run.trials.values()),
        warnings=_warnings(study),
        reproductions=[_reproduction(run) for run in runs],
    )
    return files


def _for_files(answer: Answer, data: str, study: StudyAnalysis) -> Answer:
    """Its table is saved as the others are: under its data set's name in a study, and with what ran."""
    if (table := answer.table) is None:
        return answer
    name = table.name if study.is_single else f"{table.name}_{slug(data)}"
    return replace(answer, table=replace(table, name=name, what_ran=departures_note(study.folds, table)))


def _problems(runs: Sequence[Run], study: StudyAnalysis) -> list[Problem]:
    trials = [trial for run in runs for trial in run.trials.values() if trial.status in ("failed", "stopped")]
    problems = [Problem(trial.name, trial.status, trial.error or "") for trial in trials]
    problems += [Problem(name, "damaged", cause) for run in runs for name, cause in run.damaged.items()]
    for entry in (entry for fold in study.folds for entry in fold.entries):
        if error := (entry.run.audit(entry.knee.name) or {}).get("error"):
            problems.append(Problem(entry.knee.name, "audit failed", error))
    return problems


def _warnings(study: StudyAnalysis) -> list[str]:
    datasets = study.by_dataset
    found = [(name, warning) for name in datasets for warning in shared_warnings(study.described(name))]
    found += [(own.name, own.sharing.note.rstrip(".")) for own in study.datasets if own.sharing.rounds]
    return [f"on {name}, {warning}" if len(datasets) > 1 else warning for name, warning in found]


def _reproduction(run: Run) -> Reproduction:
    """Each fold stores the space with its own data set alone, so the whole space is put together again."""
    infos = {name: folds[0].info for name, folds in run.datasets.items()}
    space = run.info.space.model_dump(mode="json")
    if run.own:
        space["metrics"] = list(run.info.own_metrics)
    if len(infos) > 1:
        space["data"] = [info.space.data for info in infos.values()]
    space["folds"] = next((info.space.folds for info in infos.values() if not info.sites), None)
    if any(info.objectives != run.info.objectives for info in infos.values()):
        space["objectives"] = None  # each data set then takes those that suit it
    return Reproduction(
        yaml.safe_dump(space, sort_keys=False, allow_unicode=True, default_flow_style=None),
        {name: info.data.fingerprint for name, info in infos.items()},
        run.info.versions,
    )


def _plotly_source() -> str:
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data").joinpath("plotly.min.js").read_text("utf-8")
