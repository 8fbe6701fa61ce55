"""What every generator offers, and the generator that has no flow."""

from typing import Protocol

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import indicators
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.rows import Batch, Rows
from trainables.shape import Shape

QUANTILE_STEPS = 32


class TaskLoss(Protocol):
    """`Method.task_loss`."""

    def __call__(self, score: Tensor, y: Tensor, weight: Tensor | None = None) -> Tensor: ...


class Generator(nn.Module):
    """Turns an encoding `h`, and standard normal noise `source`, into a prediction."""

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape

    def prepare(self, rows: Rows) -> None:
        """Before training."""

    def finish(self, h: Tensor, batch: Batch) -> None:
        """After training, with validation rows."""

    def fit(self, h: Tensor, batch: Batch, task_loss: TaskLoss) -> tuple[Tensor, Tensor]:
        """The loss that teaches the label, and the prediction that the penalty acts on."""
        raise NotImplementedError

    def mean(self, h: Tensor) -> Tensor:
        """The score of E[y | h]."""
        raise NotImplementedError

    def sample(self, source: Tensor, h: Tensor, steps: int, solver: str) -> Tensor:
        """One draw for each row."""
        raise NotImplementedError

    def carried(self, source: Tensor, h: Tensor) -> Tensor:
        """Where the flow takes sources [rows, any], in a numeric label's own units."""
        ends = torch.cat([self.sample(column, h, QUANTILE_STEPS, "heun") for column in source.split(1, 1)], 1)
        return self.shape.label_mean + self.shape.label_scale * ends.double()

    def predict(self, source: Tensor, h: Tensor) -> Tensor:
        """The mean or one draw, as the settings say."""
        if self.settings.prediction == "mean":
            return self.mean(h)
        return self.sample(source, h, self.settings.ode_steps, self.settings.solver)

    def target(self, y: Tensor) -> Tensor:
        """Where a flow ends: ±1 for two classes, one-hot for more, the standardised value for a number."""
        if self.shape.task == "multiclass":
            return indicators(y, self.shape.classes)
        return y[:, None] if self.shape.task == "regression" else 2.0 * y[:, None] - 1


class LinearHead(Generator):
    """No flow at all: the head of `plain`, under CI-CFM's penalty."""

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(encoder, settings, shape)
        self.head = encoder.head()

    def fit(self, h: Tensor, batch: Batch, task_loss: TaskLoss) -> tuple[Tensor, Tensor]:
        """Cross-entropy or squared error, and the score."""
        mean = self.mean(h)
        return task_loss(mean, batch.y), mean

    def mean(self, h: Tensor) -> Tensor:
        """The head's score."""
        return self.head(h)
