"""One model on rows that had no part in choosing it: the figures and tables of a card and of `evaluate`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import ALPHA, Bootstrap, Interval, metric_interval
from platform.models.served import served_worse
from platform.models.verdicts import MeasuredRows, Verdict, verdicts_table
from platform.reporting.calibration import GroupCalibration
from platform.reporting.data_tables import groups_table, shared_table
from platform.reporting.glossary import meaning
from platform.reporting.table import Cell, Number, ReportTable, digits_for
from trainables.base.arrays import Array
from trainables.base.errors import listing
from trainables.base.weights import effective_rows
from trainables.metrics.accuracy import are_probabilities
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import is_metric, is_own, metric, title
from trainables.metrics.panel import Scores

# For each task, the metrics that a reader needs most come first.
MAIN_METRICS = {
    "binary": "auroc sensitivity specificity tpr_gap fpr_gap precision dp_ratio ece calibration_gap alert_rate",
    "multiclass": "accuracy balanced_accuracy eo_max auroc macro_f1 min_sensitivity dp ece calibration_gap",
    "regression": "rmse mae eddi_cont coverage coverage_gap interval_width width_gap crps partial_corr",
    "graph": "snd cpd",
}
MAIN_COUNT, FEWEST_USUAL = 10, 7  # the user's metrics push the usual ones out, down to this many
OPEN_TABLES = ("main_metrics", "groups")  # the others are folded away


def main_metrics(measured: Mapping[str, Interval], classes: int, asked: Iterable[str]) -> list[str]:
    """The ten or so metrics that fit the task, with those that the user `asked` for or wrote, in `measured`'s order."""
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    own = {*asked, "cost", *filter(is_own, measured)} & measured.keys()
    usual = [name for name in f"{MAIN_METRICS['graph']} {MAIN_METRICS[task]}".split() if name in measured]
    usual = [name for name in usual if not np.isnan(measured[name].value)]
    chosen = own | set(usual[:FEWEST_USUAL])
    chosen |= set([name for name in usual if name not in chosen][: max(MAIN_COUNT - len(chosen), 0)])
    return [name for name in measured if name in chosen]


@dataclass(frozen=True)
class Assessment:
    """Its intervals are exact. Its sentences and tables may be shared."""

    name: str  # of the model
    rows: MeasuredRows
    person: Array
    scores: Scores

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.rows.panel, self.person)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Of every metric. Scores that are no probabilities have no calibration."""
        samples, everyone = self._bootstrap.samples([self.scores]), np.ones(len(self.person), bool)
        absent = () if are_probabilities(self.scores.score) else ("brier", "ece", "calibration_gap")
        return {
            name: self._interval(name, own, everyone) for name, own in samples.items() if not name.startswith(absent)
        }

    @cached_property
    def group_intervals(self) -> dict[GroupFigure, Interval]:
        """Of each group's figures that rest on enough rows."""
        codes, names = dict(zip(self.rows.groups, self.rows.panel.groups.T, strict=True)), self.rows.groups
        found = {}
        for figure, samples in group_samples(self._bootstrap, [self.scores], names).items():
            groups = names[figure.attribute]
            code = groups.index(figure.group) if figure.group in groups else -1
            found[figure] = self._interval(figure.metric, samples, codes[figure.attribute] == code)
        return found

    def _interval(self, name: str, samples: Array, rows: Array) -> Interval:
        """No resampling moves a rate of 0 or 1, so there the other limit is the exact binomial one."""
        found, panel = metric_interval(name, samples), self.rows.panel
        is_rate = name in ("sensitivity", "specificity", "precision", "alert_rate", "accuracy", "auroc", "coverage")
        if not (is_rate and min(found.value, 1 - found.value) < 1e-9):
            return found
        if name == "auroc" or (panel.classes > 2 and name != "accuracy"):
            rows = min((rows & (panel.y == label) for label in np.unique(panel.y[rows])), key=np.count_nonzero)
        elif name in ("sensitivity", "specificity", "precision"):
            rows = rows & ((self.scores.decision if name == "precision" else panel.y) == (name != "specificity"))
        weights = np.bincount(self.person[rows], panel.tally.of(rows).weights)  # of each person
        limit = (ALPHA / 2) ** (1 / float(effective_rows(np.zeros(len(weights), int), weights)[0]))
        if name == "auroc":  # which is not otherwise rounded to hide a count
            limit = self.rows.sharing.figure("sensitivity", limit, of_group=True, rounding=np.floor)
        return found._replace(low=limit, high=1.0) if found.value > 0.5 else found._replace(low=0.0, high=1 - limit)

    @cached_property
    def floor(self) -> dict[str, float]:
        """Each gap's noise floor."""
        return noise_floor(self.rows.panel, self.scores, person=self.person)

    @cached_property
    def calibration(self) -> GroupCalibration:
        """Of each group."""
        return GroupCalibration(self._bootstrap, {self.name: [self.scores]}, self.rows.groups, self.rows.sharing)

    @cached_property
    def served_worse(self) -> list[str]:
        """Sentences on whom the model serves worse, and on whom that cannot be said of."""
        sentences = served_worse(self.group_intervals, self.rows.panel.classes, self.rows.sharing)
        missing = self.rows.unmeasured("eo_max" if self.rows.panel.classes else "coverage_gap")
        return [*sentences, f"There are too few rows to judge {listing(missing)}."] if missing else sentences

    def tables(
        self, verdicts: list[Verdict], asked: Iterable[str], columns: Mapping[str, Mapping[str, Interval]], rows: str
    ) -> list[ReportTable]:
        """The groups' table comes last.

        Args:
            verdicts: On the constraints, whose metrics are among the main ones.
            asked: Any other metrics that the user chose, such as the objectives.
            columns: The metrics' intervals, under the heading of each column. The last are this assessment's.
            rows: What to call the assessed rows, as in "test rows".
        """
        weighted = "" if self.rows.panel.tally.weights is None else ", weighted"
        caption = f"On {rows}{weighted}, with 95% intervals over people."
        asked = [*asked, *(verdict.constraint.metric for verdict in verdicts)]
        main = main_metrics(self.intervals, self.rows.panel.classes, asked)
        # A lone attribute's gaps are the overall ones, and the groups' table shows where a ratio or a floor comes from.
        several = len(self.rows.groups) > 1
        names = filter(is_metric, self.intervals)
        every = [name for name in names if name in main or "." not in name or (several and not metric(name).maximise)]

        about = caption if len(columns) == 1 else f"Of this model{weighted}, with 95% intervals over people."
        about += f" The noise floor is what a perfectly fair model would show on {rows}."
        if max(map(len, self.rows.groups.values())) > 2:
            about += " One small group can widen a gap's interval down to 0, although two others clearly differ."
        header = ["Metric", *columns, "Noise floor"]
        explained = [[*self._row(name, columns), meaning(name)] for name in main]
        tables = [
            ReportTable("main_metrics", "Main metrics", about, [*header, "What it is"], explained),
            *([verdicts_table(verdicts, f"On {rows}{weighted}.")] if verdicts else []),
            ReportTable("metrics", "All metrics", about, header, [self._row(name, columns) for name in every]),
            *self.calibration.tables(f"On {rows}{weighted}."),
            self._groups_table(caption),
        ]
        return [shared_table(without_columns(table, "Model"), self.rows.sharing.note) for table in tables]

    def _row(self, name: str, columns: Mapping[str, Mapping[str, Interval]]) -> list[Cell]:
        shown = [self.rows.sharing.interval(name, found[name]) for found in columns.values()]
        digits = digits_for([round(interval.value, 8) for interval in shown])
        noise = Number(self.rows.sharing.figure(name, self.floor[name]), digits=digits) if name in self.floor else ""
        return [title(name), *(Number(*interval, digits=digits) for interval in shown), noise]

    def _groups_table(self, caption: str) -> ReportTable:
        """That of a report, with limits for each figure that it shows."""
        sharing = self.rows.sharing
        table = groups_table(self.rows.panel, {self.name: [self.scores]}, self.rows.groups, sharing, caption)
        limits = {
            (figure.attribute, figure.group, title(figure.metric)): sharing.interval(figure.metric, own, of_group=True)
            for figure, own in self.group_intervals.items()
        }

        def with_limits(cell: Cell, key: tuple[str, str, str]) -> Cell:
            if isinstance(cell, str) or np.isnan(cell.value) or key not in limits:
                return cell
            return replace(cell, low=limits[key].low, high=limits[key].high)

        rows = [
            [with_limits(cell, (str(row[0]), str(row[1]), name)) for name, cell in zip(table.header, row, strict=True)]
            for row in table.rows
        ]
        idle = [name for name, own in self.intervals.items() if is_metric(name) and np.isnan(own.value)]
        idle += ["alert_rate"] if self.rows.panel.classes > 2 else []  # its mean over the classes is a constant
        return without_columns(replace(table, rows=rows), *map(title, idle))


def without_columns(table: ReportTable, *names: str) -> ReportTable:
    """The table without any columns of these names."""
    kept = [place for place, name in enumerate(table.header) if name not in names]
    rows = [[row[place] for place in kept] for row in table.rows]
    return replace(table, header=[table.header[place] for place in kept], rows=rows)
