"""The interpolant's noise: γ(t) = √(t(1 − t))·σ(t)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from trainables.methods.sifair.settings import Sigma


@dataclass(frozen=True)
class Schedule:
    """`adaptive` is constant in t; training moves its `scale`."""

    kind: Sigma
    scale: float | Tensor = 1.0

    def _sigma(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """σ and its derivative."""
        if self.kind == "cosine":
            # This is ½ + ½cos πt. Written that way, it rounds to 0 before t is 1, and equation 13 divides by it.
            value, slope = (math.pi / 2 * (1 - t)).sin().square(), -math.pi / 2 * (math.pi * t).sin()
        else:
            slope = torch.full_like(t, -0.8 if self.kind == "linear" else 0.0)
            value = 1 + slope * t
        return self.scale * value, self.scale * slope

    def gamma2(self, t: Tensor) -> Tensor:
        """γ(t)²."""
        return t * (1 - t) * self._sigma(t)[0].square()

    def gamma_gamma_dot(self, t: Tensor) -> Tensor:
        """γγ̇, which stays finite at both ends though γ̇ does not."""
        sigma, slope = self._sigma(t)
        return (0.5 - t) * sigma.square() + t * (1 - t) * sigma * slope

    def diffusion(self, t: Tensor, eps0: float) -> Tensor:
        """ε(t) = 4ε₀γ², tapered so that ε·s stays finite. With σ = 1 it is ε₀ half-way."""
        return 4 * eps0 * self.gamma2(t)
