"""The Optuna sampler `front`: it aims each trial at the largest hole in the front.

A surrogate of each objective predicts the front that could be reached. The next trial is the
candidate that most shortens the distance from the trials so far to that front. The distance is IGD+: the mean,
over the reachable points, of how far the nearest trial falls short.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import moocore
import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from platform.search.observation import Params
from platform.search.surrogate import Surrogate, squared_gaps
from search_spaces.ranges import Range
from trainables.base.arrays import Array

CANDIDATES = 600
MOST_TARGETS = 200  # reachable points that are compared with each other


class FrontSampler(optuna.samplers.BaseSampler):
    """For a study that minimises an accuracy cost first, and then gaps.

    Args:
        ranges: What is searched.
        affordable_loss: Aim only at points that lose at most this much against the most accurate trial.
        pending: The settings of trials that have no result yet. Their holes count as filled.
        seed: Of the candidates.
    """

    def __init__(
        self, ranges: Mapping[str, Range], affordable_loss: float, pending: Sequence[Params], seed: int
    ) -> None:
        self._ranges, self._affordable_loss, self._pending = ranges, affordable_loss, list(pending)
        self._unordered = np.array([not span.is_ordered for span in ranges.values()])
        self._rng = np.random.default_rng(seed)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """Every setting is chosen together with the others."""
        return study.get_trials(deepcopy=False)[0].distributions

    def sample_independent(self, study: optuna.Study, trial: FrozenTrial, name: str, distribution: Any) -> Any:
        """Optuna asks for this only outside the relative search space."""
        return self._ranges[name].at(self._rng.random())

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> Params:
        """The candidate that fills the most. It counts as pending from then on."""
        finished = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        tried, costs = self._shares([t.params for t in finished]), np.array([t.values for t in finished])
        candidates = self._candidates(tried[moocore.is_nondominated(costs)])
        pending = self._shares(self._pending)
        predicted = self._predicted_costs(tried, costs, np.vstack([candidates, pending]))
        reached = np.vstack([costs, predicted[len(candidates) :]])
        chosen = candidates[self._best_filler(predicted[: len(candidates)], reached, costs[:, 0].min())]
        self._pending.append({key: span.at(s) for (key, span), s in zip(self._ranges.items(), chosen, strict=True)})
        return self._pending[-1]

    def _shares(self, trials: Sequence[Params]) -> Array:
        shares = [[span.share_of(params[key]) for key, span in self._ranges.items()] for params in trials]
        return np.reshape(shares, (len(trials), len(self._ranges)))

    def _candidates(self, on_front: Array) -> Array:
        """Half anywhere, and half near the front's trials. Many touch the ends of ranges, where fronts often lie."""
        rng, shape = self._rng, (CANDIDATES // 2, len(self._ranges))
        anywhere = rng.uniform(-0.15, 1.15, shape)
        first, second = (on_front[rng.integers(len(on_front), size=shape[0])] for _ in range(2))
        between = np.where(self._unordered, first, first + rng.random((shape[0], 1)) * (second - first))
        near = np.where(rng.random(shape) < 0.5, between + rng.normal(0, 0.25, shape), between)
        shares = np.vstack([anywhere, near]).clip(0, 1)
        for column, span in zip(shares.T, self._ranges.values(), strict=True):
            if span.size < np.inf:
                column[:] = np.round(column * (span.size - 1)) / max(span.size - 1, 1)
        return shares

    def _predicted_costs(self, tried: Array, costs: Array, points: Array) -> Array:
        """Each objective is modelled on a log scale above its best value, so that ruined trials do not swamp it."""
        among, to_tried = (squared_gaps(each, tried, self._unordered) for each in (tried, points))
        predicted = np.empty((len(points), costs.shape[1]))
        for objective, values in enumerate(costs.T):
            spread = np.quantile(values, 0.75) - values.min() + 1e-9
            zero = values.min() - 0.5 * (min(spread, self._affordable_loss) if objective == 0 else spread)
            predicted[:, objective] = zero + np.exp(
                Surrogate.fit(among, np.log(values - zero), self._rng).predict(to_tried)
            )
        return predicted

    def _best_filler(self, predicted: Array, reached: Array, best_accuracy: float) -> int:
        limit = max(best_accuracy + self._affordable_loss, predicted[:, 0].min())
        affordable = np.flatnonzero(predicted[:, 0] <= limit)
        targets = self._rng.permutation(affordable[moocore.is_nondominated(predicted[affordable])])[:MOST_TARGETS]
        known = reached[moocore.is_nondominated(reached) & (reached[:, 0] <= limit)]
        scale = np.ptp(np.vstack([predicted[targets], known]), axis=0) + 1e-12

        def shortfalls(points: Array) -> Array:
            """[points, targets]."""
            return np.linalg.norm(((points[:, None] - predicted[targets]) / scale).clip(0), axis=2)

        filled = (shortfalls(reached).min(0) - shortfalls(predicted[targets])).clip(0).sum(1)
        return int(targets[filled.argmax()])
