"""Saving, loading and scoring estimators with scikit-learn's interface."""

import inspect
import sys
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.base.weights import around_one

SKLEARNS_TORCH = "sklearn.externals.array_api_compat.torch"
SMALLEST_PROBABILITY = 1e-6
# What fitted estimators are made of, beside the types that skops trusts by itself.
ESTIMATOR_PARTS = ("sklearn.", "lightgbm.", "xgboost.", "collections.OrderedDict", "functools.partial", "numpy.dtype")


@cache
def _skops() -> Any:
    """As it is imported, skops walks through all of scikit-learn. It is made to pass over the one folder that would
    import torch, which holds no estimator. That folder can be imported as usual afterwards.
    """
    if "skops.io" not in sys.modules and SKLEARNS_TORCH not in sys.modules:
        sys.modules[SKLEARNS_TORCH] = None  # type: ignore[assignment]
        try:
            import_module("skops.io")
        finally:
            del sys.modules[SKLEARNS_TORCH]
    return import_module("skops.io")


def estimator_bytes(estimator: Any) -> bytes:
    """A fitted estimator with scikit-learn's interface, in the format of skops, which is no pickle."""
    return _skops().dumps(estimator)


def estimator_from_bytes(saved: bytes, package: str | None = None) -> Any:
    """The estimator that `estimator_bytes` saved.

    With `package`, it may hold only types of that package and the usual parts of estimators. Without, every type that
    it names is built: a model of a user's own method is only ever loaded once its code is trusted.
    """
    types = _skops().get_untrusted_types(data=saved)
    if package and (foreign := [name for name in types if not name.startswith((f"{package}.", *ESTIMATOR_PARTS))]):
        raise ValueError(f"the saved estimator holds types that are not its own: {listing(foreign)}")
    return _skops().loads(saved, trusted=types)


def weight_argument(estimator: Any) -> str:
    """The argument of its `fit` that takes row weights. Raises `BadInput` if there is none."""
    if hasattr(estimator, "steps") and not import_module("sklearn").get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(own.name == "sample_weight" or own.kind is own.VAR_KEYWORD for own in parameters):
        raise BadInput(f"{type(estimator).__name__}.fit takes no sample_weight, so it cannot learn from weighted rows")
    return "sample_weight"


def fit_estimator(estimator: Any, x: Any, y: Array, weights: Array | None) -> Any:
    """The estimator, fitted with any row weights."""
    estimator.fit(x, y, **({} if weights is None else {weight_argument(estimator): around_one(weights)}))
    return estimator


def estimator_outputs(estimator: Any, x: Any) -> Array:
    """[rows, outputs]: a classifier's logits, or a regressor's values."""
    if not hasattr(estimator, "predict_proba"):
        found = estimator.decision_function(x) if hasattr(estimator, "decision_function") else estimator.predict(x)
        return np.reshape(found, (len(found), -1))
    logs = np.log(np.clip(estimator.predict_proba(x), SMALLEST_PROBABILITY, 1))
    return np.diff(logs) if logs.shape[1] == 2 else logs
