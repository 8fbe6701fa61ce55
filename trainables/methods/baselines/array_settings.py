"""The settings of the unconstrained methods that need no torch."""

from typing import Any

from pydantic import Field, field_validator

from trainables.base.errors import BadInput
from trainables.base.user_code import is_user_class, user_class
from trainables.settings import MethodSettings
from trainables.shape import Shape


class TreesSettings(MethodSettings):
    """The settings of `trees`."""

    estimator: str | None = Field(None, description="`module:Class` with scikit-learn's interface, for our trees.")
    estimator_settings: dict[str, Any] = Field({}, description="The arguments of that class.")

    unconstrained = True
    shares_calibration = True

    @field_validator("estimator")
    @classmethod
    def _a_class(cls, name: str | None) -> str | None:
        if name is not None and not is_user_class(name):
            raise ValueError("write module:Class, as in sklearn.linear_model:LogisticRegression")
        return name

    def new_estimator(self) -> Any:
        """The estimator, not yet fitted."""
        assert self.estimator
        try:
            return user_class(self.estimator)(**self.estimator_settings)
        except TypeError as error:
            raise BadInput(f"cannot build '{self.estimator}': {error}") from None

    def check(self, shape: Shape) -> None:
        """An estimator must be one for this kind of label."""
        if self.estimator is None:
            if self.estimator_settings:
                raise BadInput("estimator_settings needs an estimator, such as lightgbm:LGBMClassifier")
            return
        estimator = self.new_estimator()
        classifies = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise BadInput(f"'{self.estimator}' lacks scikit-learn's fit and get_params")
        if classifies != bool(shape.classes):
            kind = "classifier with predict_proba or decision_function" if shape.classes else "regressor"
            raise BadInput(f"this label needs a {kind}, and '{self.estimator}' is none")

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
    shares_calibration = True

    @property
    def uses_given_scores(self) -> bool:
        """Always."""
        return True

    def check(self, shape: Shape) -> None:
        """It needs the column."""
        if not shape.given_scores:
            raise BadInput("name the column of your model's scores with --scores")

    def estimated_seconds(self, shape: Shape) -> float:
        """Nothing is trained."""
        return 0.0
