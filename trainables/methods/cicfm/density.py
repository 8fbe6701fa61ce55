"""The log-density of a flow, by the continuous change of variables."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from trainables.methods.cicfm.ode import solve

# From x [..., rows, size], t [..., rows, 1] and directions [..., count, rows, size], to the velocity at x and its
# derivative along each direction.
Derivatives = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


def log_density(
    field: Derivatives, x: Tensor, times: Sequence[float], solver: str, probes: Tensor | None = None
) -> Tensor:
    """log p(x) = log N(x_0) − ∫ div v dt, for x of [..., rows, size]. `times` run from 1 back to 0.

    `probes` [count, rows, size] give Hutchinson's estimate of the divergence; without them it is exact.
    """
    *flows, rows, size = x.shape
    if probes is None:
        directions = torch.eye(size, device=x.device, dtype=x.dtype)[:, None].expand(*flows, -1, rows, -1)
    else:
        directions = (probes / math.sqrt(len(probes))).expand(*flows, -1, -1, -1)

    def motion(time: float, state: Tensor) -> Tensor:
        velocity, derivatives = field(state[..., :-1], torch.full_like(state[..., :1], time), directions)
        divergence = (derivatives * directions).sum((-3, -1))
        return torch.cat([velocity, divergence[..., None]], -1)

    # The last entry of the state gathers the integral of the divergence.
    end = solve(motion, torch.cat([x, torch.zeros_like(x[..., :1])], -1), times, solver)
    return end[..., -1] - 0.5 * (end[..., :-1].square() + math.log(2 * math.pi)).sum(-1)
