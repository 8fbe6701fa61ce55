"""From the weights that training left to a trial's fitted models, its figures and its files."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from trainables.base.arrays import Array
from trainables.base.process import one_torch_thread, side_by_side
from trainables.data.dataset import Dataset
from trainables.jobs.job import PREDICTIONS, WEIGHTS, TrialJob
from trainables.jobs.outcome import Outcome
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.scoring.decision import Policy
from trainables.scoring.model import FittedModel, Predictor
from trainables.scoring.scorer import HeldOutOutputs, Scorer, SeedModels
from trainables.scoring.splits import rounds
from trainables.settings import MethodSettings
from trainables.training.adjusting import Adjusters
from trainables.training.array_backend import refit_weights
from trainables.training.backend import Weights, weights_to_bytes
from trainables.training.backends import Backends, adjusted_weights


class Diverged(ArithmeticError):
    """Some seeds' losses or scores are not finite."""

    def __init__(self, seeds: Sequence[int]) -> None:
        super().__init__(f"seeds {sorted(seeds)} diverged (not finite). Lower lr or the penalty")


@dataclass
class _Start:
    """The models of one set of weights, on which many trials may build."""

    key: bytes
    models: SeedModels
    with_group_trees: SeedModels | None = None


class TrialFitter:
    """Builds every trial's models. They are loaded from their weights, so what is measured is what can be shipped."""

    def __init__(self, data: Dataset, backends: Backends) -> None:
        self._data, self._backends, self.scorer = data, backends, Scorer(data)
        self._adjusters = Adjusters()
        self._latest: _Start | None = None

    def trained(self, job: TrialJob, weights: Weights) -> Outcome:
        """The outcome of a trial that has trained these weights."""
        settings = job.method.settings(job.settings, self._data.shape)
        if settings.shows_own_scores:
            as_it_runs = dict.fromkeys(weights, FittedModel(Predictor(), None))
            models, rule = SeedModels(as_it_runs, as_it_runs), job.rule
        else:
            models, rule = self._start(job.method, job.settings, weights).models, job.rule.for_risks(self._data.shape)
        kept = _shipped(weights) if settings.refits else weights  # other seeds are kept so that more can join them
        return self._outcome(models, Policy(rule, settings.bound), kept)

    def adjusted(self, job: TrialJob, settings: AdjusterSettings, base: Weights) -> Outcome:
        """The outcome of a trial that adjusts the scores of its base."""
        start = self._start(job.method.relative(settings.base), settings.parent()[1], base, keep=True)
        models = start.with_group_trees = start.with_group_trees or self.scorer.with_group_trees(start.models)
        ((seed, own),) = _shipped(base).items()
        trees = models.testing[seed].group_trees
        assert trees
        policy = self._adjusters.policy(job.method, settings, self._data.shape, settings.reads_attribute)
        return self._outcome(models, policy, {seed: adjusted_weights(own, trees)})

    def models(
        self, members: Mapping[int, Predictor], refits: Mapping[int, Predictor], settings: MethodSettings
    ) -> SeedModels:
        """These predictors with their held-out outputs and their calibrations. Raises `Diverged`."""
        data = self._data
        refitted = {seed for seeds in rounds(members, data.shape.parts) if seeds[0] in refits for seed in seeds}
        wanted: list[tuple[Predictor, Array]] = [
            (member, data.index("val", seed) if seed in refitted else data.held_out(seed))
            for seed, member in members.items()
        ]
        wanted += [(refit, data.index("test")) for refit in refits.values()]
        each = side_by_side if settings.seeds_in_threads else map
        found = list(each(lambda job: HeldOutOutputs(job[0], data, job[1]), wanted))
        if diverged := {seed for seed, outputs in zip([*members, *refits], found, strict=True) if not outputs.finite}:
            raise Diverged(list(diverged))
        of_members, of_refits = found[: len(members)], found[len(members) :]
        return self.scorer.calibrated(
            dict(zip(members, of_members, strict=True)), dict(zip(refits, of_refits, strict=True)), settings.calibrated
        )

    def _start(self, method: MethodRef, values: Mapping[str, Any], weights: Weights, keep: bool = False) -> _Start:
        """The latest start if it has these very weights. One that adjusters may build on takes its place."""
        settings = method.settings(values, self._data.shape)
        identity = (method.name, method.code_digest(values), settings.model_dump_json())
        key = hashlib.sha256(repr(identity).encode() + weights_to_bytes(weights)).digest()
        if self._latest and self._latest.key == key:
            return self._latest
        members = self._backends.of(method).load(method, values, weights)
        refits = self._backends.arrays.refits(method, values, weights) if settings.refits else {}
        with one_torch_thread() if method.is_network else nullcontext():
            if method.is_network and settings.on_graphs:
                members = self._backends.networks.scored_in_groups(members)
            start = _Start(key, self.models(members, refits, settings))
        if keep or settings.refits:
            self._latest = start
        return start

    def _outcome(self, models: SeedModels, policy: Policy, weights: Weights) -> Outcome:
        scored = self.scorer.score(models, policy)
        return Outcome(
            results=scored.results,
            calibrations=[model.calibration for model in models.testing.values() if model.calibration],
            decisions=scored.decisions,
            files={WEIGHTS: weights_to_bytes(weights), PREDICTIONS: scored.predictions},
        )


def _shipped(weights: Weights) -> Weights:
    """Those of the first round's refit, or else of the first seed."""
    seed = min(weights)
    return {seed: (weights | refit_weights(weights))[seed]}
