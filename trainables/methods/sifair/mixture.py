"""Interpolants between Gaussian mixtures, where the density and both fields have closed forms."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainables.data.sources import gaussian_graph
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.target import TARGET_NOISE


class LineComponent(NamedTuple):
    """One Gaussian of a mixture on the line."""

    weight: float
    mean: float
    deviation: float


class ExactFields(NamedTuple):
    """What is known at some x and t."""

    density: Tensor  # [...]
    velocity: Tensor  # [..., dimensions]: E[x1 − x0 | x]
    score: Tensor


@dataclass(frozen=True)
class MixtureInterpolant:
    """A pair of ends comes from one of several components, within which x0 and x1 are independent Gaussians.

    Then x_t is a Gaussian mixture too. `weights` is [components], and the other tensors [components, dimensions].
    """

    weights: Tensor
    start_means: Tensor
    start_deviations: Tensor
    end_means: Tensor
    end_deviations: Tensor
    schedule: Schedule

    @classmethod
    def on_line(cls, start: list[LineComponent], end: list[LineComponent], schedule: Schedule) -> "MixtureInterpolant":
        """Between two independent mixtures on the line."""
        pairs = [(a.weight * b.weight, a.mean, a.deviation, b.mean, b.deviation) for a, b in product(start, end)]
        weights, m0, s0, m1, s1 = torch.tensor(pairs, dtype=torch.float64).split(1, dim=1)
        return cls(weights[:, 0], m0, s0, m1, s1, schedule)

    @classmethod
    def of_gaussian_graph(cls) -> "MixtureInterpolant":
        """From a node's attribute (±1) and 20 features in the default `gaussian_graph`, to equation 8's target.

        The target is a node of the same community, with its attribute at 0 and without the attribute's effect.
        """
        centers = gaussian_graph.community_centers(np.random.default_rng(0))
        fair = torch.tensor(np.pad(centers, ((0, 0), (1, 0)))).repeat(2, 1)  # attribute 1, then attribute 0
        effect = torch.zeros_like(fair[0])
        effect[0] = 1
        effect[1:][gaussian_graph.SHIFTED] = gaussian_graph.SHIFT
        signs = torch.tensor([1.0, -1.0]).repeat_interleave(len(centers))[:, None]
        weights = torch.tensor(np.r_[gaussian_graph.THETA, 1 - gaussian_graph.THETA]) / len(centers)
        deviations = torch.ones_like(fair)
        deviations[:, 0] = TARGET_NOISE
        return cls(weights, fair + signs * effect, deviations, fair, deviations, Schedule("constant"))

    def ends(self, count: int) -> tuple[Tensor, Tensor]:
        """Draws of x0 and x1, each [count, dimensions]."""
        part = torch.multinomial(self.weights, count, replacement=True)
        noise = torch.randn(2, count, self.start_means.shape[1])
        return (
            self.start_means[part] + self.start_deviations[part] * noise[0],
            self.end_means[part] + self.end_deviations[part] * noise[1],
        )

    def at(self, x: Tensor, t: Tensor) -> ExactFields:
        """`x` is [..., dimensions], and `t` a scalar or [..., 1]."""
        m0, s0, m1, s1 = self.start_means, self.start_deviations, self.end_means, self.end_deviations
        x, t = x[..., None, :], t[..., None]
        variance = ((1 - t) * s0) ** 2 + (t * s1) ** 2 + self.schedule.gamma2(t)
        offset = x - ((1 - t) * m0 + t * m1)
        pull = offset / variance
        log_parts = self.weights.log() - ((pull * offset).sum(-1) + (2 * math.pi * variance).log().sum(-1)) / 2
        shares = log_parts.softmax(-1)[..., None]
        velocities = m1 - m0 + (t * s1**2 - (1 - t) * s0**2) * pull
        return ExactFields(log_parts.logsumexp(-1).exp(), (shares * velocities).sum(-2), -(shares * pull).sum(-2))

    def fields(self, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The exact v and s, in the form that a sampler takes."""
        exact = self.at(x, t)
        return exact.velocity, exact.score
