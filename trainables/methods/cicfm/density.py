"""The log-density of a flow, by the continuous change of variables."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torchdiffeq import odeint


def log_density(
    field: Callable[[Tensor, Tensor], Tensor], x: Tensor, steps: int, solver: str, probes: Tensor | None = None
) -> Tensor:
    """log p(x) = log N(x_0) − ∫ div v dt, from t = 1 back to 0, for x of [..., size].

    `probes` [count, ..., size] give Hutchinson's estimate of the divergence; without them it is exact.
    The steps are fixed, so no row depends on another, and shortest near the data, where fields are sharp.
    """
    differentiable = torch.is_grad_enabled() and x.requires_grad
    axes = torch.eye(x.shape[-1], device=x.device, dtype=x.dtype)
    directions = [axis.expand_as(x) for axis in axes] if probes is None else list(probes / math.sqrt(len(probes)))

    def motion(t: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            x_t = state[0] if differentiable else state[0].detach().requires_grad_()
            v = field(x_t, t.expand_as(x_t[..., :1]))
            pulled = [
                torch.autograd.grad(v, x_t, d, retain_graph=True, create_graph=differentiable)[0] for d in directions
            ]
        divergence = torch.stack([(p * d).sum(-1) for p, d in zip(pulled, directions, strict=True)]).sum(0)
        return (v if differentiable else v.detach()), divergence

    times = 1 - torch.linspace(0, 1, steps + 1, device=x.device, dtype=x.dtype) ** 2
    method = {"heun": "heun2"}.get(solver, solver)
    path, change = odeint(motion, (x, torch.zeros_like(x[..., 0])), times, method=method)
    return change[-1] - 0.5 * (path[-1].square() + math.log(2 * math.pi)).sum(-1)
