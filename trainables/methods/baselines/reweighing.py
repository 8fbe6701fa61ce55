"""Reweighing of the training rows."""

import torch
from torch import Tensor, nn

from trainables.method import Loss
from trainables.methods.baselines.plain import Plain
from trainables.methods.baselines.settings import ReweighingSettings
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape


class Reweighing(Plain):
    """Kamiran and Calders, "Data preprocessing techniques for classification without discrimination", KAIS 2012.

    A row weighs P(group)·P(label) / P(group, label), under which the label is independent of the group.

    Our reading: with several attributes the groups are their intersections, and a row in none of them weighs 1.
    """

    Settings = ReweighingSettings

    def __init__(self, settings: ReweighingSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.cells = Cells(shape)
        joint = self.cells.population
        independent = joint.sum(1, keepdim=True) * joint.sum(2, keepdim=True)
        self.weights = nn.Buffer((independent / joint.clamp(min=1e-9)).flatten() ** settings.strength, persistent=False)

    def row_weights(self, batch: Batch) -> Tensor:
        """[rows]."""
        cell, member = self.cells.of(batch)
        return torch.where(member[:, -1] > 0, self.weights[cell[:, -1]], 1)

    def loss(self, batch: Batch) -> Loss:
        """The label loss under those weights."""
        return self.task_loss(self.score(batch), batch.y, self.row_weights(batch))
