"""A method that is no torch module: it fits, scores, saves and loads. Nothing here imports torch."""

import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import listing
from trainables.settings import MethodSettings
from trainables.shape import Shape

SKLEARNS_TORCH = "sklearn.externals.array_api_compat.torch"
S = TypeVar("S", bound=MethodSettings)
SMALLEST_PROBABILITY = 1e-6
# What fitted estimators are made of, beside the types that skops trusts by itself.
ESTIMATOR_PARTS = ("sklearn.", "lightgbm.", "xgboost.", "collections.OrderedDict", "functools.partial", "numpy.dtype")


@dataclass(frozen=True)
class Examples:
    """Some records as NumPy arrays. Each field has one entry for each record."""

    x: Array  # [rows, features]: the static columns, then the summaries of any series; scaled, and never NaN
    groups: Array  # [rows, attributes]: group numbers; −1 if unknown, or if the method may not read them
    series: Array | None = None  # [rows, hours, channels], NaN where nothing was measured
    prior: Array | None = None  # [rows, outputs]: the trees' out-of-fold score, if the settings say `uses_trees`
    given: Array | None = None  # [rows]: the column that `--scores` names, as a logit if it holds probabilities


@dataclass(frozen=True, kw_only=True)
class LabelledExamples(Examples):
    """Records with their labels."""

    y: Array  # class numbers, or the standardised values of a numeric label
    person: Array  # rows of one person have the same number


class ArrayMethod(Generic[S]):
    """Subclass this for a method built on scikit-learn, LightGBM or any other library of arrays.

    One instance is fitted for each seed. Calibration, thresholds, metrics and storage are done outside it.

    Args:
        settings: An instance of the class's `Settings`.
        shape: The sizes and counts of the data.
        seed: All of the method's randomness must come from this number.

    Example:
        `examples/my_logistic.py` is a logistic regression in twenty lines.
    """

    Settings: ClassVar[type[MethodSettings]] = MethodSettings

    def __init__(self, settings: S, shape: Shape, seed: int) -> None:
        self.settings, self.shape, self.seed = settings, shape, seed

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        """Learn from `train`. `validation` is for stopping early at most, since the trial is judged on it."""
        raise NotImplementedError

    def score(self, examples: Examples) -> Array:
        """Logits, or the standardised value of a numeric label: [rows, shape.outputs], or [rows] for one output.

        The groups are hidden here unless the settings' `reads_attribute` is true.
        """
        raise NotImplementedError

    def save(self) -> bytes:
        """All that `score` needs, in a form that is no pickle. `estimator_bytes` does this for scikit-learn."""
        raise NotImplementedError

    def load(self, saved: bytes) -> None:
        """Become the fitted method that `save` returned these bytes for."""
        raise NotImplementedError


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


def estimator_outputs(estimator: Any, x: Any) -> Array:
    """[rows, outputs]: a classifier's logits, or a regressor's values."""
    if not hasattr(estimator, "predict_proba"):
        found = estimator.decision_function(x) if hasattr(estimator, "decision_function") else estimator.predict(x)
        return np.reshape(found, (len(found), -1))
    logs = np.log(np.clip(estimator.predict_proba(x), SMALLEST_PROBABILITY, 1))
    return np.diff(logs) if logs.shape[1] == 2 else logs
