"""The paper's generator (section 3.3 and appendix B.2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.encoders.encoder import Encoder
from trainables.methods.cicfm.generators.base import Generator, TaskLoss
from trainables.methods.cicfm.ode import even_times, solve
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.rows import Batch
from trainables.shape import Shape


class VelocityFlow(Generator):
    """v(y_t, h, t) = MLP([y_t; h; t]), regressed on y1 − y0 along y_t = (1 − t)·y0 + t·y1.

    Dropout acts in that regression. A solve uses the whole network.
    """

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(encoder, settings, shape)
        self.first = nn.Linear(encoder.size + shape.outputs + 1, settings.width)
        self.second = nn.Linear(settings.width, settings.width)
        self.last = nn.Linear(settings.width, shape.outputs)

    def fit(self, h: Tensor, batch: Batch, task_loss: TaskLoss) -> tuple[Tensor, Tensor]:
        """Algorithm 1, lines 6 to 9: one source serves both the loss and the draw."""
        y1, noise = self.target(batch.y), batch.noise
        y0, t = noise.normal(*y1.shape), noise.uniform(len(y1), 1)
        rate = self.settings.dropout if self.training else 0.0
        hidden = self.first(torch.cat([(1 - t) * y0 + t * y1, h, t], 1)).relu()
        hidden = self.second(noise.dropout(hidden, rate)).relu()
        velocity = self.last(noise.dropout(hidden, rate))
        return (velocity - (y1 - y0)).square().sum(1).mean(), self.predict(y0, h)

    def mean(self, h: Tensor) -> Tensor:
        """E[y1 | h] = y0 + v(y0, h, 0) for any y0, so one step from 0 gives it."""
        return self.sample(torch.zeros_like(h[:, : self.shape.outputs]), h, 1, "euler")

    def sample(self, source: Tensor, h: Tensor, steps: int, solver: str) -> Tensor:
        """Integrate from t = 0 to 1."""
        by_y, by_h, by_t = self.first.weight.split([source.shape[1], h.shape[1], 1], 1)
        from_h = F.linear(h, by_h, self.first.bias)  # the same at every step

        def motion(t: float, y_t: Tensor) -> Tensor:
            hidden = torch.addmm(from_h.add(by_t.T, alpha=t), y_t, by_y.T).relu()
            return self.last(self.second(hidden).relu())

        return solve(motion, source, even_times(steps), solver)
