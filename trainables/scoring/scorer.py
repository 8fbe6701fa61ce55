"""From each seed's raw scores to calibrated predictions, decisions and metrics. Only validation chooses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset
from trainables.metrics.graph import change, snd_terms
from trainables.metrics.names import COUNTERFACTUAL_METRICS
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.calibration import Calibration
from trainables.scoring.predictions import Split, predictions_bytes
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.thresholds import Decider


@dataclass(frozen=True)
class Outputs:
    """One model's scores [records, outputs], filled in for the rows that the `Scorer` needs."""

    observed: Array
    counterfactual: dict[str, list[Array]] = field(default_factory=dict)

    def calibrated(self, calibration: Calibration) -> "Outputs":
        worlds = {kind: list(map(calibration, scores)) for kind, scores in self.counterfactual.items()}
        return Outputs(calibration(self.observed), worlds)

    @property
    def finite(self) -> bool:
        worlds = [scores for found in self.counterfactual.values() for scores in found]
        return all(np.isfinite(scores).all() for scores in [self.observed, *worlds])


class Scorer:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.index = {split: data.index(split) for split in ("val", "test")}
        self.held_out = np.concatenate(list(self.index.values()))
        self.needed = self.held_out  # and the far end of each withheld pair that touches them
        if data.withheld is not None:
            self.needed = np.union1d(self.held_out, data.withheld[:, np.isin(data.withheld, self.held_out).any(0)])
        names, classes = list(data.attributes), data.shape.classes
        self.panels = {
            split: Panel(data.y[i], data.world.groups[i], names, classes, data.covariates[i], data.min_group)
            for split, i in self.index.items()
        }

    def calibration(self, outputs: Outputs) -> Calibration:
        val = self.index["val"]
        return Calibration.fit(outputs.observed[val], self.data.y[val], self.data.shape)

    def changes(self, outputs: Outputs, split: str) -> dict[str, Array]:
        if self.data.withheld is None:
            return {}
        rows, found = self.index[split], {}
        for kind, worlds in outputs.counterfactual.items():
            each = [change(outputs.observed[rows], scores[rows]) for scores in worlds]
            found[COUNTERFACTUAL_METRICS[kind]] = np.mean(each, 0)
        return snd_terms(outputs.observed, self.data.withheld, rows) | found

    def decide(self, outputs: Outputs, rule: Rule, bound: Bound | None) -> dict[str, Scores]:
        """`outputs` are calibrated."""
        decider = Decider.fit(outputs.observed[self.index["val"]], self.panels["val"], rule, bound)
        return {
            split: Scores(
                outputs.observed[rows],
                decider(outputs.observed[rows], self.panels[split].groups),
                self.changes(outputs, split),
            )
            for split, rows in self.index.items()
        }

    def score(self, outputs: Mapping[int, Outputs], rule: Rule, bound: Bound | None) -> tuple[dict[str, Any], bytes]:
        """A trial's results and calibrations, and its predictions file."""
        calibrations = {seed: self.calibration(found) for seed, found in outputs.items()}
        calibrated = {seed: found.calibrated(calibrations[seed]) for seed, found in outputs.items()}
        details, file = self._tabulate(calibrated, {s: self.decide(c, rule, bound) for s, c in calibrated.items()})
        return details | {"calibrations": [c.model_dump() for c in calibrations.values()]}, file

    def constant(self, seeds: int) -> tuple[dict[str, Any], bytes]:
        """The predictor that knows only the training labels: their shares and majority, or their mean."""
        shape = self.data.shape
        counts = np.array(shape.class_counts)
        value = (counts / counts.sum()).astype(np.float32)[-shape.outputs :] if shape.classes else [shape.label_mean]
        score = np.tile(value, (len(self.data.y), 1))
        outputs = Outputs(score, {kind: [score] for kind in shape.counterfactuals})
        decision = counts.argmax() if shape.classes else shape.label_mean
        scores = {
            split: Scores(score[rows], np.full(len(rows), decision), self.changes(outputs, split))
            for split, rows in self.index.items()
        }
        return self._tabulate(dict.fromkeys(range(seeds), outputs), dict.fromkeys(range(seeds), scores))

    def _tabulate(
        self, outputs: Mapping[int, Outputs], scores: Mapping[int, dict[str, Scores]]
    ) -> tuple[dict[str, Any], bytes]:
        results = [
            {"seed": seed, "split": split} | {n: float(v[0]) for n, v in self.panels[split].measure(found).items()}
            for seed, splits in scores.items()
            for split, found in splits.items()
        ]
        mean = _mean(list(outputs.values()))
        splits = {
            split: Split(
                panel=self.panels[split],
                rows=self.data.rows[rows],
                person=self.data.person[rows],
                seeds={seed: found[split] for seed, found in scores.items()},
                mean_changes=self.changes(mean, split),
            )
            for split, rows in self.index.items()
        }
        return {"results": results}, predictions_bytes(splits, self.data.attributes)


def _mean(outputs: list[Outputs]) -> Outputs:
    worlds = {
        kind: list(np.mean([found.counterfactual[kind] for found in outputs], 0)) for kind in outputs[0].counterfactual
    }
    return replace(outputs[0], observed=np.mean([found.observed for found in outputs], 0), counterfactual=worlds)
