"""Fields that know a node's neighbourhood: those of `bridge`, and of the SI-Fair models that format 1 stored."""

from functools import partial

import torch
from torch import Tensor, nn

from trainables.layers import mlp
from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.flow import Flow, time_input
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.settings import SifairSettings, TransportSettings
from trainables.methods.sifair.target import TARGET_NOISE
from trainables.rows import Rows
from trainables.shape import Shape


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

    def forward(self, x: Tensor, t: Tensor, gamma2: Tensor, context: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
        """v and s at x and t."""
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
        return drift + gain * r + velocity, -(r + denoiser) * scale


def neighbourhood(model: Pipeline, rows: Rows, nodes: Tensor) -> Tensor:
    """The fields' context: x0 averaged over similar nodes, and the attribute if it may be read."""
    near = model.near(rows, nodes)
    return torch.cat([near, rows.attribute[nodes]], 1) if model.layout.attribute else near


class NeighbourhoodTransport(Flow):
    """It scores with stored weights, and cannot be trained."""

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.fields = NeighbourhoodFields(self.layout, settings)

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: their states at time `until`."""
        at = partial(self.fields, context=neighbourhood(self, rows, nodes), spread=self.spread)
        return self.follow(lambda x, t: at(x, t, self.schedule.gamma2(t)), self.start(rows, nodes), nodes, noise)
