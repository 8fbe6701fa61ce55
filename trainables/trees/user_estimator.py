"""A class with scikit-learn's interface that a space names in place of our trees.

NumPy is imported only when it is needed, so that a space is checked at once.
"""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict

from trainables.base.errors import BadInput
from trainables.base.user_code import is_user_class, user_class
from trainables.shape import InputOrder, Shape

if TYPE_CHECKING:
    from trainables.base.arrays import Array


def _a_class(name: str) -> str:
    if not is_user_class(name):
        raise ValueError("write module:Class, as in sklearn.linear_model:LogisticRegression")
    return name


EstimatorName = Annotated[str, AfterValidator(_a_class)]


def estimator_inputs(x: "Array", order: InputOrder | None) -> Any:
    """What a user's estimator gets of `x`: a frame with named columns, in the file's order."""
    import numpy as np
    import pandas as pd

    if order is None:
        return x
    return pd.DataFrame(np.pad(x, [(0, 0), (0, 1)])[:, order.places], columns=order.names, copy=False)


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
        if shape.weighted:
            from trainables.base.estimators import weight_argument

            weight_argument(model)

    def fitted(self, x: Any, y: "Array", weights: "Array | None", seed: int) -> Any:
        """A new fit. It gets the seed as its `random_state`, unless its settings give one."""
        from trainables.base.estimators import fit_estimator

        model = self._new()
        unset = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
        model.set_params(**dict.fromkeys(unset, seed))
        return fit_estimator(model, x, y, weights)

    @property
    def package(self) -> str:
        """The package whose types a saved fit may hold, beside the usual parts of estimators."""
        return type(self._new()).__module__.partition(".")[0]

    def _new(self) -> Any:
        try:
            return user_class(self.estimator)(**self.estimator_settings)
        except TypeError as error:
            raise BadInput(f"cannot build '{self.estimator}': {error}") from None
