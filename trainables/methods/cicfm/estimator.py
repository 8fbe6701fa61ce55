"""What the three estimators of ξ = I(u; Z | Y) share. `u` is the prediction, standardised over the batch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainables.layers import indicators, mlp
from trainables.rows import Batch
from trainables.shape import Shape

Z_NOISE = 0.05  # on an attribute, so that it has a density


class Estimate(NamedTuple):
    penalty: Tensor  # weights the (label, group) cells equally; its gradient reaches only `u`
    xi: Tensor  # weights them as the population does, so it is the mutual information
    head_loss: Tensor | float = 0.0  # its gradient reaches only the heads


def label_inputs(y: Tensor, shape: Shape) -> Tensor:
    return indicators(y, shape.classes) if shape.classes else y[:, None]


def attribute_inputs(batch: Batch) -> Tensor:
    """Z: every group's indicator and any continuous attributes, so intersections are covered too."""
    return torch.cat([batch.attribute, batch.covariates], 1)


class Head(nn.Module):
    """A flow's field on x_t = (1 − t)·n + t·x: that of a standard normal x, plus a damped network.

    Where `signs` is true, x is ±1 plus a little noise. A bare network cannot follow so sharp a field, so there
    it gives only the sign's log odds, and the field follows in closed form.
    """

    def __init__(self, size: int, context: int, width: int, signs: list[bool] | None = None) -> None:
        super().__init__()
        self.network = mlp(size + context + 1, width, width, size, silent=True)
        self.signs = nn.Buffer(torch.tensor(signs), persistent=False) if signs else None

    def forward(self, x_t: Tensor, t: Tensor, context: Tensor) -> Tensor:
        variance = t.square() + (1 - t).square()
        inputs = x_t * variance.rsqrt()
        if self.signs is not None:
            sharp = (t * Z_NOISE).square() + (1 - t).square()
            evidence = t * x_t / sharp
            inputs = torch.where(self.signs, evidence.tanh(), inputs)
        learned = self.network(torch.cat([inputs, 4 * t - 2, context], -1))
        field = ((2 * t - 1) * x_t + (1 - t) * learned) / variance
        if self.signs is None:
            return field
        sign = (evidence + learned).tanh()
        return torch.where(self.signs, sign + (t * Z_NOISE**2 - (1 - t)) / sharp * (x_t - t * sign), field)
