"""The method `exponentiated_gradient`: fairlearn's reduction, over LightGBM's default trees."""

import warnings
import zlib

import numpy as np
from pydantic import BaseModel

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.base.lightgbm_api import REPEATABLE, Booster, load_library
from trainables.methods.rivals.settings import ExponentiatedGradientSettings


class ClassifierMixture(BaseModel):
    """Classifiers and the chance of each. A classifier is trees as text, or the one decision that it always gives."""

    classifiers: list[str | int]
    chances: list[float]


class ExponentiatedGradientMethod(ArrayMethod[ExponentiatedGradientSettings]):
    """It randomises among classifiers. The draw comes from the row's own features, so it is repeatable."""

    Settings = ExponentiatedGradientSettings
    mixture: ClassifierMixture

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        """Run fairlearn on the training rows whose group is known."""
        load_library()
        from fairlearn import reductions  # only fitting needs it
        from lightgbm import LGBMClassifier

        parity = {
            "eo_max": reductions.EqualizedOdds,
            "tpr_gap": reductions.TruePositiveRateParity,
            "fpr_gap": reductions.FalsePositiveRateParity,
            "dp": reductions.DemographicParity,
        }[self.settings.metric]
        costs = self.settings.rule.for_risks(self.shape).error_costs(train.y.mean())
        reduction = reductions.ExponentiatedGradient(
            LGBMClassifier(random_state=self.seed, **REPEATABLE),
            parity(difference_bound=self.settings.difference_bound),
            objective=reductions.ErrorRate(costs={"fn": costs[0] / max(costs), "fp": costs[1] / max(costs)}),
            max_iter=self.settings.max_iter,
        )
        known = train.groups[:, 0] >= 0
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of fairlearn's use of pandas
            reduction.fit(train.x[known], train.y[known], sensitive_features=train.groups[known, 0])
        chances = reduction.weights_[reduction.weights_ > 0]
        classifiers = [
            model.booster_.model_to_string() if isinstance(model, LGBMClassifier) else int(model.constant)
            for model in reduction.predictors_[chances.index]
        ]
        self.mixture = ClassifierMixture(classifiers=classifiers, chances=chances.tolist())

    def score(self, examples: Examples) -> Array:
        """+1 where the mixture flags a row, and −1 elsewhere."""
        chance = np.zeros(len(examples.x))
        for classifier, share in zip(self.mixture.classifiers, self.mixture.chances, strict=True):
            flags = Booster(classifier).raw_scores(examples.x)[:, 0] > 0 if isinstance(classifier, str) else classifier
            chance += share * flags
        draw = np.array([zlib.crc32(row.tobytes()) for row in examples.x]) / 2**32
        return np.where(draw < chance, 1.0, -1.0)

    def save(self) -> bytes:
        """The mixture, as JSON."""
        return self.mixture.model_dump_json().encode()

    def load(self, saved: bytes) -> None:
        """From what `save` gave."""
        self.mixture = ClassifierMixture.model_validate_json(saved)
