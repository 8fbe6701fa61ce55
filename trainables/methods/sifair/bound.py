"""SI-Fair's KL bound, checked where its terms can be known: on Gaussian mixtures.

With ΔL a loss less its minimum, the paper prints KL ≤ (ΔL_v + sup(γγ̇ − ε)²·ΔL_s)/2ε. Both losses carry a ½,
so the true bound is twice that. It holds for the SDE with constant ε, here on [0.05, 0.95] from the true
density, because ΔL_s diverges at the ends.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import solve_banded
from torch import Tensor

from trainables.layers import mlp
from trainables.methods.sifair.mixture import LineComponent, MixtureInterpolant
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.transport import Field
from trainables.tensors.optimiser import AdamW

START, END = 0.05, 0.95
BIASED_TO_FAIR = MixtureInterpolant.on_line(
    [LineComponent(0.6, -1.5, 0.6), LineComponent(0.4, 2.0, 0.5)],
    [LineComponent(0.5, -0.8, 0.5), LineComponent(0.5, 0.8, 0.5)],
    Schedule("constant"),
)


class BoundCheck(NamedTuple):
    """The KL from the true density at the end to the model's, and the bound on it."""

    kl: float
    corrected: float
    kl_error: float = 0.0  # the standard error of an estimated KL

    @property
    def printed(self) -> float:
        """The bound as the paper has it."""
        return self.corrected / 2

    @property
    def tightness(self) -> float:
        """The KL as a share of the corrected bound."""
        return self.kl / self.corrected


def corrected_bound(excess_v: float, excess_s: float, eps: float, schedule: Schedule) -> float:
    """(ΔL_v + sup(γγ̇ − ε)²·ΔL_s)/ε."""
    largest = (schedule.gamma_gamma_dot(torch.linspace(START, END, 181)) - eps).square().max()
    return (excess_v + float(largest) * excess_s) / eps


@torch.no_grad()
def check_on_line(fields: Field, eps: float, truth: MixtureInterpolant = BIASED_TO_FAIR) -> BoundCheck:
    """In one dimension: the losses by quadrature, and the model's density by solving its Fokker-Planck equation."""
    grid, edges = torch.linspace(-6, 6, 801, dtype=torch.float64), torch.linspace(START, END, 181, dtype=torch.float64)
    dx, dt = float(grid[1] - grid[0]), float(edges[1] - edges[0])
    times, x = torch.broadcast_tensors((edges[:-1] + dt / 2)[:, None, None], grid[:, None])  # [times, points, 1]
    exact, (v, s) = truth.at(x, times[:, :1]), fields(x, times)
    excess_v, excess_s = (
        float((error[..., 0] ** 2 * exact.density).sum()) * dx * dt / 2
        for error in (v - exact.velocity, s - exact.score)
    )

    model, target = (truth.at(grid[:, None], t).density.numpy() for t in (edges[0], edges[-1]))
    for b in (v + (eps - truth.schedule.gamma_gamma_dot(times)) * s)[..., 0].numpy():
        # ∂ρ/∂t = −∂(bρ)/∂x + ε·∂²ρ/∂x², by central differences and Crank-Nicolson
        flow, spread = b * dt / (4 * dx), np.full(len(b), eps * dt / (2 * dx**2))
        bands = np.stack([flow - spread, 1 + 2 * spread, -flow - spread])
        model = 2 * solve_banded((1, 1), bands, model) - model
    kl = float((target * np.log(target.clip(1e-12) / model.clip(1e-12))).sum() * dx)
    return BoundCheck(kl, corrected_bound(excess_v, excess_s, eps, truth.schedule))


@torch.no_grad()
def check_by_sampling(
    fields: Field, eps: float, truth: MixtureInterpolant, ends: int = 256, paths: int = 16, steps: int = 90
) -> BoundCheck:
    """In any dimension, along paths of the exact SDE that are drawn backwards from their end.

    By Girsanov's theorem, the model's density at x over the true one is the mean, over the true paths that end
    at x, of exp ∫(δ·dW/√(2ε) − |δ|²dt/4ε), where δ is the drift's error. A mean of few paths overestimates the
    KL, and more so the larger the KL is. So the estimate errs against the bound, not in its favour.
    """
    torch.manual_seed(0)
    schedule, times, dt = truth.schedule, torch.linspace(END, START, steps + 1), (END - START) / steps
    x0, x1 = truth.ends(ends)
    x = (x0.lerp(x1, END) + schedule.gamma2(times[0]).sqrt() * torch.randn_like(x0)).expand(paths, -1, -1)
    v, s = truth.fields(x, times[0])
    log_ratio, excess_v, excess_s = torch.zeros(paths, ends), 0.0, 0.0
    for later, t in pairwise(times):
        backward_drift = v - (eps + schedule.gamma_gamma_dot(later)) * s
        noise = torch.randn_like(x[: paths // 2])
        step = dt * backward_drift + math.sqrt(2 * eps * dt) * torch.cat([noise, -noise])
        x = x - step
        (v, s), (model_v, model_s) = truth.fields(x, t), fields(x, t.expand(paths, ends, 1))
        score_share = eps - schedule.gamma_gamma_dot(t)
        error = model_v - v + score_share * (model_s - s)
        log_ratio = log_ratio + (error * (step - dt * (v + score_share * s) - dt * error / 2)).sum(-1) / (2 * eps)
        excess_v += float((model_v - v).square().sum(-1).mean()) * dt / 2
        excess_s += float((model_s - s).square().sum(-1).mean()) * dt / 2
    each = math.log(paths) - log_ratio.logsumexp(0)
    # The ratio of the densities has mean 1. Where they are close, adding ratio − 1 takes most of the noise away.
    each = each + (-each.mean().relu()).exp() * (-each).expm1()
    bound = corrected_bound(excess_v, excess_s, eps, schedule)
    return BoundCheck(float(each.mean()), bound, float(each.std()) / math.sqrt(ends))


def learned_fields(steps: int, stops: int, truth: MixtureInterpolant = BIASED_TO_FAIR) -> Iterator[tuple[int, Field]]:
    """Trains v and η on samples, with antithetic noise, and yields the fields at `stops` points on the way."""
    torch.manual_seed(0)
    size = truth.start_means.shape[1]
    width = 64 if size == 1 else 128
    network = mlp(size + 1, width, width, 2 * size, silent=True)
    optimiser = AdamW(dict(network.named_parameters()))

    def fields(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        v, eta = network(torch.cat([x, 4 * t - 2], -1).float()).chunk(2, -1)
        return v, -eta / truth.schedule.gamma2(t).sqrt()

    marks = set(np.geomspace(max(steps // 100, 1), steps, stops).round().astype(int))
    for step in range(1, steps + 1):
        (x0, x1), t = truth.ends(512), START + (END - START) * torch.rand(512, 1)
        z, gamma = torch.randn(512, size), truth.schedule.gamma2(t).sqrt()
        z = torch.stack([z, -z])
        v, s = fields((1 - t) * x0 + t * x1 + gamma * z, t.expand(2, -1, -1))
        optimiser.step(((v - (x1 - x0)) ** 2 + (gamma * s + z) ** 2).mean(), 0.01 * (1.01 - step / steps))
        if step in marks:
            yield step, fields
