"""From each seed's raw outputs to a trial's calibrated held-out scores. Only validation calibrates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset
from trainables.metrics.distribution import LEVELS
from trainables.metrics.graph import change, snd_terms
from trainables.metrics.names import COUNTERFACTUAL_METRICS
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.calibration import Calibration
from trainables.scoring.deciding import Splits, decide, measure
from trainables.scoring.predictions import SeedPiece, Split, pool, predictions_bytes
from trainables.scoring.results import Results
from trainables.scoring.rule import Bound, Rule


@dataclass(frozen=True)
class Outputs:
    """One model's scores [records, outputs], filled in for the rows that the `Scorer` needs."""

    observed: Array
    counterfactual: dict[str, list[Array]] = field(default_factory=dict)
    quantiles: Array | None = None  # [records, levels], in a numeric label's own units

    def calibrated(self, calibration: Calibration) -> "Outputs":
        """As probabilities, or in the label's own units."""
        worlds = {kind: list(map(calibration, scores)) for kind, scores in self.counterfactual.items()}
        observed = calibration(self.observed)
        quantiles = calibration.quantiles(observed, LEVELS) if self.quantiles is None else self.quantiles
        return Outputs(observed, worlds, quantiles)

    @property
    def finite(self) -> bool:
        """False if the model diverged."""
        worlds = [scores for found in self.counterfactual.values() for scores in found]
        return all(
            np.isfinite(scores).all() for scores in [self.observed, self.quantiles, *worlds] if scores is not None
        )


@dataclass(frozen=True)
class Scored:
    """What is stored of a trial beside its weights."""

    results: Results
    calibrations: list[Calibration]
    predictions: bytes


class Scorer:
    """Scores trials on one data set, and keeps what they can share."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.test = data, data.index("test")
        self._panels: dict[bytes, Panel] = {}
        self._needed: dict[int, Array] = {}

    def needed(self, seed: int) -> Array:
        """Its held-out records, and the far end of each withheld pair that touches them."""
        part, pairs = self.data.shape.part_of(seed), self.data.withheld
        if part not in self._needed:
            rows = self.data.held_out(seed)
            self._needed[part] = rows if pairs is None else np.union1d(rows, pairs[:, np.isin(pairs, rows).any(0)])
        return self._needed[part]

    def panel(self, rows: Array) -> Panel:
        """The labels and groups of these records."""
        data, key = self.data, rows.tobytes()
        if key not in self._panels:
            names, classes = list(data.attributes), data.shape.classes
            self._panels[key] = Panel(
                data.y[rows], data.world.groups[rows], names, classes, data.covariates[rows], data.min_group
            )
        return self._panels[key]

    def calibration(self, outputs: Outputs, seed: int) -> Calibration:
        """Fitted on the seed's own validation rows."""
        val = self.data.index("val", seed)
        return Calibration.fit(outputs.observed[val], self.data.y[val], self.data.shape)

    def splits(self, calibrated: Mapping[int, Outputs]) -> Splits:
        """The seeds' scores on the validation and the test rows. Their decisions are not made yet."""
        mean = _mean(list(calibrated.values()))
        test = self._common_split(calibrated, mean, self.test)
        if not self.data.shape.cross_fitted:
            return {"val": self._common_split(calibrated, mean, self.data.index("val")), "test": test}
        own_rows = {seed: self.data.index("val", seed) for seed in calibrated}
        covered = np.flatnonzero(np.isin(self.data.part, [self.data.shape.part_of(seed) for seed in calibrated]))
        pieces = {
            seed: SeedPiece(np.searchsorted(covered, rows), self._scores(calibrated[seed], rows))
            for seed, rows in own_rows.items()
        }
        pooled = pool(list(pieces.values()), len(covered))
        return {"val": replace(self._split(covered, {0: pooled}, pooled.changes), pieces=pieces), "test": test}

    def score(
        self,
        outputs: Mapping[int, Outputs],
        rule: Rule,
        bound: Bound | None,
        calibrate: bool = True,
        shared: bool = False,
    ) -> Scored:
        """Calibrate each seed's raw outputs, decide by the rule, and measure. `shared` gives all one calibration."""
        val = {seed: self.data.index("val", seed) for seed in outputs}
        raw, y = [outputs[seed].observed[val[seed]] for seed in val], [self.data.y[rows] for rows in val.values()]
        unchanged = [Calibration(slope=1, bias=[0] * self.data.shape.classes)] * len(outputs)
        fitted = Calibration.fit_each(raw, y, self.data.shape, shared) if calibrate else unchanged
        calibrations = dict(zip(outputs, fitted, strict=True))
        calibrated = {seed: found.calibrated(calibrations[seed]) for seed, found in outputs.items()}
        splits = decide(self.splits(calibrated), rule, bound)
        return Scored(measure(splits), list(calibrations.values()), predictions_bytes(splits, self.data.attributes))

    def constant(self, seeds: int) -> Scored:
        """The predictor that knows only the training labels: their shares and majority, or their mean."""
        shape = self.data.shape
        counts = np.array(shape.class_counts)
        value = (counts / counts.sum()).astype(np.float32)[-shape.outputs :] if shape.classes else [shape.label_mean]
        score = np.tile(value, (len(self.data.y), 1))
        labels = self.data.y[self.data.index("train")]
        quantiles = None if shape.classes else np.tile(np.quantile(labels, LEVELS), (len(score), 1))
        outputs = Outputs(score, {kind: [score] for kind in shape.counterfactuals}, quantiles)
        splits = self.splits(dict.fromkeys(range(seeds), outputs))
        for split in splits.values():
            decision = np.full(len(split.rows), counts.argmax() if shape.classes else shape.label_mean)
            split.seeds.update({seed: replace(scores, decision=decision) for seed, scores in split.seeds.items()})
        return Scored(measure(splits), [], predictions_bytes(splits, self.data.attributes))

    def _common_split(self, calibrated: Mapping[int, Outputs], mean: Outputs, rows: Array) -> Split:
        """Rows that every seed holds out."""
        seeds = {seed: self._scores(outputs, rows) for seed, outputs in calibrated.items()}
        return self._split(rows, seeds, self._changes(mean, rows))

    def _split(self, rows: Array, seeds: dict[int, Scores], mean_changes: dict[str, Array]) -> Split:
        return Split(self.panel(rows), self.data.rows[rows], self.data.person[rows], seeds, mean_changes)

    def _scores(self, outputs: Outputs, rows: Array) -> Scores:
        quantiles = None if outputs.quantiles is None else outputs.quantiles[rows]
        return Scores(outputs.observed[rows], np.zeros(len(rows), np.int64), self._changes(outputs, rows), quantiles)

    def _changes(self, outputs: Outputs, rows: Array) -> dict[str, Array]:
        if self.data.withheld is None:
            return {}
        found = {}
        for kind, worlds in outputs.counterfactual.items():
            each = [change(outputs.observed[rows], scores[rows]) for scores in worlds]
            found[COUNTERFACTUAL_METRICS[kind]] = np.mean(each, 0)
        return snd_terms(outputs.observed, self.data.withheld, rows) | found


def _mean(outputs: list[Outputs]) -> Outputs:
    worlds = {
        kind: list(np.mean([found.counterfactual[kind] for found in outputs], 0)) for kind in outputs[0].counterfactual
    }
    return Outputs(np.mean([found.observed for found in outputs], 0), worlds)
