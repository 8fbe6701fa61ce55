"""Every metric of some scores on one set of rows, exactly or for many bootstrap replicates at once."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, intersect, mean_defined, one_hot, quantile_bins, ratio
from trainables.metrics.accuracy import accuracy_metrics
from trainables.metrics.dependence import LABEL_BINS, Residuals, eddi_cont
from trainables.metrics.group import Groups
from trainables.metrics.names import METRICS
from trainables.metrics.tally import Tally

_LARGEST = ("eo_max", "dp")  # over attributes; the other gaps are averaged


@dataclass(frozen=True)
class Scores:
    """One model's output on a panel's rows."""

    score: Array  # [rows, outputs]: calibrated probabilities, or predicted values
    decision: Array  # class numbers; for regression the value again
    changes: dict[str, Array] = field(default_factory=dict)  # by row: `cpd`…, `snd` and `snd_weight`


@dataclass(frozen=True)
class Panel:
    y: Array
    groups: Array  # [rows, attributes]
    attributes: list[str]
    classes: int  # 0 for regression
    covariates: Array
    min_group: int
    tally: Tally = field(default_factory=Tally)

    def measure(self, scores: Scores, dependence: bool = True) -> dict[str, Array]:
        """Each metric, with one entry for each replicate."""
        if not self.classes:
            error = scores.score[:, 0] - self.y
            values = {"rmse": np.sqrt(self.tally.mean(error**2)), "mae": self.tally.mean(np.abs(error))}
            return values | (self._dependence(0, scores.score[:, 0]) if self.attributes else {})
        each = []
        for place, label in enumerate(self._labels):
            score = scores.score[:, place].astype(np.float64)
            each.append(self._one_class(place, score, (scores.decision == label).astype(np.int64)))
            each[-1] |= self._dependence(place, score) if dependence and self.attributes else {}
        values = {name: mean_defined([found[name] for found in each]) for name in each[0]}
        values["accuracy"] = self.tally.mean(scores.decision == self.y)
        if self.classes == 2:
            values["balanced_accuracy"] = (values["sensitivity"] + values["specificity"]) / 2
        else:
            values["balanced_accuracy"], values["macro_f1"] = values["sensitivity"], values["f1"]
        values["majority_share"] = self.tally.mean(scores.decision == np.bincount(scores.decision).argmax())
        values |= {name: self.tally.mean(change) for name, change in scores.changes.items()}
        if "snd" in values:
            values["snd"] = ratio(values["snd"], values.pop("snd_weight"))
        rank = {name: place for place, name in enumerate(METRICS)}
        return dict(sorted(values.items(), key=lambda item: rank.get(item[0].partition(".")[0], len(rank))))

    @property
    def _labels(self) -> list[int]:
        return [1] if self.classes == 2 else list(range(self.classes))

    @cached_property
    def _targets(self) -> list[Array]:
        return [(self.y == label).astype(np.int64) for label in self._labels] or [self.y]

    @cached_property
    def _groups(self) -> list[list[Groups]]:
        """For each class: the attributes, and then their intersection if there are several."""
        columns = [*self.groups.T, *([intersect(self.groups)] if len(self.attributes) > 1 else [])]
        return [[Groups(self.tally, y, column, self.min_group) for column in columns] for y in self._targets]

    @cached_property
    def _residuals(self) -> list[Residuals]:
        """Z is the continuous attributes if there are any, else the indicators of the groups."""
        z = self.covariates
        if not z.shape[1]:
            sizes = self.groups.max(0) + 1
            z = np.hstack([one_hot(g, n)[:, int(n == 2) :] for g, n in zip(self.groups.T, sizes, strict=True)])
            z = z[:, z.any(0)]
        return [Residuals(self.tally, y, z) for y in self._targets]

    def _one_class(self, place: int, score: Array, decision: Array) -> dict[str, Array]:
        ranks, partitions = self.tally.ranks(score), self._groups[place]
        values = accuracy_metrics(self.tally, self._targets[place], score, decision, ranks)
        gaps = [g.decision_gaps(decision) | g.score_gaps(score, ranks) for g in partitions[: len(self.attributes)]]
        for name in gaps[0] if gaps else ():
            values |= self._by_attribute(name, [found[name] for found in gaps])
        if len(partitions) > 1:
            values["eo_joint"] = partitions[-1].decision_gaps(decision)["eo_max"]
        return values

    def _dependence(self, place: int, score: Array) -> dict[str, Array]:
        bins = self._targets[place] if self.classes else quantile_bins(self.y, LABEL_BINS)
        distances, valid = eddi_cont(self.tally, score, bins, self.groups)
        values = self._by_attribute("eddi_cont", distances) | {"eddi_cont_bins": valid}
        return values | self._residuals[place].metrics(score)

    def _by_attribute(self, name: str, gaps: list[Array]) -> dict[str, Array]:
        overall = np.fmax.reduce(gaps) if name in _LARGEST else mean_defined(gaps)
        return {name: overall} | {f"{name}.{a}": gap for a, gap in zip(self.attributes, gaps, strict=True)}
