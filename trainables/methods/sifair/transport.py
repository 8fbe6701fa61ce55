"""Three ways to carry x from t = 0 along the fields v = E[∂ₜI | x] and s = ∇ log ρ = −η/γ."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torchdiffeq import odeint

from trainables.layers import SEEDS_ARE_BATCHED
from trainables.methods.sifair.schedule import Schedule

Field = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]  # (x, t) to (v, s)


@dataclass(frozen=True)
class Dynamics:
    """The fields, with the choices that make an equation of them."""

    fields: Field
    schedule: Schedule
    printed_drift: bool = False  # b = v as in the paper, which misses the target
    constant_diffusion: bool = False  # ε = ε₀ as in the paper, and not tapered towards the ends

    def drift(self, x: Tensor, t: Tensor, eps: Tensor | float = 0.0) -> Tensor:
        """b + εs, with b = v − γγ̇s."""
        v, s = self.fields(x, t)
        return v + (eps if self.printed_drift else eps - self.schedule.gamma_gamma_dot(t)) * s

    def by_ode(self, x: Tensor, times: Tensor) -> Tensor:
        """Euler on the given times. An adaptive solver would make a node's result depend on its batch."""
        if SEEDS_ARE_BATCHED.get():  # torchdiffeq has no vmap
            for t, later in pairwise(times):
                x = x + (later - t) * self.drift(x, t)
            return x
        ends = torch.stack([times[0], times[-1]])  # the solver keeps the state at these times only
        options = {"grid_constructor": lambda *_: times}
        return odeint(lambda t, x: self.drift(x, t), x, ends, method="euler", options=options)[-1]

    def by_sde(self, x: Tensor, times: Tensor, eps0: float, noise: Iterable[Tensor]) -> Tensor:
        """dX = (b + εs)dt + √(2ε)dW by Euler-Maruyama; `noise` has one standard normal entry for each step."""
        for (t, later), z in zip(pairwise(times), noise, strict=False):
            eps = eps0 if self.constant_diffusion else self.schedule.diffusion(t, eps0)
            x = x + (later - t) * self.drift(x, t, eps) + (2 * eps * (later - t)).sqrt() * z
        return x

    def by_jumps(self, x: Tensor, times: Tensor) -> Tensor:
        """Predict both ends and the noise, then rebuild the interpolant at the next time.

        The last jump lands on the predicted endpoint, x − γη + (1 − t)v.
        """
        for t, later in pairwise(times):
            v, s = self.fields(x, t)
            gamma, next_gamma = self.schedule.gamma2(t).sqrt(), self.schedule.gamma2(later).sqrt()
            x = x + (later - t) * v - (next_gamma - gamma) * gamma * s
        return x
