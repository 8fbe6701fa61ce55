"""A method of your own that is no torch module: scikit-learn's logistic regression."""

from sklearn.linear_model import LogisticRegression

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.base.estimators import estimator_bytes, estimator_from_bytes
from trainables.settings import MethodSettings


class LogisticSettings(MethodSettings):
    c: float = 1.0


class Logistic(ArrayMethod[LogisticSettings]):
    Settings = LogisticSettings

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        self.model = LogisticRegression(C=self.settings.c, max_iter=1000).fit(train.x, train.y)

    def score(self, examples: Examples) -> Array:
        return self.model.decision_function(examples.x)

    def save(self) -> bytes:
        return estimator_bytes(self.model)

    def load(self, saved: bytes) -> None:
        self.model = estimator_from_bytes(saved)
