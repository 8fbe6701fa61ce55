"""Randomness that belongs to one seed, whichever other seeds train beside it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def stream(seed: int, step: int) -> int:
    """A generator seed for each seed and step. The CPU generator reads only 32 bits."""
    return (seed * 0x9E3779B1 + step * 0x85EBCA77 + 1) % 2**32


class Noise:
    """Each step starts afresh from (seed, step), so a checkpoint need hold no generator's state.

    Under `vmap`, every seed's values are drawn and `place` picks out this seed's.
    """

    def __init__(self, seeds: Sequence[int], step: int, device: torch.device, place: Tensor | None = None) -> None:
        self._generators = [torch.Generator(device).manual_seed(stream(seed, step)) for seed in seeds]
        self._device, self._place = device, place

    def normal(self, *shape: int) -> Tensor:
        return self._draw(torch.randn, shape)

    def uniform(self, *shape: int) -> Tensor:
        return self._draw(torch.rand, shape)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return x * ((self.uniform(*x.shape) >= rate) / (1 - rate)) if rate else x

    def row_normal(self, index: Tensor, width: int) -> Tensor:
        """[rows, width] normal values that depend on the row's number, not on its batch."""
        key = index[:, None] * width + torch.arange(width, device=self._device) + (self.uniform(1) * 2**24).long()
        for _ in range(3):
            key = ((key ^ (key >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
        return torch.special.ndtri(((key >> 9) + 0.5) / 2**23)

    def _draw(self, kind: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        draws = [kind(shape, generator=generator, device=self._device) for generator in self._generators]
        return draws[0] if self._place is None else torch.stack(draws)[self._place]
