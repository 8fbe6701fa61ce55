"""Randomness that belongs to one seed, whichever other seeds train beside it."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

LOW_32_BITS = 0xFFFFFFFF


def stream(seed: int, step: int) -> int:
    """A generator seed for each seed and step. The CPU generator reads only 32 bits."""
    return (seed * 0x9E3779B1 + step * 0x85EBCA77 + 1) % 2**32


def _scrambled(key: Tensor) -> Tensor:
    """A hash of whole numbers below 2³²."""
    for _ in range(3):
        key = ((key ^ (key >> 16)) * 0x45D9F3B) & LOW_32_BITS
    return key


def _as_uniform(scrambled: Tensor) -> Tensor:
    """Strictly between 0 and 1."""
    return ((scrambled >> 9) + 0.5) / 2**23


class Noise:
    """Each step starts afresh from (seed, step), so a checkpoint need hold no generator's state.

    The values are drawn on the CPU and then moved, so a model scores the same on every device. Under `vmap`, every
    seed's values are drawn and `place` picks out this seed's.
    """

    def __init__(self, seeds: Sequence[int], step: int, device: torch.device, place: Tensor | None = None) -> None:
        self._generators = [torch.Generator().manual_seed(stream(seed, step)) for seed in seeds]
        self._device, self._place = device, place

    def normal(self, *shape: int) -> Tensor:
        """Standard normal values."""
        return self._draw(torch.randn, shape)

    def uniform(self, *shape: int) -> Tensor:
        """Values from 0 to 1."""
        return self._draw(torch.rand, shape)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        """x with this share of its entries zeroed, and the others scaled up to make up for them."""
        return x * ((self.uniform(*x.shape) >= rate) / (1 - rate)) if rate else x

    def row_normal(self, index: Tensor, width: int) -> Tensor:
        """[rows, width] normal values that depend on the row's number, not on its batch."""
        key = index[:, None] * width + torch.arange(width, device=self._device) + (self.uniform(1) * 2**24).long()
        return torch.special.ndtri(_as_uniform(_scrambled(key)))

    def _draw(self, kind: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        draws = [kind(shape, generator=generator) for generator in self._generators]
        if self._place is None:
            return draws[0].to(self._device)
        return torch.stack(draws).to(self._device)[self._place]


class HashedNoise(Noise):
    """The noise of training steps on a GPU: a hash of the seed's `stream`, the draw's number and the position.

    It is computed on the card, for all seeds at once, from a tensor. So a recorded step can be replayed with new noise.
    """

    def __init__(self, key: Tensor) -> None:
        self._key, self._device, self._draws = _scrambled(key), key.device, 0

    def normal(self, *shape: int) -> Tensor:
        """Standard normal values."""
        return torch.special.ndtri(self.uniform(*shape))

    def uniform(self, *shape: int) -> Tensor:
        """Values from 0 to 1."""
        self._draws += 1
        positions = torch.arange(math.prod(shape), device=self._device) * 0x61C88647 + stream(0, self._draws)
        return _as_uniform(_scrambled((positions & LOW_32_BITS) ^ self._key)).view(shape)
