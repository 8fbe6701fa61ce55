"""The cells of label and group that a penalty compares."""

import torch
from torch import Tensor, nn

from trainables.rows import Batch
from trainables.shape import Shape


class Cells(nn.Module):
    """The (partition, label, group) cells that are large enough to estimate, and have a rival."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        counts = torch.tensor(shape.cell_counts, dtype=torch.float32)
        counts = counts * ((counts > 0).sum(2, keepdim=True) > 1)
        valid = (counts > 0).float()
        self.size = counts.shape
        # Sums over cells run over partitions, so each partition's weights add up to one.
        self.equal = nn.Buffer(valid / valid.sum((1, 2), keepdim=True).clamp(min=1), persistent=False)
        self.population = nn.Buffer(counts / counts.sum((1, 2), keepdim=True).clamp(min=1), persistent=False)
        self.regression = shape.task == "regression"

    def of(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """[rows, partitions]: each row's cell numbers, and whether it is in that cell."""
        partitions, labels, groups = self.size
        codes, label = batch.cells, 0 if self.regression else batch.y[:, None]
        cell = (torch.arange(partitions, device=codes.device) * labels + label) * groups + codes.clamp(min=0)
        return cell, ((codes >= 0) & (self.equal.flatten()[cell] > 0)).float()

    def row_weights(self, batch: Batch) -> Tensor:
        """[rows]: under these weights a mean over rows counts every cell alike."""
        cell, member = self.of(batch)
        return ((self.equal / self.population.clamp(min=1e-9)).flatten()[cell] * member).mean(1)
