"""A trained model's raw outputs on all the records that scoring needs."""

from typing import Any

from trainables.metrics.distribution import LEVELS
from trainables.scoring.scorer import Outputs, Scorer
from trainables.training.backend import Backend, QuantileBackend


def model_outputs(backend: Backend, model: Any, seed: int, scorer: Scorer) -> Outputs:
    """One seed's scores in the observed world, and in each counterfactual."""
    held_out = scorer.data.held_out(seed)
    counterfactual = {
        kind: [backend.scores(model, seed, held_out, (kind, number)) for number in range(len(worlds))]
        for kind, worlds in scorer.data.counterfactuals.items()
    }
    quantiles = None
    if scorer.data.shape.task == "regression" and isinstance(backend, QuantileBackend):
        quantiles = backend.quantiles(model, seed, held_out, LEVELS)
    return Outputs(backend.scores(model, seed, scorer.needed(seed)), counterfactual, quantiles)
