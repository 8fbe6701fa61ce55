"""Small networks and operations that several methods use."""

from contextvars import ContextVar
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

SEEDS_ARE_BATCHED = ContextVar("SEEDS_ARE_BATCHED", default=False)  # true while a loss runs under `vmap`


def mlp(*sizes: int, silent: bool = False) -> nn.Sequential:
    """Linear layers with SiLU between them. A `silent` one starts at zero."""
    linears = [nn.Linear(a, b) for a, b in pairwise(sizes)]
    if silent:
        nn.init.zeros_(linears[-1].weight)
        nn.init.zeros_(linears[-1].bias)
    return nn.Sequential(*[layer for linear in linears for layer in (nn.SiLU(), linear)][1:])


def frozen(module: nn.Module, *inputs: Tensor) -> Tensor:
    """The module's output, with gradients for its inputs only: how a player faces its adversary."""
    return functional_call(module, {name: p.detach() for name, p in module.named_parameters()}, inputs)


def content(module: nn.Module) -> bytes:
    """Its weights, as a key to work that depends on them."""
    weights = [tensor.reshape(-1).view(torch.uint8) for tensor in module.state_dict().values()]
    return torch.cat(weights).cpu().numpy().tobytes()  # so that the host waits for a GPU only once


def bce(logits: Tensor, target: Tensor | float) -> Tensor:
    """The binary cross-entropy of each logit."""
    return F.softplus(logits) - logits * target


def indicators(codes: Tensor, size: int) -> Tensor:
    """One-hot floats, all zero for −1. Unlike `F.one_hot`, this works under `vmap`."""
    return (codes[..., None] == torch.arange(size, device=codes.device)).float()


def standardise(score: Tensor) -> Tensor:
    """Over the batch, with gradient through mean and deviation: else a model could hide under the noise."""
    centred = score - score.mean(0)
    return centred * (centred.square().mean(0) + 1e-8).rsqrt()


def other_groups(groups: Tensor, sizes: list[int], uniform: Tensor) -> Tensor:
    """Indicators [rows, all groups] of another group of each attribute, chosen by `uniform`."""
    moved = [(groups[:, a] + 1 + (uniform[:, a] * (n - 1)).long()) % n for a, n in enumerate(sizes)]
    return torch.cat([indicators(g, n) for g, n in zip(moved, sizes, strict=True)], -1)


class Averaged(nn.Module):
    """A network, and a slowly moving copy of its weights that no gradient reaches."""

    def __init__(self, live: nn.Module) -> None:
        super().__init__()
        self.live = live
        self.names = [name for name, _ in live.named_parameters()]
        self.average = nn.Buffer(self._flat())

    def _flat(self) -> Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self.live.parameters()])

    def follow(self, beta: float | Tensor) -> None:
        """Move the copy towards the live weights, keeping the share `beta` of it."""
        self.average.mul_(beta).add_((1 - beta) * self._flat())

    def averaged(self) -> list[Tensor]:
        """The copy's weights, in the order and shapes of the network's parameters."""
        live = list(self.live.parameters())
        pieces = self.average.split([parameter.numel() for parameter in live])
        return [piece.view(parameter.shape) for piece, parameter in zip(pieces, live, strict=True)]

    def forward(self, *inputs: Tensor) -> Tensor:
        """The network's output under the averaged weights."""
        return functional_call(self.live, dict(zip(self.names, self.averaged(), strict=True)), inputs)
