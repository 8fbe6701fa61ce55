"""A class with scikit-learn's interface that a space names in place of our trees.

Nothing here imports NumPy, so that a space is checked at once.
"""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict

from trainables.base.errors import BadInput
from trainables.base.user_code import is_user_class, user_class
from trainables.shape import Shape

if TYPE_CHECKING:
    from trainables.base.arrays import Array


def _a_class(name: str) -> str:
    if not is_user_class(name):
        raise ValueError("write module:Class, as in sklearn.linear_model:LogisticRegression")
    return name


EstimatorName = Annotated[str, AfterValidator(_a_class)]


class UserEstimator(BaseModel):
    """The class and its arguments. Its code must have been given to `provide_networks`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    estimator: EstimatorName
    estimator_settings: dict[str, Any] = {}

    def check(self, shape: Shape) -> None:
        """Raise `BadInput` unless it is an estimator for this kind of label."""
        model = self._new()
        classifies = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
        if not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise BadInput(f"'{self.estimator}' lacks scikit-learn's fit and get_params")
        if classifies != bool(shape.classes):
            kind = "classifier with predict_proba or decision_function" if shape.classes else "regressor"
            raise BadInput(f"this label needs a {kind}, and '{self.estimator}' is none")

    def fitted(self, x: "Array", y: "Array", seed: int) -> Any:
        """A new fit. It gets the seed as its `random_state`, unless its settings give one."""
        model = self._new()
        unset = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
        model.set_params(**dict.fromkeys(unset, seed))
        model.fit(x, y)
        return model

    @property
    def package(self) -> str:
        """The package whose types a saved fit may hold, beside the usual parts of estimators."""
        return type(self._new()).__module__.partition(".")[0]

    def _new(self) -> Any:
        try:
            return user_class(self.estimator)(**self.estimator_settings)
        except TypeError as error:
            raise BadInput(f"cannot build '{self.estimator}': {error}") from None
