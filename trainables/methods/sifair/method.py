"""SI-Fair: the interpolant x_t = (1 − t)·x0 + t·x1 + γ(t)·z from a node's state to its fair target."""

import math

import torch
from torch import Tensor, nn

from trainables.method import Loss
from trainables.methods.sifair.fields import Fields
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.settings import SifairSettings
from trainables.methods.sifair.transport import by_jumps, by_ode, by_sde
from trainables.rows import Batch
from trainables.shape import Shape

PAIRED = 32  # nodes of a batch on which the Lipschitz term is measured


class Sifair(Pipeline):
    Settings = SifairSettings
    settings: SifairSettings

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.fields = Fields(self.layout, settings)
        self.adjustment = nn.Buffer(torch.ones(()))  # the dynamic factor of the `adaptive` σ

    def together(self, device: torch.device) -> bool:
        return True

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.settings.sigma, self.settings.sigma_scale * self.adjustment)

    def loss(self, batch: Batch) -> Loss:
        settings, noise, rows = self.settings, batch.noise, len(batch)
        few = batch.index[:PAIRED]
        similar = batch.at(torch.cat([few, batch.all.pairs.neighbour(few, noise.uniform(len(few)))]))
        ends = zip(self.draw_pairs(batch), self.draw_pairs(similar, observed=True), strict=True)
        # The rows are: the batch, its antithetic twin, a few nodes, and a similar node of each.
        x0, x1, context = (torch.cat([own, own, pairs]) for own, pairs in ends)
        t, z = noise.uniform(rows, 1), noise.normal(rows, self.layout.size)
        t, z = torch.cat([t, t, t[:PAIRED], t[:PAIRED]]), torch.cat([z, -z, z[:PAIRED], z[:PAIRED]])
        gamma2 = self.schedule.gamma2(t)
        x_t = x0 + t * (x1 - x0) + gamma2.sqrt() * z
        v, score, (structural, sensitive) = self.fields(x_t, t, gamma2, context, self.spread)

        velocity = (v - (x1 - x0)).square().mean()
        denoiser = (gamma2.sqrt() * score + z).square().mean()  # η = −γs should predict z
        orthogonality = (structural * sensitive).mean(1).abs().mean()
        v_gap, x_gap = (_distance(*values[2 * rows :].chunk(2)) for values in (v, x_t))
        lipschitz = (v_gap - x_gap).relu().square().mean()

        if settings.sigma == "adaptive" and self.training and batch.progress > 0.5:
            imbalance = (velocity / (x1 - x0).square().mean() - settings.adapt_eta * denoiser).detach()
            self.adjustment.mul_(0.9).add_(0.1 * (1 + settings.adapt_alpha * (settings.adapt_beta * imbalance).tanh()))
        moving = velocity + settings.orthogonality * orthogonality + settings.lipschitz * lipschitz
        loss = {"both": moving + denoiser, "velocity": moving, "score": denoiser}[settings.losses]
        return {"loss": loss, "velocity_loss": velocity, "denoiser_loss": denoiser, "sigma": self.schedule.scale}

    def transport(self, x: Tensor, context: Tensor, noise: Tensor) -> Tensor:
        settings, schedule = self.settings, self.schedule

        def fields(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            v, score, _ = self.fields(x, t, schedule.gamma2(t), context, self.spread)
            return (0 * v if settings.losses == "score" else v, 0 * v if settings.losses == "velocity" else score)

        steps = math.ceil(settings.transport_steps * self.until)
        times = torch.linspace(0, self.until, steps + 1, device=x.device)
        if not steps:
            return x
        if settings.sampler == "jump":
            return by_jumps(fields, schedule, x, times)
        if settings.eps0 == 0:
            return by_ode(fields, schedule, x, times)
        return by_sde(fields, schedule, x, times, settings.eps0, noise).reshape(-1, *x.shape).mean(0)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().mean(1) + 1e-8).sqrt()
