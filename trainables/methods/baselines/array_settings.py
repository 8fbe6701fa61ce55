"""The settings of the unconstrained methods that need no torch."""

from typing import Any

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.settings import MethodSettings, Needs
from trainables.shape import Shape
from trainables.trees.user_estimator import EstimatorName, UserEstimator


class TreesSettings(MethodSettings):
    """The settings of `trees`."""

    estimator: EstimatorName | None = Field(
        None, description="`module:Class` with scikit-learn's interface, for our trees."
    )
    estimator_settings: dict[str, Any] = Field({}, description="The arguments of that class.")

    unconstrained = True
    refits = True
    takes_weights = True

    @property
    def user_estimator(self) -> UserEstimator | None:
        """What takes the place of our trees, if anything does."""
        if self.estimator is None:
            return None
        return UserEstimator(estimator=self.estimator, estimator_settings=self.estimator_settings)

    def check(self, shape: Shape) -> None:
        """An estimator must be one for this kind of label."""
        if self.user_estimator:
            self.user_estimator.check(shape)
        elif self.estimator_settings:
            raise BadInput("estimator_settings needs an estimator, such as lightgbm:LGBMClassifier")

    def parent(self) -> tuple[str, dict[str, Any]]:
        """Itself, so that it is fitted once for its own trial and for those that start from it."""
        return "trees", self.model_dump(mode="json")

    @property
    def seeds_in_threads(self) -> bool:
        """For our own trees."""
        return self.estimator is None

    def estimated_seconds(self, shape: Shape) -> float:
        """Nothing: the model is fitted once, in one job, so more workers would not help."""
        return 0.0


class ScoresSettings(MethodSettings):
    """The method `scores` has no settings."""

    unconstrained = True
    refits = True
    shows_own_scores = True

    @property
    def needs(self) -> Needs:
        """The column."""
        return Needs(given_scores=True)

    def check(self, shape: Shape) -> None:
        """It needs the column."""
        if not shape.given_scores:
            raise BadInput("name the column of your model's scores with --scores")

    def estimated_seconds(self, shape: Shape) -> float:
        """Nothing is trained."""
        return 0.0
