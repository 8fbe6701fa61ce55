"""How far a true value may lie from the one on validation.

`--upper-bound` needs 95% limits that hold for all the candidates of a run at once. The candidate that is picked is the
one that looks best on validation, so its own 95% interval would be too hopeful. Every candidate is therefore measured
on the same resamples of people. In each resample the luckiest candidate is found, and the limits reach as many standard
errors as that luck does in 95% of the resamples (a max-t bound).
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from platform.fronts.intervals import ALPHA, Bootstrap
from platform.picking.candidates import CandidateFamily
from trainables.base.arrays import Array, mean_defined, ratio
from trainables.metrics.constraints import Constraint
from trainables.metrics.names import is_own, metric, needs_dependence

ONE_SIDED = float(ndtri(1 - ALPHA))  # standard errors, for one model that was fixed in advance
# The least that is allowed for. The search, the stopping and a method's own thresholds also saw these rows, and
# they tried more models than the run holds.
LEAST_REACH = float(ndtri(0.99))
IN_DOUBT = 3  # a candidate further than this many standard errors from a bound cannot pass or fail by luck


def expected_excess(values: Mapping[str, Array], where: Sequence[Constraint], resampled: Mapping[str, Array]) -> Array:
    """By how much each candidate's true gaps in decisions are expected to pass their bounds, in sum.

    Each true gap is taken to be normal around its value, with the error that one `resampled` candidate has.
    """
    total = np.zeros(len(values[where[0].metric]))
    for constraint in where:
        if constraint.metric in resampled and metric(constraint.metric).kind == "group":
            gap = resampled[constraint.metric]
            error = max(float(np.sqrt(mean_defined((gap[1:] - gap[0]) ** 2))), 1e-9)
            z = constraint.direction * (values[constraint.metric] - constraint.limit) / error
            total += error * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) + z * ndtr(z))
    return total


def simultaneous_limits(families: Sequence[CandidateFamily], where: Sequence[Constraint]) -> list[Array]:
    """For each family, [constraints, candidates]: the worst value of each constraint's metric that is plausible."""
    bootstrap = Bootstrap(families[0].val.panel, families[0].val.person)
    resampled = [_Resampled(family, bootstrap, where) for family in families]
    luckiest = np.max([each.luck() for each in resampled], 0)
    reach = max(float(np.quantile(luckiest, 1 - ALPHA)), LEAST_REACH)
    return [each.limits(reach) for each in resampled]


class _Resampled:
    """One family's metrics on every resample."""

    def __init__(self, family: CandidateFamily, bootstrap: Bootstrap, where: Sequence[Constraint]) -> None:
        self._family, self._where, self._panel = family, where, bootstrap.resampled
        names, scores = [constraint.metric for constraint in where], family.own_scores
        counted = [name for name in names if metric(name).reads == "decisions" and not is_own(name)]
        self._counted = counted if self._panel.classes == 2 else []
        self._others: dict[str, Array] = {}
        if others := [name for name in names if name not in self._counted]:
            measured = self._panel.measure(scores, needs_dependence(others))
            self._others = {
                name: np.broadcast_to(measured[name][1:], (len(family), len(measured[name]) - 1)) for name in others
            }

    def luck(self) -> Array:
        """For each resample, the most standard errors by which a candidate in doubt looks better than it is."""
        replicates = self._others | self._from_counts(stretch=1)
        found = []
        for constraint in self._where:
            each = replicates[constraint.metric]
            error = _spread(each)
            in_doubt = np.abs(self._family.values[constraint.metric] - constraint.limit) <= IN_DOUBT * error
            deviations = ratio(_centred(each), error[:, None]) * -constraint.direction
            found.append(np.nan_to_num(deviations[in_doubt]).max(0, initial=0))
        return np.max(found, 0)

    def limits(self, reach: float) -> Array:
        """[constraints, candidates], `reach` standard errors from the values."""
        stretched, found = self._from_counts(stretch=reach / ONE_SIDED), []
        for constraint in self._where:
            direction, value = constraint.direction, self._family.values[constraint.metric]
            if constraint.metric in stretched:
                # A gap is the largest of several differences. Its standard error would hide a noisy one among them
                # that happens to look small, and this quantile does not.
                worst = np.nan_to_num(direction * stretched[constraint.metric], nan=np.inf)
                limit = np.quantile(worst, 1 - ALPHA, axis=1, method="higher")
                found.append(direction * np.maximum(limit, direction * value))
            else:
                found.append(value + direction * reach * _spread(self._others[constraint.metric]))
        return np.array(found)

    def _from_counts(self, stretch: float) -> dict[str, Array]:
        """[candidates, resamples] for the metrics of decisions, with each count's deviation stretched."""
        if not self._counted:
            return {}
        family, rng = self._family, np.random.default_rng(0)
        tables = self._panel.threshold_tables(family.own_scores.decision, np.array([0.5]))
        if len(family.thresholds):
            moved = self._panel.threshold_tables(family.own_scores.score[:, 0], family.thresholds)
            tables = [np.concatenate(pair, 3) for pair in zip(tables, moved, strict=True)]
        widened = []
        for table, row_weight in zip(tables, family.val.panel.row_weights_by_cell, strict=True):
            # One more person in every cell, as Agresti and Caffo add, or a rate of 0 or 1 would seem certain.
            one = row_weight[..., None, None, None].astype(table.dtype)
            extra = one * rng.choice([-1.0, 1.0], (*table.shape[:3], 1, table.shape[4] - 1))
            counts = table[..., :1] + one + stretch * (table[..., 1:] - table[..., :1] + extra)
            widened.append(counts.clip(0).reshape(*table.shape[:3], -1))
        measured = family.val.panel.table_metrics(widened)
        return {name: measured[name].reshape(len(family), -1) for name in self._counted}


def _centred(replicates: Array) -> Array:
    return replicates - np.ma.masked_invalid(replicates).mean(1).filled(np.nan)[:, None]


def _spread(replicates: Array) -> Array:
    return np.ma.masked_invalid(replicates).std(1).filled(np.nan)
