"""The third kind of method, beside networks and array methods: one that adjusts another method's held-out scores."""

from typing import ClassVar, Generic, TypeVar

from trainables.base.arrays import Array
from trainables.methods.postprocess.evidence import Evidence
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.metrics.panel import Panel

S = TypeVar("S", bound=AdjusterSettings)


class Adjuster(Generic[S]):
    """One instance serves every bound. It is built once, on the validation rows of all seeds together.

    Args:
        settings: Those of the first trial that needs it. It must not read their `share` or `gap`.
        evidence: The base's out-of-fold scores on those rows, and their inferred groups.
        panel: Their labels and true groups.

    Attributes:
        start_gap: The base's own gap on those rows.
    """

    Settings: ClassVar[type[AdjusterSettings]] = AdjusterSettings
    gives_decisions: ClassVar[bool] = False  # its score is its decision, so no threshold is sought within the bound
    start_gap: float

    def __init__(self, settings: S, evidence: Evidence, panel: Panel) -> None:
        self.settings = settings

    def weights(self, gap: float) -> Array:
        """All that `score` needs to keep within this bound."""
        raise NotImplementedError

    @staticmethod
    def score(evidence: Evidence, weights: Array) -> Array:
        """[rows]: the adjusted score, which is positive where a row is to be flagged."""
        raise NotImplementedError
