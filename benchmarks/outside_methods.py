"""fairlearn's adversarial classifier and fairret's penalty as methods of a space, on the network of our `mlp`."""

import math

import safetensors.torch
import torch
from fairlearn.adversarial import AdversarialFairnessClassifier
from fairret.loss import NormLoss
from fairret.statistic import FalsePositiveRate, TruePositiveRate
from torch import nn

from trainables.array_method import ArrayMethod, Examples, LabelledExamples
from trainables.base.arrays import Array
from trainables.method import Loss
from trainables.methods.baselines.plain import Plain
from trainables.methods.shared.penalty_settings import PenaltySettings
from trainables.rows import Batch
from trainables.settings import MethodSettings

WIDTH, STEPS, BATCH_SIZE, RATE = 32, 400, 256, 0.003  # the defaults of `mlp`


class FairlearnSettings(MethodSettings):
    alpha: float = 1.0

    fairer_when_higher = ("alpha",)


class FairlearnAdversarial(ArrayMethod[FairlearnSettings]):
    """For equalised odds on the first attribute."""

    Settings = FairlearnSettings

    def _network(self) -> nn.Sequential:
        hidden = [nn.Linear(self.shape.features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()]
        return nn.Sequential(*hidden, nn.Linear(WIDTH, 1), nn.Sigmoid())

    def fit(self, train: LabelledExamples, validation: LabelledExamples) -> None:
        torch.manual_seed(self.seed)
        self.network, known = self._network(), train.groups[:, 0] >= 0
        AdversarialFairnessClassifier(
            backend="torch",
            predictor_model=self.network,
            adversary_model=[16, "relu"],
            constraints="equalized_odds",
            alpha=self.settings.alpha,
            learning_rate=RATE,
            batch_size=BATCH_SIZE,
            epochs=math.ceil(STEPS * BATCH_SIZE / known.sum()),
            shuffle=True,
            random_state=self.seed,
        ).fit(train.x[known], train.y[known], sensitive_features=train.groups[known, 0])

    def score(self, examples: Examples) -> Array:
        return self.network[:-1](torch.tensor(examples.x)).detach().numpy()

    def save(self) -> bytes:
        return safetensors.torch.save(self.network.state_dict())

    def load(self, saved: bytes) -> None:
        self.network = self._network()
        self.network.load_state_dict(safetensors.torch.load(saved))


class Fairret(Plain):
    """The norm of the violations of equal true and false positive rates, in our loop."""

    Settings = PenaltySettings
    settings: PenaltySettings

    def together(self, device: torch.device) -> bool:
        return False

    def loss(self, batch: Batch) -> Loss:
        score, y = self.score(batch), batch.y[:, None].float()
        penalty = sum(NormLoss(rate())(score, batch.attribute, y) for rate in (TruePositiveRate, FalsePositiveRate))
        return self.task_loss(score, batch.y) + self.settings.weight(batch.progress) * penalty
