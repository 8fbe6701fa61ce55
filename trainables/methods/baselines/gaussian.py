"""Diagonal Gaussian latents, which the variational baselines share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainables.tensors.noise import Noise


class Gaussian(NamedTuple):
    """A normal distribution with independent entries along the last axis."""

    mean: Tensor
    log_variance: Tensor

    def sample(self, noise: Noise) -> Tensor:
        """One draw, with gradients for the mean and the variance."""
        return self.mean + (self.log_variance / 2).exp() * noise.normal(*self.mean.shape)

    def kl(self, other: "Gaussian | None" = None) -> Tensor:
        """KL(self ‖ other), summed over the last axis; `other` is the standard normal by default."""
        other = other or Gaussian(torch.zeros_like(self.mean), torch.zeros_like(self.mean))
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return 0.5 * (log_ratio.exp() + distance - 1 - log_ratio).sum(-1)

    def symmetric_kl(self, other: "Gaussian") -> Tensor:
        """The mean of the KL divergences in both directions."""
        return (self.kl(other) + other.kl(self)) / 2


class Latent(nn.Linear):
    """A linear layer to a Gaussian, which starts narrow so that the label's signal gets through."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__(inputs, 2 * size)

    def forward(self, h: Tensor) -> Gaussian:  # type: ignore[override]
        """The Gaussian for each encoding. Its log-variance stays between −6 and 2."""
        mean, raw = super().forward(h).chunk(2, -1)
        return Gaussian(mean, 4 * (raw / 4).tanh() - 2)
