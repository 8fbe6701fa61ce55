"""The one fitted model: what a sweep measures, what `pick` ships, and what `FairClassifier` holds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from trainables.base.arrays import Array, sigmoid
from trainables.data.dataset import World
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Decision
from trainables.scoring.evidence import Evidence
from trainables.trees.groups import GroupTrees


class Predictor:
    """One trained model of any method. `rows` are positions among the records of `world`."""

    def scores(self, world: World, rows: Array) -> Array:
        """[rows, outputs]: logits, or the standardised value of a numeric label."""
        raise NotImplementedError

    def quantiles(self, world: World, rows: Array, levels: Array) -> Array | None:
        """[rows, levels] in a numeric label's own units, if the method predicts its distribution."""
        return None

    def representations(self, world: World, rows: Array) -> Array | None:
        """[rows, any]: a fair representation, if the method makes one."""
        return None


class Prediction(NamedTuple):
    """A model's output on some rows."""

    score: Array  # [rows, outputs]
    decision: Array
    evidence: Evidence | None = None  # from which an adjusted score is made

    @property
    def risk(self) -> Array | None:
        """The calibrated probability before any adjustment; None if the score is not adjusted."""
        return None if self.evidence is None else sigmoid(self.evidence.logit)


@dataclass(frozen=True)
class FittedModel:
    """A predictor, its calibration, and the decision that is made from its scores.

    Attributes:
        predictor: Gives raw scores.
        calibration: Turns them into probabilities or the label's units. Without one, the model is the user's own,
            and its score is the `--scores` column as it stands.
        group_trees: Infer the groups, if the decision has an adjustment.
        decision: Any adjustment, and the threshold.
    """

    predictor: Predictor
    calibration: Calibration | None
    group_trees: GroupTrees | None = None
    decision: Decision = field(default_factory=Decision)

    def predict(self, world: World, rows: Array) -> Prediction:
        """The scores and decisions of these records."""
        evidence = None
        if self.calibration is None:
            assert world.own_scores is not None
            score = world.own_scores[rows, None]
        else:
            raw = self.predictor.scores(world, rows)
            score = self.calibration(raw)
            if self.group_trees:
                inferred = self.group_trees.probabilities(world.x[rows])
                evidence = Evidence(self.calibration.logit(raw), inferred, self.group_trees.sizes)
        return Prediction(*self.decision(score, evidence, world.groups[rows]), evidence)

    def quantiles(self, world: World, rows: Array, levels: Array) -> Array | None:
        """[rows, levels] of a numeric label: the method's own, or else its value plus its validation errors."""
        if self.calibration is None or not self.calibration.regression:
            return None
        own = self.predictor.quantiles(world, rows, levels)
        return self.calibration.quantiles(self.predict(world, rows).score, levels) if own is None else own
