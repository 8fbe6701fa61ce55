"""ξ from two conditional flows, with no ODE solve and no trace: ξ = ∫ t/(1 − t)·E‖v_P − v_Q‖² dt."""

import torch
from torch import Tensor, nn

from trainables.layers import Averaged
from trainables.methods.cicfm.estimator import Dependence, attribute_inputs, label_inputs
from trainables.methods.cicfm.heads import Head
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape

LATEST = 0.8  # the penalty weights the times up to this evenly


class Velocity(nn.Module):
    """P is the flow of u given (y, z), and Q given y. They are one network, from which Q's z is hidden."""

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape, self.cells = settings, shape, Cells(shape)
        self.beta = settings.head_beta(shape)
        context = max(shape.classes, 1) + sum(shape.groups) + shape.covariates + 1
        self.heads = Averaged(Head(settings.penalised_size(shape), context, settings.head_width))
        self.xi = nn.Buffer(torch.zeros(()))

    def forward(self, u: Tensor, batch: Batch) -> Dependence:
        """The penalty's gradient at `u` [rows, values] is a weighted v_P − v_Q."""
        y, z = label_inputs(batch.y, self.shape), attribute_inputs(batch)
        z = torch.cat([2 * z, torch.ones_like(z[:, :1])], 1)
        context = torch.stack([torch.cat([y, z], 1), torch.cat([y, 0 * z], 1)])[:, None].expand(2, 2, -1, -1)
        n = batch.noise.normal(*u.shape)
        n = torch.stack([n, -n])  # the axes are [head, antithetic twin, row, ·]
        t = batch.noise.uniform(len(u), 1)
        u_t = ((1 - t) * n + t * u.detach()).expand(2, -1, -1, -1)
        times = t.expand(2, 2, -1, -1)
        head_loss = (self.heads.live(u_t, times, context) - (u.detach() - n)).square().mean()

        if self.training:
            self.heads.follow(self.beta)
        v_p, v_q = self.heads(u_t, times, context)
        gap = v_p - v_q
        terms = (t / (1 - t).clamp(min=1e-3) * gap.square()).sum(2).mean(0)
        weight = self.cells.row_weights(batch) if self.settings.equal_cells else torch.ones_like(terms)
        pull = (weight[:, None] * (t < LATEST) / LATEST * gap.mean(0) * u).sum(1).mean()
        if self.training:
            self.xi.mul_(self.beta).add_((1 - self.beta) * terms.mean())
        penalty = (weight * terms).mean() + pull - pull.detach()
        return Dependence(penalty, self.xi.clone() if self.training else terms.mean(), head_loss)
