"""The group report on a new labelled cohort, for a picked model or for anyone's scores."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from platform.cli import out
from platform.fronts.groups import group_performance
from platform.fronts.intervals import Bootstrap, metric_interval
from platform.models.card import metrics_table
from platform.models.records import Records
from platform.reporting.data_tables import groups_table
from platform.reporting.page import render
from trainables.base.errors import BadInput
from trainables.base.saving import write_whole
from trainables.data.attributes import Attribute
from trainables.data.cohort import per_record
from trainables.data.labels import Label
from trainables.data.series import read_ids
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import title
from trainables.metrics.panel import Panel, Scores


@dataclass(frozen=True)
class Evaluation:
    metrics: pd.DataFrame  # by metric: value, lo, hi, noise_floor
    groups: pd.DataFrame


def column_scores(records: Records, column: str, label: Label, threshold: float | None) -> Scores:
    if label.task == "multiclass":
        raise BadInput("one column of scores cannot rank several classes. Name one of them with --positive")
    score = records.source.table.numbers(column).values
    if np.isnan(score).any():
        raise BadInput(f"column '{column}', row {np.isnan(score).argmax() + 1}: the score is missing")
    if label.task == "regression":
        return Scores(score[:, None], score)
    if threshold is None and (score.min() < 0 or score.max() > 1):
        raise BadInput(f"column '{column}' holds no probabilities, so say where alerts begin with --threshold")
    return Scores(score[:, None], (score >= (0.5 if threshold is None else threshold)).astype(np.int64))


def group_report(
    name: str,
    records: Records,
    scores: Scores,
    label: Label,
    attributes: list[Attribute],
    id_column: str | None,
    min_group: int,
    folder: Path | None,
) -> Evaluation:
    table = records.source.table
    records.require([label.column])
    y = per_record(records.people, label.column, label.read(table))
    rows = np.flatnonzero(~np.isnan(y))
    if len(np.unique(y[rows])) < 2:
        raise BadInput(f"label '{label.column}' has only one class in {records.name}")
    person = read_ids(table, id_column) if id_column and id_column in table and not records.people else records.rows
    names = {attribute.name: attribute.groups for attribute in attributes}
    y = y[rows].astype(np.int64 if label.classes else np.float64)
    panel = Panel(
        y, records.groups(attributes)[rows], list(names), len(label.classes), np.zeros((len(y), 0)), min_group
    )
    scores = Scores(scores.score[rows], scores.decision[rows])
    samples = Bootstrap(panel, person[rows]).samples([scores])
    if scores.score.min() < 0 or scores.score.max() > 1:
        samples = {metric: found for metric, found in samples.items() if metric not in ("brier", "ece")}
    intervals = {metric: metric_interval(metric, found) for metric, found in samples.items()}
    floor, groups = noise_floor(panel, scores), group_performance(panel, [scores], names)
    if label.classes and "ece" not in intervals:
        groups = [group | {"ece": np.nan} for group in groups]

    accuracy, gap = ("auroc", "eo") if label.classes else ("rmse", "eddi_cont")
    if np.isnan(intervals[gap].value):
        raise BadInput(
            f"{records.name} is too small to measure: fewer than two groups have {min_group} rows of each label"
        )
    sentence = (
        f"On {len(y):,} labelled records, {name} has {title(accuracy)} {intervals[accuracy].value:.3f} and "
        f"{title(gap)} {intervals[gap].value:.3f}, against a noise floor of {floor[gap]:.3f}."
    )
    tables = [
        metrics_table({"Value": intervals}, floor, "With 95% intervals over people."),
        groups_table({name: groups}, ""),
    ]
    if folder:
        if (folder / "run.json").exists():
            raise BadInput(f"{folder} holds a run, whose report this would replace. Choose another --out")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = {file: text for found in tables for file, text in found.files().items()}
        for file, text in (
            files | {"report.html": render(f"{name} on {Path(records.name).name}", [sentence], tables)}
        ).items():
            write_whole(folder / file, text)
        out.print(tables[1].terminal())
        out.print(f"{sentence}\nReport: {folder / 'report.html'}")
    metrics = pd.DataFrame(intervals.values(), list(intervals), ["value", "lo", "hi"])
    return Evaluation(metrics.assign(noise_floor=pd.Series(floor)), pd.DataFrame(groups))
