"""Each group's calibration under one or two models. Equal error rates and calibration conflict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from platform.fronts.intervals import Bootstrap, each_seed, estimate
from platform.fronts.privacy import Sharing
from platform.reporting.table import Cell, Number, ReportTable
from trainables.base.arrays import Array
from trainables.metrics.accuracy import are_probabilities
from trainables.metrics.calibration import calibration_curve, calibration_slope, observed_to_expected
from trainables.metrics.panel import Scores
from trainables.metrics.tally import Tally
from trainables.metrics.unmeasured import GroupNames

Curves = dict[str, dict[str, tuple[list[float], ...]]]  # by model and group: the expected and the observed rates


@dataclass(frozen=True)
class GroupCalibration:
    """Of the models that give probabilities of two classes, in the groups that have enough rows of both."""

    bootstrap: Bootstrap
    models: Mapping[str, Sequence[Scores]]  # each one's seeds
    names: GroupNames
    sharing: Sharing

    def tables(self, caption: str) -> list[ReportTable]:
        """One table, or none if there is nothing to show."""
        rows: list[list[Cell]] = []
        for attribute, group, own in self._groups():
            figures = partial(_figures, self.bootstrap.resampled.tally.of(own), self.bootstrap.panel.y[own], own)
            for model, seeds in self._shown.items():
                log_ratios, slopes = np.swapaxes(each_seed(figures, seeds), 0, 1)
                # The ratio counts the group's positives, so it is rounded as their share is.
                ratio = self.sharing.interval("sensitivity", np.exp(estimate(log_ratios).interval), of_group=True)
                rows.append([attribute, group, model, Number(*ratio), Number(*np.round(estimate(slopes).interval, 3))])
        caption += (
            " With 95% intervals; both are 1 for a calibrated risk. A ratio above 1 means that the group's risk is"
            " understated, and a slope below 1 that its scores are too extreme. Groups with too few rows are left out."
        )
        header = ["Attribute", "Group", "Model", "Observed / expected", "Slope"]
        return [ReportTable("calibration", "Each group's calibration", caption.strip(), header, rows)] if rows else []

    def curves(self) -> Curves:
        """Those of each model's first seed, as they may be shared."""
        panel, found = self.bootstrap.panel, Curves()
        for attribute, group, own in self._groups():
            for model, seeds in self._shown.items():
                score = seeds[0].score[own, 0].astype(np.float64)
                expected, observed = calibration_curve(panel.tally.of(own), panel.y[own], score, panel.min_group)
                shown = [self.sharing.figure("precision", value, of_group=True) for value in observed]
                found.setdefault(model, {})[f"{attribute}: {group}"] = expected.round(3).tolist(), shown
        return found

    @property
    def _shown(self) -> dict[str, Sequence[Scores]]:
        return {model: seeds for model, seeds in self.models.items() if are_probabilities(seeds[0].score)}

    def _groups(self) -> Iterator[tuple[str, str, Array]]:
        panel = self.bootstrap.panel
        for (attribute, groups), codes in zip(self.names.items(), panel.groups.T, strict=True):
            for code, group in enumerate(groups if panel.classes == 2 else ()):
                rows = np.flatnonzero(codes == code)
                if np.bincount(panel.y[rows], minlength=2).min() >= max(panel.min_group, 1):
                    yield attribute, group, rows


def _figures(tally: Tally, y: Array, rows: Array, scores: Scores) -> tuple[Array, Array]:
    score = scores.score[rows, 0].astype(np.float64)
    ratio = observed_to_expected(tally, y, score)
    return np.log(np.where(ratio > 0, ratio, np.nan)), calibration_slope(tally, y, score)
