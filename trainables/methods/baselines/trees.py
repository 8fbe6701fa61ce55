"""The unconstrained models that need no torch: our trees or a user's estimator, and a user's scores as they are."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.base.estimators import estimator_bytes, estimator_from_bytes, estimator_outputs
from trainables.methods.baselines.array_settings import ScoresSettings, TreesSettings
from trainables.trees.label import Labelled, LabelTrees
from trainables.trees.user_estimator import estimator_inputs


def _labelled(examples: LabelledExamples) -> Labelled:
    return examples.x, examples.y, examples.weights


class TreesMethod(ArrayMethod[TreesSettings]):
    """Boosted trees that stop on the validation rows, or the estimator that the settings name."""

    Settings = TreesSettings
    model: Any

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        """Only our own trees read `validation`."""
        if estimator := self.settings.user_estimator:
            x = estimator_inputs(train.x, self.shape.input_order)
            self.model = estimator.fitted(x, train.y, train.weights, self.seed)
        else:
            self.model = LabelTrees.fit(_labelled(train), _labelled(validation), self.shape)

    def refit(self, everyone: LabelledExamples, members: Sequence[Self]) -> None:
        """Our own trees take their length from the members."""
        if self.settings.estimator:
            self.fit(everyone, everyone)
        else:
            self.model = LabelTrees.refit(_labelled(everyone), [member.model for member in members], self.shape)

    def score(self, examples: Examples) -> Array:
        """See `ArrayMethod.score`."""
        if self.settings.estimator is None:
            return self.model.logits(examples.x)
        return estimator_outputs(self.model, estimator_inputs(examples.x, self.shape.input_order))

    def save(self) -> bytes:
        """Our trees as compressed text, and an estimator in the format of skops."""
        return estimator_bytes(self.model) if self.settings.estimator else zlib.compress(self.model.text.encode(), 1)

    def load(self, saved: bytes) -> None:
        """From what `save` gave."""
        if estimator := self.settings.user_estimator:
            self.model = estimator_from_bytes(saved, estimator.package)
        else:
            self.model = LabelTrees(zlib.decompress(saved).decode())


class ScoresMethod(ArrayMethod[ScoresSettings]):
    """The `--scores` column, as others start from it. Its own trial shows the column as it stands."""

    Settings = ScoresSettings

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        """There is nothing to fit."""

    def refit(self, everyone: LabelledExamples, members: Sequence[Self]) -> None:
        """There is nothing to fit."""

    def score(self, examples: Examples) -> Array:
        """The logit of the risk that goes with each score."""
        assert examples.given is not None
        return examples.given

    def save(self) -> bytes:
        """There is nothing to save."""
        return b""

    def load(self, saved: bytes) -> None:
        """There is nothing to load."""
