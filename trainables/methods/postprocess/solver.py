"""The weights of the score that decides best within bounds on the gaps.

The best group-blind decision under such bounds compares the risk with a threshold that depends on the inferred
groups (Chen, Klochkov and Liu, arXiv:2310.05725; Xian and Zhao, arXiv:2405.04025). Here the score is
`features @ weights`, a row is flagged if its score is positive, and the weights are found by sequential quadratic
programming:

1. The gaps are counted exactly, on the true groups.
2. How gain and gaps would change with the weights is estimated from the rows whose score is near 0.
3. The step is the one that gains most while the linearised gaps stay within their bounds.

Step 2 mixes each row's label and group with their modelled probabilities, and on small data it leans on the model.
Only the level of each gap is then fitted to the rows' noise, and not the shape of the rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trainables.base.arrays import Array, sigmoid
from trainables.base.weights import at, effective_rows
from trainables.methods.postprocess.gaps import CellCounts, GapTerms
from trainables.methods.postprocess.projection import project
from trainables.metrics.names import metric
from trainables.metrics.panel import Panel
from trainables.scoring.evidence import Evidence, indicators
from trainables.scoring.rule import HeldRate, Rule

RUNGS = 10  # the ladder tightens the bounds by a tenth of the starting gaps at a time
STEPS = 6  # for one set of bounds
MOST_STEPS = 20  # if none of those has met the bounds
BAND_SHARE = 0.3  # of the rows count as near the threshold, or fewer where one decision is rare
BAND_ROWS = (100, 30_000)  # the fewest rows that are near it, and the most that a step reads
HALF_TRUST_ROWS = 100_000  # with this many rows, labels and groups weigh as much as their modelled probabilities
LONGEST_STEP = 0.5  # the root mean square change of the scores in the band, whose edges are at ±1
WAY_BACK = (0, *np.geomspace(0.002, 0.2, 12))  # shares of the way from a solution to the starting model
STIFFNESS = 1000.0
LEAST_RISK_WEIGHT = 0.05  # of the logit's starting weight, so that it stays positive
TIE = 1e-4  # scores this close get one decision


@dataclass(frozen=True)
class _Point:
    weights: Array  # scaled so that the band runs from −1 to 1
    score: Array
    counts: Array  # [cells], the flagged rows


class Solver:
    """Finds weights for any bounds on the given gaps.

    Each answer starts from the nearest looser rung of a fixed ladder, on which each gap stops at its bound. So many
    bounds cost little more than one, and no answer depends on which others were asked for.

    Args:
        evidence: Out-of-fold values on the rows that choose.
        panel: Those rows' labels and true groups.
        rule: What a decision is good for.
        metrics: Those to bound, from `GAP_LABELS`, or one attribute's, as in `dp.sex`. Here the gap of a ratio or of
            a worst group's rate is its distance from 1.

    Attributes:
        start_gaps: Each gap of the starting model, under the rule's own threshold.
    """

    def __init__(self, evidence: Evidence, panel: Panel, rule: Rule, metrics: list[str]) -> None:
        self._evidence, self._panel, self._rule = evidence, panel, rule
        self._features, self._cells = evidence.features, CellCounts(panel, evidence.sizes)
        self._terms = {name: self._cells.terms(name) for name in metrics}
        rows = float(effective_rows(0 * panel.y, panel.weights)[0])
        self._trust = rows / (rows + HALF_TRUST_ROWS)
        self._risk = evidence.risk()
        self._label = self._trust * panel.y + (1 - self._trust) * self._risk
        self._row_weights = np.ones(len(evidence), np.float32) if panel.weights is None else panel.weights
        self._hits = self._label * self._row_weights  # what flagging each row adds to the modelled hits

        self._positives, self._positive_share = float(self._hits.sum()), panel.positive_share
        cutoff = self._start_cutoff()
        self._break_even = float(sigmoid(np.array(cutoff)))  # the risk at which flagging a row gains nothing
        flagged = np.mean(evidence.logit > cutoff)
        self._band_share = min(BAND_SHARE, max(2 * min(flagged, 1 - flagged), BAND_ROWS[0] / len(evidence)))
        self._basis = self._whitening(cutoff)
        weights = np.zeros(self._features.shape[1])
        weights[:2] = 1, -cutoff
        self._least_risk_weight = 0.0
        start = self._point(weights)
        self._least_risk_weight = LEAST_RISK_WEIGHT * start.weights[0]
        self._gain_slope = self._break_even * (1 - self._break_even) / start.weights[0]  # for each unit of the score
        self.start_gaps = {name: float(terms.values(start.counts).max()) for name, terms in self._terms.items()}
        self._start = start.weights
        self._rungs: dict[tuple[float, ...], Array] = {}  # by their own bounds and those of the rungs above

    def solve(self, bounds: Mapping[str, float]) -> Array:
        """The weights for these bounds, with the logit's equal to 1. If no step met the bounds, the nearest.

        A model that already meets them is left as it is.
        """
        shares = [bounds[name] / gap for name, gap in self.start_gaps.items() if bounds[name] < gap]
        place = (1 - min(shares, default=1)) * RUNGS
        weights, path = self._start, tuple[float, ...]()
        for rung in range(1, int(place + 1e-6) + 1):
            tighter = {name: (1 - rung / RUNGS) * gap for name, gap in self.start_gaps.items()}
            tighter |= {name: bound for name, bound in bounds.items() if bound > tighter[name] + 1e-9}
            path += tuple(tighter.values())
            if path not in self._rungs:
                self._rungs[path] = self._improve(weights, tighter)
            weights = self._rungs[path]
        if place - int(place + 1e-6) > 1e-6:
            weights = self._improve(weights, bounds)
        if shares and any(metric(name).maximise for name in bounds):
            weights = self._without_slack(weights / weights[0], bounds)
        return weights / weights[0]

    def _without_slack(self, weights: Array, bounds: Mapping[str, float]) -> Array:
        """The best of some points on the way back to the starting model.

        Steps aim inside a bound by a share of its gap. For a ratio or a floor that gap is large, and so is the cost.
        """
        terms, limits = self._stacked(bounds)
        points = [self._point(weights + share * (self._start / self._start[0] - weights)) for share in WAY_BACK]
        return max(points, key=lambda point: self._merit(point, terms, limits)).weights

    def _stacked(self, bounds: Mapping[str, float]) -> tuple[GapTerms, Array]:
        """Every metric's terms, and the limit of each."""
        limits = np.concatenate([np.full(len(own.top), bounds[name]) for name, own in self._terms.items()])
        return GapTerms(*map(np.vstack, zip(*self._terms.values(), strict=True))), limits

    def _improve(self, weights: Array, bounds: Mapping[str, float]) -> Array:
        """Take some steps, and keep the point that gains most within the bounds, or else exceeds them least."""
        terms, limits = self._stacked(bounds)
        point, margin = self._point(weights), 0.02 * limits
        best, best_merit = point.weights, self._merit(point, terms, limits)
        for step in range(MOST_STEPS):
            if step >= STEPS and best_merit[0] == 0:
                break
            if step >= STEPS // 2 and best_merit[0] < 0:  # counts move in jumps, so aim further inside
                margin = np.minimum(margin - best_merit[0] / 2, limits / 2)
            damping = 1 / (1 + step / STEPS)
            point = self._point(point.weights + damping * self._step(point, terms, limits - margin))
            if (merit := self._merit(point, terms, limits)) > best_merit:
                best, best_merit = point.weights, merit
        return best

    def _merit(self, point: _Point, terms: GapTerms, limits: Array) -> tuple[float, float]:
        """Minus the largest excess over a bound, and then the gain."""
        alerts = point.counts.reshape(2, -1)[:, -1].sum()
        excess = max(0.0, float((terms.values(point.counts) - limits).max()))
        return -excess, float(self._modelled_merit(self._hits @ (point.score > 0), alerts))

    def _modelled_merit(self, hits: Array, alerts: Array) -> Array:
        """How well it serves the rule to flag this many rows, whose modelled labels add up to `hits`."""
        if self._rule.has_fixed_costs:
            return hits - self._break_even * alerts
        rows, positives = self._cells.totals[:, -1].sum(), self._positives
        return self._rule.merit(hits / positives, (alerts - hits) / (rows - positives), positives / rows)

    def _point(self, weights: Array) -> _Point:
        """Score the rows, hold any rate that the rule fixes, and count."""
        weights = np.r_[max(weights[0], self._least_risk_weight), weights[1:]]
        score = self._features @ weights.astype(np.float32)
        if self._rule.held:
            shift = self._holding_cutoff(score, self._rule.held)
            weights[1] -= shift
            score -= shift
        sample = np.abs(score[:: 1 + len(score) // BAND_ROWS[1]])
        width = max(float(np.quantile(sample, self._band_share)), 0.05 * weights[0])  # tied scores have no width
        return _Point(weights / width, score / width, self._cells.count(score > 0).ravel())

    def _step(self, point: _Point, terms: GapTerms, limits: Array) -> Array:
        """The change of the weights that is best if gain and counts are linear in them."""
        rows = np.flatnonzero(np.abs(point.score) < 1.001)
        stride = 1 + len(rows) // BAND_ROWS[1]
        rows = rows[::stride]
        score = point.score[rows]
        kernel = 0.75 * stride * (1.01 - score**2)  # how fast a row's chance of a flag grows with its score
        kernel *= self._row_weights[rows]
        features = self._features[rows] @ self._basis.astype(np.float32)
        weighted = features * kernel[:, None]

        # Directions that each change the band's scores by one unit, less the one that only rescales them.
        spread = (weighted.T @ features).astype(float) / kernel.sum() + 0.01 * np.eye(features.shape[1])
        directions = np.linalg.inv(np.linalg.cholesky(spread)).T
        rescaling = directions.T @ (weighted.T @ score)
        directions -= np.outer(directions @ rescaling, rescaling) / (rescaling @ rescaling + 1e-12)

        gain = (self._label[rows] - self._break_even_at(point)) @ weighted @ directions / kernel.sum()
        differences, excess = terms.linear(point.counts, limits)
        if self._rule.held:
            held = self._cells.rate(self._rule.held.labels)
            differences, excess = np.vstack([differences, held, -held]), np.r_[excess, 0, 0]
        slopes = differences @ (self._memberships(rows).T @ weighted) @ directions
        stiffness = STIFFNESS / (np.median((slopes**2).sum(1)) + 1e-9)
        step = project(gain / self._gain_slope, slopes, excess, stiffness)
        return self._basis @ directions @ step * min(1.0, LONGEST_STEP / (np.linalg.norm(step) + 1e-12))

    def _memberships(self, rows: Array) -> Array:
        """[rows, cells]: the mix of the cells that each row is in and of those that it is likely to be in."""
        evidence, y, risk = self._evidence.take(rows), self._panel.y[rows], self._risk[rows]
        labels = np.column_stack([1 - y, y]).astype(np.float32) * self._trust
        risks = np.column_stack([1 - risk, risk]).astype(np.float32) * (1 - self._trust)
        true = labels[:, :, None] * indicators(self._panel.groups[rows], evidence.sizes)[:, None]
        mixed = true + risks[:, :, None] * evidence.memberships()
        return np.concatenate([mixed, (labels + risks)[:, :, None]], axis=2).reshape(len(rows), -1)

    def _whitening(self, cutoff: float) -> Array:
        """[features, directions] under which the features are uncorrelated near the threshold. Repeats drop out."""
        stride = 1 + len(self._features) // BAND_ROWS[1]
        features = self._features[::stride].astype(float)
        side = sigmoid(features[:, 0] - cutoff)
        nearness = (side * (1 - side) + 1e-9) * self._row_weights[::stride]
        variances, axes = np.linalg.eigh((features.T * nearness) @ features / nearness.sum())
        kept = variances > 1e-6 * variances.max()
        return axes[:, kept] / np.sqrt(variances[kept] + 1e-6 * variances.max())

    def _start_cutoff(self) -> float:
        """The logit above which the rule flags a row when there is no bound."""
        if self._rule.held:
            return self._holding_cutoff(self._evidence.logit, self._rule.held)
        merit = 0.0
        if not self._rule.has_fixed_costs:
            order = np.argsort(-self._evidence.logit)
            alerts = self._row_weights[order].cumsum(dtype=np.float64)
            merit = float(self._modelled_merit(self._hits[order].cumsum(), alerts).max())
        miss, false_alert = self._rule.error_costs(self._positive_share, merit)
        return float(np.log(false_alert / miss))

    def _break_even_at(self, point: _Point) -> float:
        if self._rule.has_fixed_costs:
            return self._break_even
        fpr, tpr = point.counts.reshape(2, -1)[:, -1] / self._cells.totals[:, -1]
        merit = float(self._rule.merit(tpr, fpr, self._positive_share))
        miss, false_alert = self._rule.error_costs(self._positive_share, merit)
        return false_alert / (miss + false_alert)

    def _holding_cutoff(self, score: Array, held: HeldRate) -> float:
        """The score above which the held rate is at its level, half-way between two rows."""
        rows = slice(None) if len(held.labels) > 1 else self._panel.y == held.labels[0]
        judged, weights = score[rows], at(self._panel.weights, rows)
        flagged = held.share * len(judged)
        if weights is not None:  # how many of the highest rows make up that share
            ends = np.r_[0, weights[np.argsort(-judged)].cumsum()]
            flagged = float(np.interp(held.share * ends[-1], ends, np.arange(len(ends))))
        below = len(judged) - int(np.ceil(flagged - 1e-9) if held.at_least else np.floor(flagged + 1e-9))
        padded = np.r_[judged.min() - 1, judged, judged.max() + 1]
        lower, upper = np.partition(padded, [below, below + 1])[below : below + 2]
        if upper - lower >= TIE:
            return float(lower + upper) / 2
        return float(upper - TIE if held.at_least else lower + TIE)
