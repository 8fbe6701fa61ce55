"""The last two stages of a model: any adjustment of its score by inferred groups, and its threshold.

They are fitted on held-out scores alone, so they can be fitted again under another rule without any training.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.weights import at, effective_rows
from trainables.metrics.names import from_ideal
from trainables.metrics.panel import Panel
from trainables.scoring.calibration import Calibration
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.thresholds import Decider, cuts_between

Form = Literal["logit_shift", "probability_offsets"]


class Adjustment(BaseModel):
    """Moves each row's score by an amount that depends on its groups, as inferred or as known."""

    form: Form = "logit_shift"
    weights: list[float]
    reads_attribute: bool = False
    calibration: Calibration = Calibration(slope=1, bias=[0, 0])  # puts the margin between 0 and 1

    def margin(self, evidence: Evidence, groups: Array) -> Array:
        """[rows]: positive where the adjuster would flag a row."""
        evidence = evidence.knowing(groups if self.reads_attribute else None)
        if self.form == "logit_shift":
            return evidence.features @ np.array(self.weights)
        risk, inferred = evidence.probabilities()
        return 2.0 * (risk + inferred @ np.reshape(self.weights, (-1, 2))).argmax(1) - 1


class Solution(NamedTuple):
    """What an adjuster found, and the bound that it aimed at."""

    adjustment: Adjustment
    bound: Bound | None


@dataclass(frozen=True)
class Policy:
    """How decisions are to be made: by the rule alone, within a bound on the threshold, or by an adjuster."""

    rule: Rule
    bound: Bound | None = None
    solve: Callable[[Evidence, Panel], Solution] | None = None


class Decision(BaseModel):
    """A fitted adjustment, if there is one, and a threshold."""

    adjustment: Adjustment | None = None
    decider: Decider = Decider()
    bound: Bound | None = None  # under which they were fitted

    @classmethod
    def fit(cls, score: Array, evidence: Evidence | None, val: Panel, policy: Policy) -> "Decision":
        """From the validation rows' calibrated scores, or for an adjuster from their evidence."""
        if policy.solve is None:
            return cls(decider=Decider.fit(score, val, policy.rule, policy.bound), bound=policy.bound)
        assert evidence is not None
        adjustment, bound = policy.solve(evidence, val)
        margin = adjustment.margin(evidence, val.groups)[:, None]
        calibration = Calibration.of_classes(margin, val.y, val.weights)
        adjusted = calibration(margin).astype(np.float64)
        nearest = np.unique([*np.sort(adjusted[margin <= 0])[-1:], *np.sort(adjusted[margin > 0])[:1]])
        threshold = cuts_between(nearest)[int((margin <= 0).any())]  # it flags the very rows that the adjuster does
        adjustment = adjustment.model_copy(update={"calibration": calibration})
        return cls(adjustment=adjustment, decider=Decider(threshold=threshold), bound=bound)

    def clearly_fails(self, rows: Panel, flagged: Array) -> bool:
        """Whether these decisions pass the bound by over two standard errors of a gap between the smallest groups."""
        if self.bound is None:
            return False
        sizes: list[float] = []
        for codes in rows.groups.T:
            cell = (2 * codes + rows.y)[codes >= 0]
            sizes += [*effective_rows(cell, at(rows.weights, codes >= 0))[np.bincount(cell) >= max(rows.min_group, 1)]]
        error = np.sqrt(np.sum(0.25 / np.sort(sizes)[:2]))
        gap = from_ideal(self.bound.metric, rows.decision_metrics(flagged)[self.bound.metric][0])
        return bool(gap > self.bound.gap + 2 * error)

    def __call__(self, score: Array, evidence: Evidence | None, groups: Array) -> tuple[Array, Array]:
        """The final scores [rows, outputs], and the decisions."""
        if self.adjustment:
            assert evidence is not None
            score = self.adjustment.calibration(self.adjustment.margin(evidence, groups)[:, None])
        return score, self.decider(score, groups)
