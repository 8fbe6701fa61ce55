"""The peer of the GPU benchmark: a step of CI-CFM's Algorithm 1, written the plain way.

Each head is solved by itself, and its divergence comes from autograd. The encoder and every size are the product's.
"""

import torch
from torch import Tensor, nn

from trainables.encoders.unet import Unet
from trainables.methods.cicfm.settings import CicfmPaperSettings
from trainables.rows import Rows


def _mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )


class EagerPaper(nn.Module):
    """For a numeric label. `step` trains on one batch."""

    def __init__(self, settings: CicfmPaperSettings, rows: Rows) -> None:
        super().__init__()
        self.settings, self.rows = settings, rows
        self.z = torch.cat([rows.attribute[:, :-1], rows.covariates], 1)
        self.encoder = Unet(rows.series.shape[2], settings.channels, settings.width)
        self.generator = _mlp(settings.width + 2, settings.width, 1)
        sizes = [1 + self.z.shape[1]] * 2 + [self.z.shape[1]] * 2
        self.heads = nn.ModuleList(_mlp(size + 2, settings.head_width, size) for size in sizes[: settings.heads])
        self.to(rows.device)
        self.optimiser = torch.optim.Adam(self.parameters(), settings.lr)

    def step(self) -> None:
        """Flow matching for the generator and the heads, and the penalty through every solve."""
        train, settings = self.rows.train, self.settings
        index = train[torch.randint(len(train), (settings.batch_size,), device=train.device)]
        y, z, h = self.rows.y[index, None], self.z[index], self.encoder(self.rows.series[index])
        prediction = torch.randn_like(y)
        for step in range(settings.ode_steps):
            t = torch.full_like(y, step / settings.ode_steps)
            prediction = prediction + self.generator(torch.cat([prediction, t, h], 1)) / settings.ode_steps
        permuted = z[torch.randperm(len(z), device=z.device)] + 0.05 * torch.randn_like(z)
        points = [torch.cat([prediction, z], 1), torch.cat([prediction, permuted], 1), z, permuted]
        loss = self._flow_matching(self.generator, y, h)
        for head, x, sign in zip(self.heads, points, (1, -1, -1, 1), strict=False):
            loss = loss + self._flow_matching(head, x.detach(), y)
            loss = loss + sign * settings.lam * self._log_density(head, x, y).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()

    def _flow_matching(self, field: nn.Module, x: Tensor, context: Tensor) -> Tensor:
        source, t = torch.randn_like(x), torch.rand_like(x[:, :1])
        return (field(torch.cat([source.lerp(x, t), t, context], 1)) - (x - source)).square().sum(1).mean()

    def _log_density(self, field: nn.Module, x: Tensor, context: Tensor) -> Tensor:
        steps, probe, change = self.settings.ode_steps, torch.randn_like(x).sign(), torch.zeros_like(x[:, 0])
        x = x if x.requires_grad else x.clone().requires_grad_()
        for step in range(steps):
            velocity = field(torch.cat([x, torch.full_like(x[:, :1], 1 - step / steps), context], 1))
            (pulled,) = torch.autograd.grad(velocity, x, probe, create_graph=True)
            x, change = x - velocity / steps, change - (pulled * probe).sum(1) / steps
        return change - 0.5 * x.square().sum(1)
