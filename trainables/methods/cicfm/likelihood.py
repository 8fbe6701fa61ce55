"""The paper's estimator: ξ as a difference of log-densities of joint flows."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from trainables.layers import Averaged
from trainables.methods.cicfm.density import log_density
from trainables.methods.cicfm.estimator import Z_NOISE, Estimate, Head, attribute_inputs, label_inputs
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape
from trainables.tensors.noise import Noise


def permute_within_labels(y: Tensor, classes: int, noise: Noise) -> Tensor:
    """For each row, another with the same class; for a numeric label, its neighbour in rank."""
    if classes:
        order = torch.empty_like(y)
        order[y.argsort(stable=True)] = (y + noise.uniform(len(y))).argsort()
        return order
    ranked = y.argsort()
    return ranked[(torch.arange(len(y), device=y.device) ^ 1).clamp(max=len(y) - 1)][ranked.argsort()]


class JointHeads(nn.Module):
    """Given y: P of (u, z) and Q of (u, z′), where z′ is z permuted within labels; with four, R of z and S of z′.

    Each pair starts alike and sees the same noise, so that their errors mostly cancel.
    """

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        # An attribute's last indicator follows from the others.
        last = {sum(shape.groups[: a + 1]) - 1 for a in range(len(shape.groups))}
        self.columns = [c for c in range(sum(shape.groups) + shape.covariates) if c not in last]
        signs = [column < sum(shape.groups) for column in self.columns]
        kinds = [[False] * shape.outputs + signs, signs][: settings.heads // 2]
        heads = [Head(len(kind), max(shape.classes, 1), settings.head_width, kind) for kind in kinds]
        self.flows: Any = nn.ModuleList(Averaged(copy.deepcopy(head)) for head in heads for _ in range(2))

    def points(self, u: Tensor, z: Tensor, y: Tensor, noise: Noise) -> list[Tensor]:
        """What each head models."""
        indicator = torch.arange(z.shape[1], device=z.device) < sum(self.shape.groups)
        z = torch.where(indicator, 2 * z - 1, z)[:, self.columns]
        jitter = Z_NOISE * noise.normal(*z.shape)
        pair = [z + jitter, z[permute_within_labels(y, self.shape.classes, noise)] + jitter]
        return [*(torch.cat([u, z], 1) for z in pair), *pair][: len(self.flows)]

    def loss(self, points: list[Tensor], y: Tensor, noise: Noise) -> Tensor:
        """Flow matching, on detached predictions."""
        source, t, losses = noise.normal(*points[0].shape), noise.uniform(len(y), 1), []
        for flow, x in zip(self.flows, points, strict=True):
            x, n = x.detach(), source[:, -x.shape[1] :]
            losses.append((flow.live((1 - t) * n + t * x, t, label_inputs(y, self.shape)) - (x - n)).square().mean())
        return torch.stack(losses).sum()

    def follow(self) -> None:
        for flow in self.flows:
            flow.follow(self.settings.ema_beta)

    def log_ratio(self, points: list[Tensor], y: Tensor, noise: Noise) -> Tensor:
        """[rows]: log P − log Q, less log R − log S."""
        settings, context = self.settings, label_inputs(y, self.shape)
        signs = (noise.uniform(settings.probes, *points[0].shape) < 0.5) * 2.0 - 1 if settings.probes else None
        logs = []
        for place, flow in enumerate(self.flows):
            x = points[place if settings.read_q_at == "permuted" else place & ~1]
            probes = None if signs is None else signs[..., -x.shape[1] :]
            field = lambda x_t, t, flow=flow: flow(x_t, t, context)  # noqa: E731
            logs.append(log_density(field, x, settings.ode_steps, settings.solver, probes))
        return logs[0] - logs[1] - (logs[2] - logs[3] if len(logs) == 4 else 0)


class Likelihood(nn.Module):
    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.beta, self.cells, self.heads = settings.ema_beta, Cells(shape), JointHeads(settings, shape)
        self.xi = nn.Buffer(torch.zeros(()))

    def forward(self, u: Tensor, batch: Batch) -> Estimate:
        points = self.heads.points(u, attribute_inputs(batch), batch.y, batch.noise)
        if self.training:
            self.heads.follow()
        terms = self.heads.log_ratio(points, batch.y, batch.noise)
        if self.training:
            self.xi.mul_(self.beta).add_((1 - self.beta) * terms.detach().mean())
        penalty = (self.cells.row_weights(batch) * terms).mean()
        xi = self.xi.clone() if self.training else terms.mean()
        return Estimate(penalty, xi, self.heads.loss(points, batch.y, batch.noise))
