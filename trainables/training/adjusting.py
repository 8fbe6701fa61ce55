"""Adjusters at work. One adjuster serves all the bounds that start from the same evidence."""

import zlib
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from trainables.methods.postprocess.adjuster import Adjuster
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.metrics.panel import Panel
from trainables.scoring.decision import Adjustment, Policy, Solution
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Bound, Rule
from trainables.shape import Shape

MOST_KEPT = 5  # adjusters, each of which holds a few numbers for every validation row


class Adjusters:
    """Gives each trial of an adjuster its `Policy`, in a sweep and under a later rule alike."""

    def __init__(self) -> None:
        self._built: dict[str, Adjuster[Any]] = {}

    def policy(self, method: MethodRef, settings: AdjusterSettings, shape: Shape, reads_attribute: bool) -> Policy:
        """How a trial with these settings decides."""
        rule = settings.rule.for_risks(shape)
        return Policy(rule, solve=partial(self._solve, method, settings, rule, reads_attribute))

    def _solve(
        self,
        method: MethodRef,
        settings: AdjusterSettings,
        rule: Rule,
        reads_attribute: bool,
        evidence: Evidence,
        val: Panel,
    ) -> Solution:
        for_all_bounds = settings.model_dump_json(exclude={"share", "gap"})
        key = f"{method.name} with {for_all_bounds} on {zlib.crc32(evidence.logit.tobytes())}"
        with threadpool_limits(1, "blas"):  # so that sums round alike wherever this runs
            if key not in self._built:
                if len(self._built) >= MOST_KEPT:
                    del self._built[next(iter(self._built))]
                known = evidence.knowing(val.groups if reads_attribute else None)
                self._built[key] = method.load()(settings, known, val, rule)
            adjuster = self._built[key]
            gap = settings.limit(adjuster.start_gap)
            weights = adjuster.weights(gap).ravel().tolist()
        adjustment = Adjustment(form=adjuster.form, weights=weights, reads_attribute=reads_attribute)
        return Solution(adjustment, Bound(gap, metric=settings.metric))
