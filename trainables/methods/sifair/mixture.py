"""The interpolant between two Gaussian mixtures on the line, where every field has a closed form."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from trainables.methods.sifair.schedule import Schedule


@dataclass(frozen=True)
class Mixture:
    weights: tuple[float, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]

    def tensors(self) -> Tensor:
        return torch.tensor([self.weights, self.means, self.deviations], dtype=torch.float64)

    def sample(self, count: int) -> Tensor:
        weights, means, deviations = self.tensors()
        part = torch.multinomial(weights, count, replacement=True)
        return means[part] + deviations[part] * torch.randn(count)


@dataclass(frozen=True)
class MixtureInterpolant:
    """With independent ends, x_t is a mixture with one Gaussian for each pair of components."""

    start: Mixture
    end: Mixture
    schedule: Schedule

    def at(self, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The density, v = E[x1 − x0 | x], and the score."""
        (w0, m0, s0), (w1, m1, s1) = self.start.tensors()[:, :, None], self.end.tensors()[:, None]
        x, t = x[..., None, None], t[..., None, None]
        variance = ((1 - t) * s0) ** 2 + (t * s1) ** 2 + self.schedule.gamma2(t)
        pull = (x - (1 - t) * m0 - t * m1) / variance
        log_parts = (w0 * w1).log() - (pull.square() * variance + (2 * math.pi * variance).log()) / 2
        log_density = log_parts.logsumexp((-2, -1), keepdim=True)
        share = (log_parts - log_density).exp()
        velocity = m1 - m0 + (t * s1**2 - (1 - t) * s0**2) * pull
        return log_density[..., 0, 0].exp(), (share * velocity).sum((-2, -1)), -(share * pull).sum((-2, -1))
