"""Our form of the conditional flow from Gaussian noise to the label, along y_t = (1 − t)·y0 + t·y1."""

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import mlp
from trainables.methods.cicfm.generators.base import LinearHead, TaskLoss
from trainables.methods.cicfm.ode import even_times, solve
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.rows import Batch
from trainables.shape import Shape

FLOW_ROWS = 128  # of a batch train the flow at t > 0, unless a sample is what is deployed
LATEST = 0.98  # the flow is trained up to this time


class EndpointFlow(LinearHead):
    """A network of [y_t; h; t] predicts the endpoint: its logits for classes, its value for a number.

    Then v = (E[y1 | y_t, h] − y_t)/(1 − t). At t = 0, y_t says nothing, so that is the mean prediction.
    The part that Bayes' rule gives in closed form is built in, and the network learns the rest.
    """

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(encoder, settings, shape)
        self.field = mlp(shape.outputs + encoder.size + 1, settings.width, shape.outputs, silent=True)
        self.log_spread = nn.Parameter(torch.zeros(1)) if shape.task == "regression" else None

    def fit(self, h: Tensor, batch: Batch, task_loss: TaskLoss) -> tuple[Tensor, Tensor]:
        """Flow matching at t = 0, where the mean prediction is read, and at a random time."""
        y, deploys_mean = batch.y, self.settings.prediction == "mean"
        few = max(FLOW_ROWS, len(y) // 8) if deploys_mean else len(y)
        y1 = self.target(y[:few])
        y0, t = batch.noise.normal(*y1.shape), LATEST * batch.noise.uniform(len(y1), 1)
        mean = self.mean(h)
        endpoint = self._endpoint((1 - t) * y0 + t * y1, h[:few], t, mean[:few])
        # For a number, the weight turns the endpoint's error into the velocity's.
        weight = None if self.shape.classes else (1 - t[:, 0]) ** -2
        loss = (task_loss(mean, y) + task_loss(endpoint, y[:few], weight)) / 2
        return loss, mean if deploys_mean else self.predict(y0, h)

    def _endpoint(self, y_t: Tensor, h: Tensor, t: Tensor, mean: Tensor) -> Tensor:
        """The score of E[y1 | y_t, h]; `t` is [rows, 1]."""
        learned = t * self.field(torch.cat([y_t, h, t], 1))
        if self.log_spread is None:
            return mean + learned + (2 if self.shape.task == "binary" else 1) * t * y_t / (1 - t).square()
        variance = (20 * self.log_spread).exp()  # scaled, so that it finds the error's size in few steps
        return mean + (1 - t) * learned + t * variance * (y_t - t * mean) / (t.square() * variance + (1 - t).square())

    def sample(self, source: Tensor, h: Tensor, steps: int, solver: str) -> Tensor:
        """The field is undefined at t = 1, so the last step goes straight to the predicted endpoint.

        For classes, that gives the last logits, squashed to a usable range.
        """
        mean, times = self.mean(h), even_times(steps)[:-1]

        def endpoint(t: float, y_t: Tensor) -> Tensor:
            return self._endpoint(y_t, h, torch.full_like(y_t[:, :1], t), mean)

        def motion(t: float, y_t: Tensor) -> Tensor:
            score = endpoint(t, y_t)
            if self.shape.task != "regression":
                score = (score / 2).tanh() if self.shape.task == "binary" else score.softmax(1)
            return (score - y_t) / (1 - t)

        last = endpoint(times[-1], solve(motion, source, times, solver))
        return last if self.shape.task == "regression" else last.asinh()
