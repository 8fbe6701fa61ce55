"""What every form with learned fields shares: the adaptive σ (algorithm 2), and the sampler (algorithm 3)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainables.method import Loss
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.settings import SifairSettings
from trainables.methods.sifair.transport import Dynamics, Field
from trainables.rows import Batch
from trainables.shape import Shape

SINGLE_PATHS = 1021  # with `paths: single`, node i takes path i modulo this number


class FieldLosses(NamedTuple):
    """One batch's losses."""

    total: Tensor
    velocity: Tensor  # L_v, as the `adaptive` σ compares it with L_s
    score: Tensor


class Flow(Pipeline):
    """A subclass builds `fields`, and writes `losses` and `transport`."""

    settings: SifairSettings
    fields: nn.Module

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.adjustment = nn.Buffer(torch.ones(()))  # the dynamic factor of the `adaptive` σ

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations, unless σ begins to adapt half-way."""
        return self.settings.sigma != "adaptive"

    @property
    def schedule(self) -> Schedule:
        """γ(t) as it now stands."""
        return Schedule(self.settings.sigma, self.settings.sigma_scale * self.adjustment)

    def times(self, batch: Batch) -> Tensor:
        """[nodes, 1]: uniform, and `time_margin` away from both ends."""
        uniform = batch.noise.uniform(len(batch), 1).clamp(min=2**-24)  # a 32-bit draw can be exactly 0, where γ = 0
        return self.settings.time_margin + (1 - 2 * self.settings.time_margin) * uniform

    def losses(self, batch: Batch) -> FieldLosses:
        """The fields' errors along the interpolant x_t = (1 − t)·x0 + t·x1 + γ(t)·z."""
        raise NotImplementedError(f"{self.settings.form} fields cannot be trained")

    def loss(self, batch: Batch) -> Loss:
        """The fields' losses, with Adam's weight decay."""
        settings = self.settings
        if settings.sigma == "adaptive" and self.training:
            self._adapt_sigma(batch)
        total, velocity, score = self.losses(batch)
        if settings.l2:
            weights = torch.cat([weight.flatten() for weight in self.fields.parameters()])
            total = total + settings.l2 / 2 * weights.square().sum()
        sigma = settings.sigma_scale * self.adjustment
        return {"loss": total, "velocity_loss": velocity, "score_loss": score, "sigma": sigma}

    @torch.no_grad()
    def _adapt_sigma(self, batch: Batch) -> None:
        """σ = 1 + α·tanh(β·(L_v − η·L_s)) on validation nodes, once in each epoch of the second half (algorithm 4)."""
        settings, rows = self.settings, self.shape.train_rows
        steps = settings.total_steps(rows)
        since_half_way = round(batch.progress * steps) - 1 - steps // 2
        if since_half_way >= 0 and since_half_way % math.ceil(rows / settings.batch_size) == 0:
            _, velocity, score = self.losses(batch.at(batch.extras["validation"]))
            imbalance = velocity - settings.adapt_eta * score
            self.adjustment.copy_(1 + settings.adapt_alpha * (settings.adapt_beta * imbalance).tanh())

    def path_noise(self, batch: Batch) -> Tensor:
        """With `paths: single` it is [steps, 1, SINGLE_PATHS, size]. A node has the same path in every world."""
        if self.settings.paths == "shared":
            return super().path_noise(batch)
        return batch.noise.normal(self.settings.transport_steps, 1, SINGLE_PATHS, self.layout.size)

    def follow(self, fields: Field, x0: Tensor, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: where the fields have carried x0 at time `until`."""
        settings = self.settings
        if not self.until:
            return x0

        def trained(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            v, score = fields(x, t)
            if settings.losses == "score":
                v = torch.zeros_like(v)
            if settings.losses == "velocity":
                score = torch.zeros_like(score)
            return v, score

        dynamics = Dynamics(trained, self.schedule, settings.drift == "printed", settings.diffusion == "constant")
        times = torch.linspace(0, self.until, math.ceil(settings.transport_steps * self.until) + 1, device=x0.device)
        if settings.sampler == "jump":
            return dynamics.by_jumps(x0, times)
        if settings.eps0 == 0:
            return dynamics.by_ode(x0, times)
        steps = (z[:, nodes % SINGLE_PATHS] if settings.paths == "single" else z for z in noise)
        return dynamics.by_sde(x0, times, settings.eps0, steps).mean(0)


def time_input(t: Tensor, x: Tensor) -> Tensor:
    """t as one more column for x, with mean 0 and a spread near 1."""
    return (4 * t - 2).expand(*x.shape[:-1], 1)
