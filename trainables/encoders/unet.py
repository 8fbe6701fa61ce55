"""The temporal U-Net of CI-CFM's appendix B.2. Its channels come last, which a CPU convolves sooner."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.layers import SEEDS_ARE_BATCHED

LEVELS = 4


def _as_image(x: Tensor) -> Tensor:
    """[rows, channels, 1, hours], without a copy. Only torch's operations on images keep the channels last."""
    return x.transpose(1, 2)[:, :, None]


def _as_series(image: Tensor) -> Tensor:
    return image[:, :, 0].transpose(1, 2)


class _Convolution(nn.Conv1d):
    """Of width 3. For seeds that train together it is a matrix product, which a GPU batches far better."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if not SEEDS_ARE_BATCHED.get():
            return _as_series(F.conv2d(_as_image(x), self.weight[:, :, None], padding=(0, 1)))
        padded = F.pad(x, (0, 0, 1, 1))
        windows = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], 2)
        return windows @ self.weight.permute(2, 1, 0).flatten(0, 1)


class _Normalisation(nn.BatchNorm1d):
    """Over the rows and the hours."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view(x.shape)


class _Doubling(nn.ConvTranspose1d):
    """Doubles the hours."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 2, 2)

    def forward(self, x: Tensor, output_size: list[int] | None = None) -> Tensor:
        assert self.bias is not None
        return (x @ self.weight.transpose(1, 2).flatten(1)).reshape(len(x), -1, self.out_channels) + self.bias


def _block(inputs: int, outputs: int) -> nn.Sequential:
    convolutions = (_Convolution(size, outputs) for size in (inputs, outputs))
    return nn.Sequential(*(layer for conv in convolutions for layer in (conv, _Normalisation(outputs), nn.ReLU())))


class Unet(nn.Module):
    """Four levels down and up along time, from `base` channels, and then a mean over time."""

    def __init__(self, channels: int, base: int, width: int) -> None:
        super().__init__()
        sizes = [base << level for level in range(LEVELS + 1)]
        self.down = nn.ModuleList(_block(a, b) for a, b in pairwise([channels, *sizes]))
        self.grow = nn.ModuleList(_Doubling(2 * size, size) for size in sizes[-2::-1])
        self.up = nn.ModuleList(_block(2 * size, size) for size in sizes[-2::-1])
        self.out = nn.Linear(base, width)  # a 1×1 convolution commutes with the mean over time

    def forward(self, series: Tensor) -> Tensor:
        """From [rows, hours, channels] to [rows, width]."""
        x, skips = series, list[Tensor]()
        for block in self.down:
            x = block(_as_series(F.max_pool2d(_as_image(x), (1, 2), ceil_mode=True)) if skips else x)
            skips.append(x)
        for grow, block, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([grow(x)[:, : skip.shape[1]], skip], 2))
        return self.out(x.mean(1))
