"""The fields of several heads as one, so that each layer is one batched product for all of them.

Derivatives are carried forward beside the values. That needs no backward pass inside the solve, so the solve can be
batched over seeds, and its own gradient is of the first order.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from trainables.methods.cicfm.heads import Damping
from trainables.tensors.noise import Noise

PAPER_DROPOUT = 0.1  # in the heads of appendix B.2


class MlpFields:
    """The paper's heads: v = MLP([x_t; t; context]), with ReLU. Tensors are [heads, rows, ·].

    `heads` holds each head's weights and biases, layer by layer. A head of fewer values than the first models the
    last ones: its weights are padded, so that it ignores the others and gives zero for them.
    """

    dropout = PAPER_DROPOUT

    def __init__(self, heads: Sequence[Sequence[Tensor]], context: Tensor, signs: Tensor) -> None:
        self.context, self.signs = context.expand(len(heads), -1, -1), signs
        padded = [_pad(head, len(signs) - len(head[-1])) for head in heads]
        layers = [torch.stack(tensors) for tensors in zip(*padded, strict=True)]
        self.weights = [weight.transpose(1, 2) for weight in layers[::2]]
        self.biases = [bias[:, None] for bias in layers[1::2]]
        self.weights_of_x = self.weights[0][:, : len(signs)]

    def velocity(self, x_t: Tensor, t: Tensor, noise: Noise | None = None) -> Tensor:
        """With `noise`, dropout acts."""
        return self._network(torch.cat([x_t, t, self.context], -1), noise)

    def derivatives(self, x_t: Tensor, t: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity, and its derivative along each of `directions` [heads, count, rows, size]."""
        return self._network_derivatives(torch.cat([x_t, t, self.context], -1), directions)

    def _activation(self, x: Tensor) -> Tensor:
        return x.relu()

    def _activation_slope(self, x: Tensor) -> Tensor:
        return x > 0

    def _network(self, inputs: Tensor, noise: Noise | None) -> Tensor:
        x = torch.baddbmm(self.biases[0], inputs, self.weights[0])
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            x = self._activation(x)
            x = torch.baddbmm(bias, noise.dropout(x, self.dropout) if noise else x, weight)
        return x

    def _network_derivatives(self, inputs: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
        x, change = torch.baddbmm(self.biases[0], inputs, self.weights[0]), _product(directions, self.weights_of_x)
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            change = _product(change * self._activation_slope(x)[:, None], weight)
            x = torch.baddbmm(bias, self._activation(x), weight)
        return x, change


class DampedFields(MlpFields):
    """Our heads: a network with SiLU, inside the closed form of `Damping`."""

    dropout = 0.0

    def velocity(self, x_t: Tensor, t: Tensor, noise: Noise | None = None) -> Tensor:
        """Each head's velocity at (x_t, t)."""
        damping = Damping(x_t, t, self.signs)
        return damping.field(self._network(damping.inputs(self.context), noise))

    def derivatives(self, x_t: Tensor, t: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
        """The chain rule, through the damping and the network."""
        damping = Damping(x_t, t, self.signs)
        moved = directions * damping.input_slope()[:, None]
        learned, change = self._network_derivatives(damping.inputs(self.context), moved)
        by_x, by_learned = damping.field_slopes(learned)
        return damping.field(learned), by_x[:, None] * directions + by_learned[:, None] * change

    def _activation(self, x: Tensor) -> Tensor:
        return F.silu(x)

    def _activation_slope(self, x: Tensor) -> Tensor:
        gate = x.sigmoid()
        return gate * (1 + x * (1 - gate))


def _product(directions: Tensor, weight: Tensor) -> Tensor:
    return torch.bmm(directions.flatten(1, 2), weight).unflatten(1, directions.shape[1:3])


def _pad(head: Sequence[Tensor], missing: int) -> Sequence[Tensor]:
    if not missing:
        return head
    first, *middle, last, bias = head
    return [F.pad(first, (missing, 0)), *middle, F.pad(last, (0, 0, missing, 0)), F.pad(bias, (missing, 0))]
