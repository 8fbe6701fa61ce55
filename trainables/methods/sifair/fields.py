"""Two forms of the velocity and the score that learn the whole way to the target. endpoint.py has a third."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainables.layers import mlp
from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.settings import TransportSettings
from trainables.methods.sifair.target import TARGET_NOISE


class FieldValues(NamedTuple):
    """The fields at some states, each [..., size]."""

    velocity: Tensor
    score: Tensor
    branches: list[Tensor]  # each branch's share of the learned velocity


FieldsAt = Callable[[Tensor, Tensor, Tensor], FieldValues]  # of x, t and γ²; the last two are scalars or [rows, 1]


def time_input(t: Tensor, x: Tensor) -> Tensor:
    """t as one more column for x, with mean 0 and a spread near 1."""
    return (4 * t - 2).expand(*x.shape[:-1], 1)


class PaperFields(nn.Module):
    """Three-layer MLPs that see only t and x: v = v^S(t, S^u, C) + v^A(t, S^b, A), and a score of its own."""

    def __init__(self, layout: Layout, settings: TransportSettings) -> None:
        super().__init__()
        self.removed, width, size = layout.removed, settings.width, layout.size
        self.structural = mlp(size - layout.removed + 1, width, width, size)
        self.sensitive = mlp(layout.removed + 1, width, width, size)
        self.score = mlp(size + 1, width, width, size)

    def given(self, context: Tensor, spread: Tensor) -> FieldsAt:
        """These fields take no context."""
        return self

    def forward(self, x: Tensor, t: Tensor, gamma2: Tensor) -> FieldValues:
        """The fields at x and t."""
        timed = torch.cat([x, time_input(t, x)], -1)
        structural = self.structural(timed[..., self.removed :])
        sensitive = self.sensitive(torch.cat([x[..., : self.removed], timed[..., -1:]], -1))
        return FieldValues(structural + sensitive, self.score(timed), [structural, sensitive])


class NeighbourhoodFields(nn.Module):
    """The fields that a Gaussian state would have are built in, and the networks learn the rest.

    The context is the node's state averaged over its similar nodes, m, and its original attribute. If x0 is
    N(m, spread²) and x1 = keep·m + a·(x0 − m), then x_t is Gaussian too, and both fields are linear in it.
    """

    def __init__(self, layout: Layout, settings: TransportSettings, two_branches: bool = True) -> None:
        super().__init__()
        self.layout, self.smoothing, width, size = layout, settings.smoothing, settings.width, layout.size
        self.keep = nn.Buffer(layout.kept(), persistent=False)
        self.parts = [slice(layout.removed, size), slice(0, layout.removed)] if two_branches else [slice(0, size)]
        # Each branch gives its share of the velocity, and of the denoiser.
        inputs = [2 * (part.stop - part.start) + layout.attribute + 1 for part in self.parts]
        self.branches = nn.ModuleList(mlp(count, width, width, 2 * size, silent=True) for count in inputs)

    def given(self, context: Tensor, spread: Tensor) -> FieldsAt:
        """The fields of the nodes that have this context."""
        return partial(self, context=context, spread=spread)

    def forward(self, x: Tensor, t: Tensor, gamma2: Tensor, context: Tensor, spread: Tensor) -> FieldValues:
        """The fields at x and t."""
        near, attribute = context.split([self.layout.size, self.layout.attribute], -1)
        a = self.keep * (1 - self.smoothing)
        alpha = 1 - t + t * a
        variance = (alpha * spread).square() + gamma2 + (t * TARGET_NOISE).square()
        scale, drift = variance.rsqrt(), (self.keep - 1) * near
        r = (x - near - t * drift) * scale
        gain = ((a - 1) * alpha * spread.square() + t * TARGET_NOISE**2) * scale

        rows = x.shape[:-1]
        fixed = [attribute.expand(*rows, -1), time_input(t, x)]
        outputs = [
            branch(torch.cat([r[..., part], near[..., part].expand(*rows, -1), *fixed], -1))
            for branch, part in zip(self.branches, self.parts, strict=True)
        ]
        velocity, denoiser = sum(outputs[1:], outputs[0]).chunk(2, -1)
        branches = [output[..., : self.layout.size] for output in outputs]
        return FieldValues(drift + gain * r + velocity, -(r + denoiser) * scale, branches)
