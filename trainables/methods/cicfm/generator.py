"""The conditional flow from Gaussian noise to the label, along y_t = (1 − t)·y0 + t·y1."""

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import indicators, mlp
from trainables.shape import Shape


class Generator(nn.Module):
    """A network of [y_t; h; t] predicts the endpoint: its logits for classes, its value for a number.

    Then v = (E[y1 | y_t, h] − y_t)/(1 − t). At t = 0, y_t says nothing, so that is the mean prediction.
    The part that Bayes' rule gives in closed form is built in, and the network learns the rest.
    """

    def __init__(self, encoder: Encoder, shape: Shape, width: int) -> None:
        super().__init__()
        self.shape = shape
        self.head = encoder.head()
        self.field = mlp(shape.outputs + encoder.size + 1, width, shape.outputs, silent=True)
        self.log_spread = nn.Parameter(torch.zeros(1)) if shape.task == "regression" else None

    def target(self, y: Tensor) -> Tensor:
        """y1: ±1 for two classes, one-hot for more, the standardised value for a number."""
        if self.shape.task == "multiclass":
            return indicators(y, self.shape.classes)
        return y[:, None] if self.shape.task == "regression" else 2.0 * y[:, None] - 1

    def mean(self, h: Tensor) -> Tensor:
        """The score of E[y1 | h], in one step."""
        return self.head(h)

    def endpoint(self, y_t: Tensor, h: Tensor, t: Tensor, mean: Tensor | None = None) -> Tensor:
        """The score of E[y1 | y_t, h]; `t` is [rows, 1]."""
        mean = self.head(h) if mean is None else mean
        learned = t * self.field(torch.cat([y_t, h, t], 1))
        if self.log_spread is None:
            return mean + learned + (2 if self.shape.task == "binary" else 1) * t * y_t / (1 - t).square()
        variance = (20 * self.log_spread).exp()  # scaled, so that it finds the error's size in few steps
        return mean + (1 - t) * learned + t * variance * (y_t - t * mean) / (t.square() * variance + (1 - t).square())

    def velocity(self, y_t: Tensor, h: Tensor, t: Tensor) -> Tensor:
        score = self.endpoint(y_t, h, t)
        if self.shape.task != "regression":
            score = (score / 2).tanh() if self.shape.task == "binary" else score.softmax(1)
        return (score - y_t) / (1 - t)

    def sample(self, y: Tensor, h: Tensor, steps: int, solver: str) -> Tensor:
        """Integrate from y0 = `y`. For classes, return the last logits, squashed to a usable range."""
        dt, zero = 1 / steps, torch.zeros_like(y[:, :1])
        for step in range(steps):
            t = zero + step * dt
            if step == steps - 1 and self.shape.task != "regression":
                return self.endpoint(y, h, t).asinh()
            v = self.velocity(y, h, t)
            if solver == "heun" and step < steps - 1:  # the field is undefined at t = 1
                v = (v + self.velocity(y + dt * v, h, t + dt)) / 2
            y = y + dt * v
        return y
