"""Adversarial debiasing."""

import torch
from torch import Tensor

from trainables.layers import bce, frozen, mlp
from trainables.method import Loss
from trainables.methods.baselines.plain import Plain
from trainables.methods.baselines.settings import AdversarialSettings
from trainables.methods.cicfm.estimator import label_inputs
from trainables.methods.shared.penalised_score import penalised_score
from trainables.rows import Batch
from trainables.shape import Shape

ADVERSARY_WIDTH = 16


class Adversarial(Plain):
    """Zhang, Lemoine and Mitchell, "Mitigating unwanted biases with adversarial learning", AIES 2018.

    An adversary predicts the attribute from the score and the label, and the predictor's loss is the label's minus λ
    times the adversary's.

    Our reading: both take a step on every batch, and the adversary's is the larger, so that it keeps up.
    """

    Settings = AdversarialSettings
    settings: AdversarialSettings

    def __init__(self, settings: AdversarialSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        inputs, guesses = shape.outputs + max(shape.classes, 1), sum(shape.groups) + shape.covariates
        self.adversary = mlp(inputs, ADVERSARY_WIDTH, guesses)
        self.learning_rate_factors = {"adversary": settings.adversary_speed}

    def loss(self, batch: Batch) -> Loss:
        """Both players' losses in one sum. The predictor's alone chooses the weights kept."""
        score = self.score(batch)
        label = label_inputs(batch.y, self.shape)
        seen = torch.cat([penalised_score(score, self.settings, self.shape), label], 1)
        fooled = self._error(frozen(self.adversary, seen), batch)
        own = self.task_loss(score, batch.y) - self.settings.weight(batch.progress) * fooled
        adversary = self._error(self.adversary(seen.detach()), batch)
        return {"loss": own + adversary, "monitor": own, "adversary": adversary}

    def _error(self, guess: Tensor, batch: Batch) -> Tensor:
        """Cross-entropy for each known group, and squared error for each continuous attribute."""
        groups, covariates = guess.tensor_split([sum(self.shape.groups)], 1)
        known = [(batch.groups[:, place, None] >= 0).expand(-1, size) for place, size in enumerate(self.shape.groups)]
        errors = bce(groups, batch.attribute) * torch.cat(known, 1)
        return errors.sum(1).mean() + (covariates - batch.covariates).square().sum(1).mean()
