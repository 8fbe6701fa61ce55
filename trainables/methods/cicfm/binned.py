"""ξ from soft histograms: the noised densities that learned heads would converge to, in closed form."""

import torch
from torch import Tensor, nn

from trainables.methods.cicfm.estimator import Dependence
from trainables.methods.cicfm.memory import kept_share
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape

BINS, REACH, WIDTHS = 48, 4.0, (0.15, 0.4, 1.0)
GRID = 96  # rows are first shared between the two nearest of these points, so no kernel is computed per row
# Sharp kernels and thin tails make a noisy gradient, so the penalty leans on the wide kernel, and adds
# DAMPING to each bin. Neither moves its zero. The reported ξ uses the sharp kernel, and adds only EMPTY.
EMPHASIS, DAMPING, EMPTY = (0.1, 0.7, 4.0), 0.02, 1e-4


class Binned(nn.Module):
    """The penalty is Σ_cells KL(cell ‖ even mixture of the label's cells), summed over three kernel widths.

    It is the batch's soft counts times the detached log ratio, whose densities are averaged over steps by β.
    """

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.cells = settings, Cells(shape)
        gaps = torch.linspace(-REACH, REACH, GRID)[:, None, None] - torch.linspace(-REACH, REACH, BINS)
        blur = (-0.5 * (gaps / torch.tensor(WIDTHS)[:, None]).square()).softmax(2)
        self.blur = nn.Buffer(torch.where(blur > 1e-12, blur, 0).flatten(1), persistent=False)
        self.emphasis = nn.Buffer(torch.tensor(EMPHASIS).repeat_interleave(BINS), persistent=False)
        self.counts = nn.Buffer(torch.zeros(shape.outputs, *self.cells.size, GRID), persistent=False)

    def _count(self, u: Tensor, batch: Batch) -> Tensor:
        """[outputs, partitions, labels, groups, GRID]."""
        cell, member = self.cells.of(batch)
        place = ((u.nan_to_num() + REACH) * ((GRID - 1) / (2 * REACH))).clamp(0, GRID - 1.001)[:, :, None]
        below = place.detach().floor()
        outputs = torch.arange(u.shape[1], device=u.device)[:, None] * self.cells.size.numel()
        index = ((outputs + cell[:, None]) * GRID + below.long()).flatten()
        above, member = place - below, member[:, None]
        shares = torch.cat([((1 - above) * member).flatten(), (above * member).flatten()])
        counts = torch.zeros_like(self.counts).flatten().scatter_add(0, torch.cat([index, index + 1]), shares)
        return counts.view(self.counts.shape)

    def _density(self, counts: Tensor) -> Tensor:
        return counts / counts.detach().sum(-1, keepdim=True).clamp(min=1e-6) @ self.blur

    def forward(self, u: Tensor, batch: Batch) -> Dependence:
        """ξ of the standardised scores `u` [rows, outputs]. In training, the averaged counts take in this batch."""
        counts = self._count(u, batch)
        if self.training:
            kept = kept_share(self.settings, self.counts.sum(-1, keepdim=True), counts.detach().sum(-1, keepdim=True))
            self.counts.mul_(kept).add_(counts.detach())
        held = self.counts if self.training else counts.detach()
        density, seen = self._density(held), (held.sum(-1, keepdim=True) > 0)

        def log_ratio(density: Tensor, weights: Tensor, floor: float) -> Tensor:
            mixture = (weights * density).sum(-2, keepdim=True) / weights.sum(-2, keepdim=True).clamp(min=1e-9)
            return weights * ((density + floor) / (mixture + floor)).log()

        equal, population = self.cells.equal[..., None] * seen, self.cells.population[..., None] * seen
        weights = equal if self.settings.equal_cells else population
        penalty = (self._density(counts) * log_ratio(density, weights, DAMPING) * self.emphasis).sum() / u.shape[1]
        sharpest = density[..., :BINS]  # of the finest partition, ξ is the largest
        xi = (sharpest * log_ratio(sharpest, population, EMPTY)).sum((2, 3, 4)).mean(0).max()
        return Dependence(penalty, xi)
