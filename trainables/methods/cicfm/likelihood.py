"""The paper's estimator: ξ as a difference of log-densities of joint flows."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from trainables.layers import Averaged
from trainables.methods.cicfm.density import log_density
from trainables.methods.cicfm.estimator import Dependence, attribute_inputs, label_inputs
from trainables.methods.cicfm.heads import Z_NOISE, Head
from trainables.methods.cicfm.ode import even_times
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.cicfm.stacked_heads import DampedFields, MlpFields
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape
from trainables.tensors.noise import Noise


def permute_within_labels(y: Tensor, classes: int, noise: Noise) -> Tensor:
    """For each row, another with the same class; for a numeric label, its neighbour in rank."""
    ranked = y.argsort(stable=True)
    if classes:
        partners = (y + noise.uniform(len(y))).argsort()
    else:
        partners = ranked[(torch.arange(len(y), device=y.device) ^ 1).clamp(max=len(y) - 1)]
    return partners[ranked.argsort()]


class JointHeads(nn.Module):
    """Given y: P of (u, z) and Q of (u, z′), where z′ is z permuted; with four, also R of z and S of z′.

    All the heads are solved together, as one tensor [heads, rows, size]. R and S hold zeros in the place of u,
    which add the same constant to both of their log-densities. A pair of `damped` heads starts alike, and every
    pair sees the same noise, so that their errors mostly cancel.
    """

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape, self.size = settings, shape, settings.penalised_size(shape)
        # An attribute's last indicator follows from the others.
        last = {sum(shape.groups[: a + 1]) - 1 for a in range(len(shape.groups))}
        columns = [c for c in range(sum(shape.groups) + shape.covariates) if c not in last]
        signs = [False] * self.size + [column < sum(shape.groups) for column in columns]
        self.columns = nn.Buffer(torch.tensor(columns), persistent=False)
        self.signs = nn.Buffer(torch.tensor(signs), persistent=False)
        modelled = torch.ones(settings.heads, 1, len(signs))
        modelled[2:, :, : self.size] = 0
        self.modelled = nn.Buffer(modelled, persistent=False)
        sizes = [len(signs), len(columns)][: settings.heads // 2]
        self.flows: Any = nn.ModuleList(Averaged(head) for size in sizes for head in self._pair(size))

    def _pair(self, size: int) -> list[Head]:
        context, width = max(self.shape.classes, 1), self.settings.head_width
        if self.settings.head_network == "mlp":
            return [Head(size, context, width, starts_at_zero=False) for _ in range(2)]
        head = Head(size, context, width)
        return [head, copy.deepcopy(head)]

    def points(self, u: Tensor, z: Tensor, y: Tensor, noise: Noise) -> Tensor:
        """[heads, rows, size]: what each head models."""
        z = z.index_select(1, self.columns)
        z = torch.where(self.signs[self.size :], 2 * z - 1, z)
        jitter = Z_NOISE * noise.normal(*z.shape)
        if self.settings.permute == "batch" and not self.shape.classes:
            order = noise.uniform(len(y)).argsort()
        else:
            order = permute_within_labels(y, self.shape.classes, noise)
        own = z + jitter if self.settings.z_noise == "both" else z
        pair = torch.stack([torch.cat([u, own], 1), torch.cat([u, z[order] + jitter], 1)])
        return pair if self.settings.heads == 2 else torch.cat([pair, pair]) * self.modelled

    def _fields(self, y: Tensor, live: bool) -> MlpFields:
        """Of the heads as they are now, with gradients; or of their averaged weights, without."""
        weights = [list(flow.live.parameters()) if live else flow.averaged() for flow in self.flows]
        kind = MlpFields if self.settings.head_network == "mlp" else DampedFields
        return kind(weights, label_inputs(y, self.shape), self.signs)

    def loss(self, points: Tensor, y: Tensor, noise: Noise) -> Tensor:
        """Flow matching on detached predictions: each row's squared norm, averaged over rows and summed over heads."""
        x, source = points.detach(), noise.normal(*points.shape[1:]) * self.modelled
        t = noise.uniform(len(y), 1).expand(len(x), -1, -1)
        velocity = self._fields(y, live=True).velocity((1 - t) * source + t * x, t, noise if self.training else None)
        return (velocity - (x - source)).square().sum() / len(y)

    def follow(self, beta: float) -> None:
        """Move the averaged weights towards the present ones."""
        for flow in self.flows:
            flow.follow(beta)

    def log_ratio(self, points: Tensor, y: Tensor, noise: Noise, solver: str) -> Tensor:
        """[rows]: log P − log Q, less log R − log S."""
        settings, probes = self.settings, None
        if settings.probes:
            probes = (noise.uniform(settings.probes, *points.shape[1:]) < 0.5) * 2.0 - 1
        if settings.read_q_at == "same":
            points = points[::2, None].expand(-1, 2, -1, -1).flatten(0, 1)
        # Damped fields are sharp near the data, so their steps are shortest there.
        power = 2 if settings.head_network == "damped" else 1
        times = [1 - time**power for time in even_times(settings.ode_steps)]
        fields = self._fields(y, live=settings.head_training != "flow_matching")
        logs = log_density(fields.derivatives, points, times, solver, probes)
        joint = logs[0] - logs[1]
        return joint if settings.heads == 2 else joint - (logs[2] - logs[3])


class Likelihood(nn.Module):
    """Algorithm 1, lines 10 to 19, with each of our changes to it as a setting."""

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.cells, self.heads = settings, Cells(shape), JointHeads(settings, shape)
        self.head_beta = settings.head_beta(shape)
        self.xi = nn.Buffer(torch.zeros(()))  # the paper's baselines, as b_joint − b_marg

    def forward(self, u: Tensor, batch: Batch) -> Dependence:
        """ξ̂ of the predictions `u` [rows, values]. In training, the averages move on by one step."""
        settings = self.settings
        points = self.heads.points(u, attribute_inputs(batch), batch.y, batch.noise)
        if self.training:
            self.heads.follow(self.head_beta)
        terms = self.heads.log_ratio(points, batch.y, batch.noise, "dopri5" if settings.adaptive else settings.solver)
        penalty = (self.cells.row_weights(batch) * terms).mean() if settings.equal_cells else terms.mean()
        head_loss = 0.0 if settings.head_training == "xi" else self.heads.loss(points, batch.y, batch.noise)
        if not self.training:
            return Dependence(penalty, terms.mean(), head_loss)
        self.xi.mul_(settings.ema_beta).add_((1 - settings.ema_beta) * terms.detach().mean())
        if settings.ema_baseline:
            penalty = penalty - self.xi
        return Dependence(penalty, self.xi.clone(), head_loss)
