"""The velocity and the score of the interpolant."""

import torch
from torch import Tensor, nn

from trainables.layers import mlp
from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.settings import TransportSettings
from trainables.methods.sifair.target import TARGET_NOISE


class Fields(nn.Module):
    """The fields that a Gaussian state would have are built in, and the networks learn the rest.

    The context is the node's state averaged over its similar nodes, m, and its original attribute. If x0 is
    N(m, spread²) and x1 = keep·m + a·(x0 − m), then x_t is Gaussian too, and both fields are linear in it.
    """

    def __init__(self, layout: Layout, settings: TransportSettings, two_branches: bool = True) -> None:
        super().__init__()
        self.layout, self.smoothing, width, size = layout, settings.smoothing, settings.width, layout.size
        self.keep = nn.Buffer((torch.arange(size) >= layout.removed).float(), persistent=False)
        self.parts = [slice(layout.removed, size), slice(0, layout.removed)] if two_branches else [slice(0, size)]
        # Each branch gives its share of the velocity, and of the denoiser.
        inputs = [2 * (part.stop - part.start) + layout.attribute + 1 for part in self.parts]
        self.branches = nn.ModuleList(mlp(count, width, width, 2 * size, silent=True) for count in inputs)

    def forward(
        self, x: Tensor, t: Tensor, gamma2: Tensor, context: Tensor, spread: Tensor
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """v, the score, and each branch's velocity. `t` and `gamma2` are scalars or [rows, 1]."""
        near, attribute = context.split([self.layout.size, self.layout.attribute], -1)
        a = self.keep * (1 - self.smoothing)
        alpha = 1 - t + t * a
        variance = (alpha * spread).square() + gamma2 + (t * TARGET_NOISE).square()
        scale, drift = variance.rsqrt(), (self.keep - 1) * near
        r = (x - near - t * drift) * scale
        gain = ((a - 1) * alpha * spread.square() + t * TARGET_NOISE**2) * scale

        rows = x.shape[:-1]
        fixed = [attribute.expand(*rows, -1), (4 * t - 2).expand(*rows, 1)]
        outputs = [
            branch(torch.cat([r[..., part], near[..., part].expand(*rows, -1), *fixed], -1))
            for branch, part in zip(self.branches, self.parts, strict=True)
        ]
        velocity, denoiser = sum(outputs[1:], outputs[0]).chunk(2, -1)
        branches = [output[..., : self.layout.size] for output in outputs]
        return drift + gain * r + velocity, -(r + denoiser) * scale, branches
