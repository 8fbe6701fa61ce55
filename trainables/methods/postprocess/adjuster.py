"""The third kind of method, beside networks and array methods: one that adjusts another method's held-out scores."""

from typing import ClassVar, Generic, TypeVar

from trainables.base.arrays import Array
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.metrics.panel import Panel
from trainables.scoring.decision import Form
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Rule

S = TypeVar("S", bound=AdjusterSettings)


class Adjuster(Generic[S]):
    """One instance serves every bound. It is built once, on the validation rows of a round of seeds.

    Args:
        settings: Those of the first trial that needs it. It must not read their `share` or `gap`.
        evidence: The base's out-of-fold scores on those rows, and their inferred groups.
        panel: Their labels and true groups.
        rule: What a decision is good for.

    Attributes:
        start_gap: The base's own gap on those rows.
    """

    Settings: ClassVar[type[AdjusterSettings]] = AdjusterSettings
    form: ClassVar[Form] = "logit_shift"  # how its weights act on the evidence
    start_gap: float

    def __init__(self, settings: S, evidence: Evidence, panel: Panel, rule: Rule) -> None:
        self.settings = settings

    def weights(self, gap: float) -> Array:
        """Those of the `Adjustment` that keeps within this bound."""
        raise NotImplementedError
