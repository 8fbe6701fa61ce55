"""Three ways to carry x from t = 0 along the fields v = E[∂ₜI | x] and s = ∇ log ρ = −η/γ."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor
from torchdiffeq import odeint

from trainables.methods.sifair.schedule import Schedule

Field = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]  # (x, t) to (v, s)


def drift(fields: Field, schedule: Schedule, x: Tensor, t: Tensor, eps: Tensor | float = 0.0) -> Tensor:
    """b + εs, with b = v − γγ̇s."""
    v, s = fields(x, t)
    return v + (eps - schedule.gamma_gamma_dot(t)) * s


def by_ode(fields: Field, schedule: Schedule, x: Tensor, times: Tensor) -> Tensor:
    """Euler on the given times. An adaptive solver would make a node's result depend on its batch."""
    return odeint(lambda t, x: drift(fields, schedule, x, t), x, times, method="euler")[-1]


def by_sde(fields: Field, schedule: Schedule, x: Tensor, times: Tensor, eps0: float, noise: Tensor) -> Tensor:
    """dX = (b + εs)dt + √(2ε)dW by Euler-Maruyama; `noise` has one standard normal entry for each step."""
    for (t, later), z in zip(pairwise(times), noise, strict=False):
        eps = schedule.diffusion(t, eps0)
        x = x + (later - t) * drift(fields, schedule, x, t, eps) + (2 * eps * (later - t)).sqrt() * z
    return x


def by_jumps(fields: Field, schedule: Schedule, x: Tensor, times: Tensor) -> Tensor:
    """Predict both ends and the noise, then rebuild the interpolant at the next time.

    The last jump lands on the predicted endpoint, x − γη + (1 − t)v.
    """
    for t, later in pairwise(times):
        v, s = fields(x, t)
        gamma, next_gamma = schedule.gamma2(t).sqrt(), schedule.gamma2(later).sqrt()
        x = x + (later - t) * v - (next_gamma - gamma) * gamma * s
    return x
