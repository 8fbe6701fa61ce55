"""One flow whose density helps to estimate ξ: a field on x_t = (1 − t)·n + t·x, where n is standard normal."""

import torch
from torch import Tensor, nn

from trainables.layers import mlp

Z_NOISE = 0.05  # on an attribute, so that it has a density


class Damping:
    """The closed-form part of a field at (x_t, t): that of a standard normal x, plus a damped network.

    Where `signs` is true, x is ±1 plus a little noise. A bare network cannot follow so sharp a field, so there
    it gives only the sign's log odds, and the field follows in closed form. All of this acts on each value alone.
    """

    def __init__(self, x_t: Tensor, t: Tensor, signs: Tensor | None = None) -> None:
        self.x_t, self.t, self.signs = x_t, t, signs
        self.variance = t.square() + (1 - t).square()
        self.scaled = x_t * self.variance.rsqrt()
        if signs is not None:
            sign_variance = (t * Z_NOISE).square() + (1 - t).square()
            self.sharpness, self.pull = t / sign_variance, (t * Z_NOISE**2 - (1 - t)) / sign_variance
            self.scaled = torch.where(signs, (self.sharpness * x_t).tanh(), self.scaled)

    def inputs(self, context: Tensor) -> Tensor:
        """What the network reads."""
        return torch.cat([self.scaled, 4 * self.t - 2, context], -1)

    def field(self, learned: Tensor | float) -> Tensor:
        """The velocity, given the network's output."""
        x_t, t = self.x_t, self.t
        normal = ((2 * t - 1) * x_t + (1 - t) * learned) / self.variance
        if self.signs is None:
            return normal
        sign = (self.sharpness * x_t + learned).tanh()
        return torch.where(self.signs, sign + self.pull * (x_t - t * sign), normal)

    def input_slope(self) -> Tensor:
        """The derivative of the network's first inputs by x_t."""
        assert self.signs is not None
        return torch.where(self.signs, self.sharpness * (1 - self.scaled.square()), self.variance.rsqrt())

    def field_slopes(self, learned: Tensor) -> tuple[Tensor, Tensor]:
        """The partial derivatives of the velocity, by x_t and by the network's output."""
        assert self.signs is not None
        t, sign = self.t, (self.sharpness * self.x_t + learned).tanh()
        by_odds = (1 - sign.square()) * (1 - self.pull * t)
        by_x = torch.where(self.signs, self.pull + by_odds * self.sharpness, (2 * t - 1) / self.variance)
        return by_x, torch.where(self.signs, by_odds, (1 - t) / self.variance)


class Head(nn.Module):
    """A flow of `size` values. Its network has two hidden layers, and reads [x_t; t; context]."""

    def __init__(self, size: int, context: int, width: int, starts_at_zero: bool = True) -> None:
        super().__init__()
        self.network = mlp(size + context + 1, width, width, size, silent=starts_at_zero)

    def forward(self, x_t: Tensor, t: Tensor, context: Tensor) -> Tensor:
        """The damped velocity at (x_t, t)."""
        damping = Damping(x_t, t)
        return damping.field(self.network(damping.inputs(context)))
