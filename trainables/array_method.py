"""A method that is no torch module: it fits, scores, saves and loads. Nothing here imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

from trainables.base.arrays import Array
from trainables.settings import MethodSettings
from trainables.shape import Shape

S = TypeVar("S", bound=MethodSettings)


@dataclass(frozen=True)
class Examples:
    """Some records as NumPy arrays. Each field has one entry for each record."""

    x: Array  # [rows, features]: the static columns, then the summaries of any series; scaled, and never NaN
    groups: Array  # [rows, attributes]: group numbers; −1 if unknown, or if the method may not read them
    series: Array | None = None  # [rows, hours, channels], NaN where nothing was measured
    prior: Array | None = None  # [rows, outputs]: the trees' out-of-fold score, if the settings say `uses_trees`
    given: Array | None = None  # [rows]: the logit of the risk that goes with the `--scores` column


@dataclass(frozen=True, kw_only=True)
class LabelledExamples(Examples):
    """Records with their labels."""

    y: Array  # class numbers, or the standardised values of a numeric label
    person: Array  # rows of one person have the same number
    weights: Array | None = None  # of the rows, if they differ and the settings say `takes_weights`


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

    def refit(self, everyone: LabelledExamples, members: Sequence[Self]) -> None:
        """If the settings say `refits`: learn from all the rows that the fitted `members` learned from between them."""
        raise NotImplementedError

    def save(self) -> bytes:
        """All that `score` needs, in a form that is no pickle. `estimator_bytes` does this for scikit-learn."""
        raise NotImplementedError

    def load(self, saved: bytes) -> None:
        """Become the fitted method that `save` returned these bytes for."""
        raise NotImplementedError
