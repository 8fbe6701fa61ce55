"""Features whose inner product is a Gaussian kernel, so that a kernel penalty is linear in the batch."""

import torch
from torch import Tensor, nn

BANDWIDTHS = (0.5, 1.0, 2.0)


class KernelFeatures(nn.Module):
    """The mean of three Gaussian kernels on standardised values, each written as a sum over centres."""

    def __init__(self) -> None:
        super().__init__()
        centers = [torch.arange(-4 - width, 4.01 + width, 0.8 * width) for width in BANDWIDTHS]
        widths = [torch.full_like(c, width) for c, width in zip(centers, BANDWIDTHS, strict=True)]
        self.centers, self.widths = (nn.Buffer(torch.cat(t), persistent=False) for t in (centers, widths))

    def forward(self, values: Tensor) -> Tensor:
        """[rows, features], from [rows, any]. The kernels of several columns add up."""
        distance = ((values[..., None] - self.centers) / self.widths).square().clamp(max=30)
        return (-distance).exp().flatten(1) * (0.8 * (2 / torch.pi) ** 0.5 / len(BANDWIDTHS)) ** 0.5
