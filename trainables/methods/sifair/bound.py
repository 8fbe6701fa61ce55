"""SI-Fair's KL bound, checked where its terms can be known: on Gaussian mixtures.

With ΔL a loss less its minimum, the paper prints KL ≤ (ΔL_v + sup(γγ̇ − ε)²·ΔL_s)/2ε. Both losses carry a ½,
so the true bound is twice that. It holds for the SDE with constant ε, here on [0.05, 0.95] from the true
density, because ΔL_s diverges at the ends.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import solve_banded
from torch import Tensor

from trainables.layers import mlp
from trainables.methods.sifair.mixture import Mixture, MixtureInterpolant
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.transport import Field
from trainables.tensors.optimiser import AdamW

START, END = 0.05, 0.95
BIASED_TO_FAIR = MixtureInterpolant(
    Mixture((0.6, 0.4), (-1.5, 2.0), (0.6, 0.5)), Mixture((0.5, 0.5), (-0.8, 0.8), (0.5, 0.5)), Schedule("constant")
)
_X = torch.linspace(-6, 6, 801, dtype=torch.float64)
_T = torch.linspace(START, END, 181, dtype=torch.float64)[:, None]


class Check(NamedTuple):
    kl: float
    printed: float
    corrected: float

    @property
    def tightness(self) -> float:
        return self.kl / self.corrected


@torch.no_grad()
def check_bound(fields: Field, eps: float, truth: MixtureInterpolant = BIASED_TO_FAIR) -> Check:
    """The losses by quadrature, and the model's density by solving its Fokker-Planck equation."""
    dx, dt = float(_X[1] - _X[0]), float(_T[1] - _T[0])
    times = (_T[1:] + _T[:-1]) / 2
    density, *exact = truth.at(_X, times)
    v, s = fields(_X.expand_as(density), times.expand_as(density))
    excess_v, excess_s = (
        float(((a - b) ** 2 * density).sum()) * dx * dt / 2 for a, b in zip((v, s), exact, strict=True)
    )
    corrected = (excess_v + float((truth.schedule.gamma_gamma_dot(_T) - eps).square().max()) * excess_s) / eps

    model, target = (truth.at(_X, t)[0].numpy() for t in (_T[0], _T[-1]))
    for b in (v + (eps - truth.schedule.gamma_gamma_dot(times)) * s).numpy():
        # ∂ρ/∂t = −∂(bρ)/∂x + ε·∂²ρ/∂x², by central differences and Crank-Nicolson
        flow, spread = b * dt / (4 * dx), np.full(len(b), eps * dt / (2 * dx**2))
        bands = np.stack([flow - spread, 1 + 2 * spread, -flow - spread])
        model = 2 * solve_banded((1, 1), bands, model) - model
    kl = float((target * np.log(target.clip(1e-12) / model.clip(1e-12))).sum() * dx)
    return Check(kl, corrected / 2, corrected)


def learned_fields(steps: int, stops: int, truth: MixtureInterpolant = BIASED_TO_FAIR) -> Iterator[tuple[int, Field]]:
    """Trains v and η on samples, with antithetic noise, and yields the fields at `stops` points on the way."""
    torch.manual_seed(0)
    network = mlp(2, 64, 64, 2, silent=True)
    optimiser = AdamW(dict(network.named_parameters()))

    def fields(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        v, eta = network(torch.stack([x, 4 * t - 2], -1).float()).unbind(-1)
        return v, -eta / truth.schedule.gamma2(t).sqrt()

    marks = set(np.geomspace(max(steps // 100, 1), steps, stops).round().astype(int))
    for step in range(1, steps + 1):
        x0, x1, t = truth.start.sample(512), truth.end.sample(512), START + (END - START) * torch.rand(512)
        z, gamma = torch.randn(512) * torch.tensor([[1], [-1]]), truth.schedule.gamma2(t).sqrt()
        v, s = fields((1 - t) * x0 + t * x1 + gamma * z, t.expand_as(z))
        optimiser.step(((v - (x1 - x0)) ** 2 + (gamma * s + z) ** 2).mean(), 0.01 * (1.01 - step / steps))
        if step in marks:
            yield step, fields
