"""The method `oxonfair`: the frontier of the OxonFair library, with groups inferred from the features."""

import numpy as np

from trainables.base.arrays import Array
from trainables.base.weights import drawn
from trainables.methods.postprocess.adjuster import Adjuster
from trainables.methods.rivals.settings import OxonfairSettings
from trainables.metrics.names import from_ideal, metric
from trainables.metrics.panel import Panel
from trainables.scoring.evidence import Evidence
from trainables.scoring.rule import Rule


class Oxonfair(Adjuster[OxonfairSettings]):
    """It gets the same scores, inferred groups and validation rows as `postprocess`. Its score is its decision."""

    Settings = OxonfairSettings
    form = "probability_offsets"

    def __init__(self, settings: OxonfairSettings, evidence: Evidence, panel: Panel, rule: Rule) -> None:
        from oxonfair import FairPredictor, group_metrics  # only fitting needs it

        super().__init__(settings, evidence, panel, rule)
        gap = {
            "eo_max": group_metrics.equalized_odds_max,
            "tpr_gap": group_metrics.true_pos_rate.max_diff,
            "fpr_gap": group_metrics.false_pos_rate.max_diff,
            "dp": group_metrics.pos_pred_rate.max_diff,
            "dp_ratio": group_metrics.pos_pred_rate.min_ratio,
            "pass_ratio": group_metrics.neg_pred_rate.min_ratio,
            "min_sensitivity": group_metrics.true_pos_rate.min,
            "min_specificity": group_metrics.true_neg_rate.min,
        }[settings.metric]
        risk, inferred = evidence.probabilities()
        known = drawn(np.flatnonzero(panel.groups[:, 0] >= 0), panel.weights)
        # OxonFair's hybrid search fails if some group is nobody's likeliest. Its slow search alone does not.
        all_inferred = len(np.unique(inferred[known].argmax(1))) == inferred.shape[1]
        predictor = FairPredictor(
            lambda rows: risk[rows],
            {"data": known, "target": panel.y[known], "groups": panel.groups[known, 0]},
            inferred_groups=lambda rows: inferred[rows],
            use_fast="hybrid" if all_inferred else False,
        )
        predictor.compute_frontier(getattr(group_metrics, rule.goal), gap, True, metric(settings.metric).maximise)
        (self._merits, values), self._offsets = predictor.frontier
        self._gaps = from_ideal(settings.metric, values)
        self.start_gap = float(self._gaps[self._merits.argmax()])

    def weights(self, gap: float) -> Array:
        """[groups, classes]: the offsets of the frontier's best point within the bound, or else of its fairest."""
        within = self._gaps <= gap
        point = np.where(within, self._merits, -np.inf).argmax() if within.any() else self._gaps.argmin()
        return self._offsets[:, :, point].astype(np.float64)
