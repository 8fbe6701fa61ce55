"""The method `postprocess`."""

from trainables.base.arrays import Array
from trainables.methods.postprocess.adjuster import Adjuster
from trainables.methods.postprocess.settings import PostprocessSettings
from trainables.methods.postprocess.solver import Solver
from trainables.metrics.panel import Panel
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Rule


class Postprocess(Adjuster[PostprocessSettings]):
    """Shifts each row's logit by an amount that depends on its inferred groups. See `solver` for how."""

    Settings = PostprocessSettings

    def __init__(self, settings: PostprocessSettings, evidence: Evidence, panel: Panel, rule: Rule) -> None:
        super().__init__(settings, evidence, panel, rule)
        self._solver = Solver(evidence, panel, rule, list({settings.metric: 1.0} | settings.held_gaps))
        self.start_gap = self._solver.start_gaps[settings.metric]

    def weights(self, gap: float) -> Array:
        """One for each of the evidence's features."""
        return self._solver.solve(self.settings.held_gaps | {self.settings.metric: gap})
