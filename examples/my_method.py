"""A method of your own: within each label, penalise the gap between each group's mean score and everyone's."""

import torch

from trainables.encoders.encoder import Encoder
from trainables.layers import indicators
from trainables.method import Method
from trainables.methods.shared.penalised_score import penalised_score
from trainables.rows import Batch
from trainables.settings import EncoderSettings
from trainables.shape import Shape


class MeanGapSettings(EncoderSettings):
    lam: float = 1.0


class MeanGap(Method[MeanGapSettings]):
    Settings = MeanGapSettings

    def __init__(self, settings: MeanGapSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.encoder = Encoder(settings, shape)
        self.head = self.encoder.head()

    def score(self, batch: Batch) -> torch.Tensor:
        return self.head(self.encoder(batch))

    def loss(self, batch: Batch) -> torch.Tensor:
        score = self.score(batch)
        cells = indicators(batch.y, self.shape.classes)[:, :, None] * batch.attribute[:, None, :]
        standardised = penalised_score(score, self.settings, self.shape)
        sums, counts = torch.einsum("rlg,ro->lgo", cells, standardised), cells.sum(0)[..., None] + 1e-6
        gaps = sums / counts - sums.sum(1, keepdim=True) / counts.sum(1, keepdim=True)
        return self.task_loss(score, batch.y) + self.settings.lam * gaps.square().mean()
