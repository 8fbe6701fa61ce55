"""The temporal U-Net of CI-CFM's appendix B.2."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = 4


def _block(inputs: int, outputs: int) -> nn.Sequential:
    convolutions = (nn.Conv1d(size, outputs, 3, padding=1, bias=False) for size in (inputs, outputs))
    return nn.Sequential(*(layer for conv in convolutions for layer in (conv, nn.BatchNorm1d(outputs), nn.ReLU())))


class Unet(nn.Module):
    """Four levels down and up along time, from `base` channels, and then a mean over time."""

    def __init__(self, channels: int, base: int, width: int) -> None:
        super().__init__()
        sizes = [base << level for level in range(LEVELS + 1)]
        self.down = nn.ModuleList(_block(a, b) for a, b in pairwise([channels, *sizes]))
        self.grow = nn.ModuleList(nn.ConvTranspose1d(2 * size, size, 2, 2) for size in sizes[-2::-1])
        self.up = nn.ModuleList(_block(2 * size, size) for size in sizes[-2::-1])
        self.out = nn.Linear(base, width)  # a 1×1 convolution commutes with the mean over time

    def forward(self, series: Tensor) -> Tensor:
        """From [rows, hours, channels] to [rows, width]."""
        x, skips = series.transpose(1, 2), list[Tensor]()
        for block in self.down:
            x = block(F.max_pool1d(x, 2, ceil_mode=True) if skips else x)
            skips.append(x)
        for grow, block, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([grow(x)[..., : skip.shape[2]], skip], 1))
        return self.out(x.mean(2))
