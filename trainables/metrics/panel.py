"""Every metric of some scores on one set of rows, exactly or for many bootstrap replicates at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from trainables.base.arrays import Array, intersect, mean_defined, one_hot, quantile_bins, ratio
from trainables.base.weights import or_ones
from trainables.metrics.accuracy import calibration_excess, decision_accuracy, probability_accuracy, ranking_accuracy
from trainables.metrics.dependence import LABEL_BINS, LabelBins, Residuals
from trainables.metrics.distribution import distribution_terms
from trainables.metrics.group import SAKL_BINS, Groups, largest_gap
from trainables.metrics.names import in_order, metric
from trainables.metrics.own import OwnMetric
from trainables.metrics.tally import Tally

_BY_ROW = ("y", "groups", "covariates")
MOST_CELLS = 1 << 22  # with more groups × distinct scores than this, `eo_ks` is taken on 4,096 quantiles


@dataclass(frozen=True)
class Scores:
    """One model's output on a panel's rows."""

    score: Array  # [rows, outputs]: calibrated probabilities, or predicted values
    decision: Array  # class numbers; for regression the value again
    changes: dict[str, Array] = field(default_factory=dict)  # by row: `cpd`…, `snd` and `snd_weight`
    quantiles: Array | None = None  # [rows, levels], of a numeric label

    def at(self, rows: Array) -> "Scores":
        """The output on some of the rows."""
        quantiles = None if self.quantiles is None else self.quantiles[rows]
        return Scores(self.score[rows], self.decision[rows], quantiles=quantiles)

    @staticmethod
    def joined(pieces: Sequence["Scores"], order: Array | slice = slice(None)) -> "Scores":
        """The output on several sets of rows as one, in this order."""

        def joined(arrays: Sequence[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)[order]

        return Scores(
            joined([own.score for own in pieces]),
            joined([own.decision for own in pieces]),
            {name: joined([own.changes[name] for own in pieces]) for name in pieces[0].changes},
            joined([own.quantiles for own in pieces]),
        )


def _mean_over_classes(each: list[dict[str, Array]]) -> dict[str, Array]:
    if len(each) == 1:
        return each[0]
    return {name: mean_defined([found[name] for found in each]) for name in each[0]}


@dataclass(frozen=True)
class Panel:
    """The labels and groups of some rows, on which any number of models can be measured."""

    y: Array
    groups: Array  # [rows, attributes]
    attributes: list[str]
    classes: int  # 0 for regression
    covariates: Array
    min_group: int
    tally: Tally = field(default_factory=Tally)
    cost_ratio: float | None = None  # what a missed case costs, in false alerts
    own: Sequence[OwnMetric] = ()

    @property
    def weights(self) -> Array | None:
        """Those of the rows, unless they are equal."""
        return self.tally.weights

    @property
    def positive_share(self) -> float:
        """With two classes, how much of the population has the second."""
        return float(np.average(self.y, weights=self.weights))

    @property
    def row_weights_by_cell(self) -> list[Array]:
        """Beside each of the `threshold_tables`: the mean weight of a row, by [label, group]."""
        return [groups.row_weight for groups in self._groups[0]]

    def take(self, rows: Array) -> "Panel":
        """The panel of some of the rows."""
        own = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, **own, tally=self.tally.of(rows))

    def resampled(self, draws: Array, is_bootstrap: bool = False) -> "Panel":
        """The panel that measures many replicates at once, from how often each drew each row: [rows, replicates]."""
        return replace(self, tally=Tally(self.tally.weights, draws.astype(np.float32, copy=False), is_bootstrap))

    @staticmethod
    def joined(panels: Sequence["Panel"]) -> "Panel":
        """The rows of all these panels, one after another."""
        own: dict[str, Any] = {name: np.concatenate([getattr(panel, name) for panel in panels]) for name in _BY_ROW}
        weights = [panel.tally.weights for panel in panels if panel.tally.weights is not None]
        return replace(panels[0], **own, tally=Tally(np.concatenate(weights) if weights else None))

    def measure(self, scores: Scores, dependence: bool = True) -> dict[str, Array]:
        """Every metric, with one entry for each replicate. `dependence=False` leaves out the slow diagnostics."""
        values = self.score_metrics(scores, dependence) | self.decision_metrics(scores.decision)
        return in_order(values) | self.own_metrics(scores)

    def own_metrics(self, scores: Scores) -> dict[str, Array]:
        """The user's own. Each is called once for each replicate."""

        def value(own: OwnMetric, rows: Array, weights: Array) -> float:
            return own(*self._arguments(scores, rows), weights)

        return {own.name: self.tally.each(partial(value, own), len(self.y)) for own in self.own}

    def check_own_metrics(self) -> None:
        """Raise `BadInput` unless each can measure a made-up model that is right for about nine rows in ten."""
        if not self.own:
            return
        rng, rows = np.random.default_rng(0), np.arange(len(self.y))
        guess = np.where(rng.random(len(rows)) < 0.8, self.y, rng.permutation(self.y))
        score = guess[:, None]
        if self.classes:
            odds = (2 * one_hot(guess, self.classes) + rng.random((len(rows), self.classes))).astype(np.float64)
            score = (odds / odds.sum(1, keepdims=True))[:, self._labels]
        for own in self.own:
            own.check(*self._arguments(Scores(score, guess), rows), or_ones(self.weights, len(rows)).copy())

    def _arguments(self, scores: Scores, rows: Array) -> tuple[Array, Array, Array, dict[str, Array]]:
        """Copies, so that a user's function can do no harm to them."""
        score = scores.score[rows] if self.classes > 2 else scores.score[rows, 0]
        groups = {attribute: codes[rows] for attribute, codes in zip(self.attributes, self.groups.T, strict=True)}
        return self.y[rows], score.astype(np.float64), scores.decision[rows], groups

    def score_metrics(self, scores: Scores, dependence: bool = True) -> dict[str, Array]:
        """The metrics that no threshold can change. `scores.decision` is not read."""
        if not self.classes:
            error = scores.score[:, 0] - self.y
            values = {"rmse": np.sqrt(self.tally.mean(error**2)), "mae": self.tally.mean(np.abs(error))}
            values |= self._distribution_metrics(scores)
            return values | (self._dependence(0, scores.score[:, 0]) if self.attributes else {})
        each = []
        for place in range(len(self._labels)):
            score = scores.score[:, place].astype(np.float64)
            each.append(self._one_class_scores(place, score))
            if dependence and self.attributes:
                each[-1] |= self._dependence(place, score)
        values = _mean_over_classes(each) | self.calibration_gaps(scores.score, self.y)
        values |= {name: self.tally.mean(change) for name, change in scores.changes.items()}
        if "snd" in values:
            values["snd"] = ratio(values["snd"], values.pop("snd_weight"))
        return values

    def calibration_gaps(self, score: Array, y: Array) -> dict[str, Array]:
        """`calibration_gap` and its form for each attribute, if these were the rows' labels."""
        each = []
        for label, own, partitions in zip(self._labels, score.T.astype(np.float64), self._groups, strict=True):
            gaps = [groups.calibration_gap(y == label, own) for groups in partitions[: len(self.attributes)]]
            each.append(self._by_attribute("calibration_gap", gaps) if gaps else {})
        return _mean_over_classes(each)

    def decision_metrics(self, decision: Array) -> dict[str, Array]:
        """The metrics of each row's decided class, which cost little. A numeric label has none."""
        if not self.classes:
            return {}
        each = []
        for place, label in enumerate(self._labels):
            flagged = (decision == label).astype(np.int64)
            each.append(self._from_counts(place, [groups.table(flagged, 2) for groups in self._groups[place]]))
        values = _mean_over_classes(each)
        if self.classes > 2:
            values["accuracy"] = self.tally.mean(decision == self.y)
            values["balanced_accuracy"], values["macro_f1"] = values["sensitivity"], values["f1"]
            values["majority_share"] = np.max([found["alert_rate"] for found in each], 0)
        return values

    def threshold_metrics(self, score: Array, thresholds: Array) -> dict[str, Array]:
        """The decision metrics of `score >= threshold`, with one entry for each of `thresholds`, in one pass.

        `score` is [rows]. This is for two classes, on a panel that is not resampled.
        """
        return self.table_metrics([table[..., 0] for table in self.threshold_tables(score, thresholds)])

    def threshold_tables(self, score: Array, thresholds: Array) -> list[Array]:
        """Counts [label, group, decision, threshold, replicate] for each attribute, and then for their intersection."""
        levels, places = np.unique(np.asarray(thresholds, np.float64), return_inverse=True)
        passed = np.searchsorted(levels, score.astype(np.float64), side="right")
        tables = []
        for groups in self._groups[0]:
            at_most = groups.table(passed, len(levels) + 1).cumsum(2)
            below = at_most[:, :, places]
            tables.append(np.stack([below, at_most[:, :, -1:] - below], 2))
        return tables

    def table_metrics(self, tables: list[Array]) -> dict[str, Array]:
        """The decision metrics of two classes, from `threshold_tables` with one last axis in place of two."""
        return self._from_counts(0, tables)

    def group_metrics(self, scores: Scores) -> list[dict[str, Array]]:
        """Each group's own accuracy. For each attribute, [1 + groups, replicates], with "unknown" first.

        Groups of any size are measured here: whoever shows the figures must hide those of small ones.
        """
        found = []
        for attribute, codes in enumerate(self.groups.T):
            size = codes.max() + 2
            rows = self.tally(codes + 1, size)
            if not self.classes:
                error = scores.score[:, 0] - self.y
                squared, absolute = (ratio(self.tally(codes + 1, size, e), rows) for e in (error**2, np.abs(error)))
                terms = distribution_terms(self.y, scores.quantiles)
                means = {name: ratio(self.tally(codes + 1, size, term), rows) for name, term in terms.items()}
                found.append({"rmse": np.sqrt(squared), "mae": absolute} | means)
                continue
            each = []
            for place, label in enumerate(self._labels):
                groups, score = self._groups[place][attribute], scores.score[:, place].astype(np.float64)
                ranks = self._ranks_for(groups, score, self.tally.ranks(score))
                decided = groups.table((scores.decision == label).astype(np.int64), 2)
                values = decision_accuracy(decided.swapaxes(1, 2))
                values |= ranking_accuracy(groups.table(ranks, ranks.max() + 1).swapaxes(1, 2))
                excess = calibration_excess(self.tally, self._targets[place], score, codes + 1, size)
                each.append(values | {"ece": ratio(np.abs(excess).sum(1), rows)})
            found.append(_mean_over_classes(each))
        return found

    @staticmethod
    def _ranks_for(groups: Groups, score: Array, ranks: Array) -> Array:
        return ranks if groups.size * (ranks.max() + 1) <= MOST_CELLS else quantile_bins(score, 4096)

    @property
    def _labels(self) -> list[int]:
        return [1] if self.classes == 2 else list(range(self.classes))

    @cached_property
    def _targets(self) -> list[Array]:
        return [(self.y == label).astype(np.int64) for label in self._labels] or [self.y]

    @cached_property
    def _groups(self) -> list[list[Groups]]:
        """For each class: the attributes, and then their intersection if there are several."""
        columns = list(self.groups.T) or [np.full(len(self.y), -1)]
        if len(self.attributes) > 1:
            columns.append(intersect(self.groups))
        return [[Groups(self.tally, y, column, self.min_group) for column in columns] for y in self._targets]

    @cached_property
    def _label_bins(self) -> list[LabelBins]:
        bins = self._targets if self.classes else [quantile_bins(self.y, LABEL_BINS, self.weights)]
        return [LabelBins(self.tally, codes, self.groups) for codes in bins]

    @cached_property
    def _residuals(self) -> list[Residuals]:
        """Z is the continuous attributes if there are any, else the indicators of the groups."""
        z = self.covariates
        if not z.shape[1]:
            sizes = self.groups.max(0) + 1
            z = np.hstack([one_hot(g, n)[:, int(n == 2) :] for g, n in zip(self.groups.T, sizes, strict=True)])
            z = z[:, z.any(0)]
        return [Residuals(self.tally, y, z) for y in self._targets]

    def _one_class_scores(self, place: int, score: Array) -> dict[str, Array]:
        y, ranks = self._targets[place], self.tally.ranks(score)
        size = ranks.max() + 1
        values = ranking_accuracy(self.tally(y * size + ranks, 2 * size).reshape(2, size, -1))
        values |= probability_accuracy(self.tally, y, score)
        if not self.attributes:
            return values
        deciles, gaps = quantile_bins(score, SAKL_BINS, self.weights), []
        varies = np.ptp(score) > 0  # if not, smoothing alone would show a gap between groups of unequal size
        for groups in self._groups[place][: len(self.attributes)]:
            bins = self._ranks_for(groups, score, ranks)
            table = groups.table(bins, bins.max() + 1)
            gaps.append({"eo_ks": groups.ks_distance(table), "min_auroc": groups.min_auroc(table)})
            gaps[-1]["sakl"] = groups.sakl(groups.table(deciles, SAKL_BINS)) * varies
        for name in gaps[0]:
            values |= self._by_attribute(name, [found[name] for found in gaps])
        return values

    def _from_counts(self, place: int, tables: list[Array]) -> dict[str, Array]:
        """One class's decision metrics, from counts [label, group, decision, replicate] for each of its `_groups`."""
        counts = tables[0].sum(1)
        values = decision_accuracy(counts)
        if self.cost_ratio:
            values["cost"] = ratio(self.cost_ratio * counts[1, 0] + counts[0, 1], counts.sum((0, 1)))
        if not self.attributes:
            return values
        gaps = [groups.decision_gaps(table) for groups, table in zip(self._groups[place], tables, strict=True)]
        if len(gaps) > 1:
            values["eo_joint"] = gaps.pop()["eo_max"]
        for name in gaps[0]:
            values |= self._by_attribute(name, [found[name] for found in gaps])
        return values

    def _distribution_metrics(self, scores: Scores) -> dict[str, Array]:
        """Over all rows, and the largest difference between two groups in coverage and in width."""
        values = {name: self.tally.mean(term) for name, term in distribution_terms(self.y, scores.quantiles).items()}
        if not self.attributes:
            return values
        large = [np.bincount(codes + 1)[1:] >= max(self.min_group, 1) for codes in self.groups.T]
        by_group = self.group_metrics(scores)
        for gap, name in (("coverage_gap", "coverage"), ("width_gap", "interval_width")):
            gaps = [largest_gap(own[name][1:][kept]) for own, kept in zip(by_group, large, strict=True)]
            values |= self._by_attribute(gap, gaps)
        return values

    def _dependence(self, place: int, score: Array) -> dict[str, Array]:
        distances, valid = self._label_bins[place].eddi_cont(score)
        values = self._by_attribute("eddi_cont", distances) | {"eddi_cont_bins": valid}
        return values | self._residuals[place].metrics(score)

    def _by_attribute(self, name: str, gaps: list[Array]) -> dict[str, Array]:
        worst = np.fmin if metric(name).maximise else np.fmax
        overall = worst.reduce(gaps) if metric(name).of_worst_attribute else mean_defined(gaps)
        return {name: overall} | {f"{name}.{a}": gap for a, gap in zip(self.attributes, gaps, strict=True)}
