"""The group report on a labelled cohort, for a picked model or for anyone's scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from platform.fronts.groups import group_performance
from platform.fronts.privacy import Sharing, panel_counts
from platform.models.assessment import Assessment
from platform.models.records import Records
from platform.models.verdicts import MeasuredRows, Verdict
from platform.reporting.calibration import Curves
from platform.reporting.table import Number, ReportTable
from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.base.weights import at
from trainables.data.attributes import Attribute
from trainables.data.labels import Label
from trainables.data.weights import read_weights
from trainables.metrics.accuracy import are_probabilities
from trainables.metrics.constraints import Constraint, parse_constraints
from trainables.metrics.names import is_metric, title
from trainables.metrics.own import OwnMetric
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally


@dataclass(frozen=True)
class ScoredCohort:
    """Scores of some records, and how to judge them."""

    name: str  # of the model or the column
    records: Records
    scores: Scores
    label: Label
    attributes: list[Attribute]
    min_group: int
    constraints: list[Constraint] = field(default_factory=list)  # under which the model was picked
    objectives: Sequence[str] = ()  # by which it was chosen
    cost_ratio: float | None = None
    weight: str | None = None  # the column of row weights
    own: Sequence[OwnMetric] = ()
    only: Array | None = None  # a mask of the records to judge, if not all
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Evaluation:
    """What `platform.evaluate.run` returns."""

    metrics: pd.DataFrame  # by metric: value, lo, hi, noise_floor
    groups: pd.DataFrame  # each group's own performance
    verdicts: list[Verdict]  # one for each constraint
    sentences: list[str]  # the result, and then anything that limits it
    tables: list[ReportTable]
    curves: Curves  # of each group's calibration
    rows: int  # how many were measured
    # These three are among the sentences too.
    served_worse: list[str]
    unjudged: list[str]  # on the model's constraints that these records cannot measure
    notes: list[str]  # on the rows that are left out, and on any rounding


def column_scores(records: Records, column: str, label: Label, threshold: float | None) -> Scores:
    """A column of the records as scores, with alerts from `threshold` up."""
    if label.task == "multiclass":
        raise BadInput("one column of scores cannot rank several classes. Name one of them with --positive")
    score = records.source.table.numbers(column).values
    if np.isnan(score).any():
        raise BadInput(f"{records.source.table.place(column, np.isnan(score))}: the score is missing")
    if label.task == "regression":
        return Scores(score[:, None], score)
    if threshold is None and not are_probabilities(score):
        raise BadInput(f"column '{column}' holds no probabilities, so say where alerts begin with --threshold")
    return Scores(score[:, None], (score >= (0.5 if threshold is None else threshold)).astype(np.int64))


def evaluate_cohort(cohort: ScoredCohort, where: str | Iterable[str] | None) -> Evaluation:
    """Measure the labelled records, and judge the model's constraints and those of `where`."""
    panel, rows, without_label = _labelled(cohort)
    names = {attribute.name: attribute.groups for attribute in cohort.attributes}
    sharing = Sharing.of(panel_counts(panel, names).values(), cohort.min_group, overall=True)
    judged = MeasuredRows(panel, names, cohort.label.classes, sharing)
    scores = cohort.scores.at(rows)
    assessed = Assessment(cohort.name, judged, cohort.records.persons()[rows], scores)
    intervals, floor = assessed.intervals, assessed.floor

    known = list(filter(is_metric, intervals))
    constraints = [c for c in cohort.constraints if c.metric in known] + parse_constraints(where, known)
    unjudged = [f"{c} cannot be measured on these records." for c in cohort.constraints if c.metric not in known]
    verdicts = [judged.verdict(constraint, intervals, floor) for constraint in dict.fromkeys(constraints)]

    accuracy, gap = (["auroc", "balanced_accuracy"], "eo_max") if panel.classes else (["rmse"], "eddi_cont")
    missing = listing(judged.unmeasured(gap))
    if np.isnan(intervals[gap].value) and not verdicts:
        raise BadInput(
            f"{cohort.records.name} is too small to measure: "
            f"fewer than two groups have {cohort.min_group} rows of each label. It has too few for {missing}"
        )
    figures = ", ".join(f"{title(n)} {Number(sharing.figure(n, intervals[n].value))}" for n in [*accuracy, gap])
    noise = Number(sharing.figure(gap, floor[gap]))
    result = f"{cohort.name} on {len(rows):,} labelled records: {figures}, against a noise floor of {noise}."
    if missing:
        result += f" That gap leaves out {missing}, with too few rows."

    notes = judged.notes(without_label)
    metrics = pd.DataFrame(intervals.values(), list(intervals), ["value", "lo", "hi"])
    return Evaluation(
        metrics=metrics.assign(noise_floor=pd.Series(floor)),
        groups=pd.DataFrame(group_performance(panel, [scores], names)),
        verdicts=verdicts,
        sentences=[result, *cohort.notes, *(f"{v}." for v in verdicts), *unjudged, *assessed.served_worse, *notes],
        tables=assessed.tables(verdicts, cohort.objectives, {"Value": intervals}, "these records"),
        curves=assessed.calibration.curves(),
        rows=len(rows),
        served_worse=assessed.served_worse,
        unjudged=unjudged,
        notes=notes,
    )


def _labelled(cohort: ScoredCohort) -> tuple[Panel, Array, int]:
    """The panel of the records to judge, which they are, and how many records have no label."""
    records, label = cohort.records, cohort.label
    y = records.labels(label)
    weights, weightless = read_weights(records.source.table, cohort.weight, records.people, y)
    rows = np.flatnonzero(~np.isnan(y) & ~weightless & (True if cohort.only is None else cohort.only))
    if len(np.unique(y[rows])) < 2:
        raise BadInput(f"label '{label.column}' has only one class in {records.name}")
    panel = Panel(
        y=y[rows].astype(np.int64 if label.classes else np.float64),
        groups=records.groups(cohort.attributes)[rows],
        attributes=[attribute.name for attribute in cohort.attributes],
        classes=len(label.classes),
        covariates=np.zeros((len(rows), 0)),
        min_group=cohort.min_group,
        tally=Tally(at(weights, rows)),
        cost_ratio=cohort.cost_ratio,
        own=cohort.own,
    )
    panel.check_own_metrics()
    return panel, rows, int(np.isnan(y).sum())
