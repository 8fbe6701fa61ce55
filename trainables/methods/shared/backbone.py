"""The graph network that is trained once for each seed, and that the graph methods build on."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from trainables.encoders.gat import Gat
from trainables.layers import content
from trainables.method import Loss, Method
from trainables.methods.shared.graph_settings import GatSettings
from trainables.rows import Batch, Rows
from trainables.shape import Shape


class Backbone(Method[Any]):
    """Trained once for each seed and setting, and then shared. The fair GNNs subclass it."""

    Settings: ClassVar[type[GatSettings]] = GatSettings
    spectral = False

    def __init__(self, settings: GatSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        inputs = shape.features + sum(shape.groups) * settings.read_attribute
        self.gat = Gat(inputs, settings.width, settings.dropout, self.spectral)
        self.head = nn.Linear(settings.width, shape.outputs)

    def inputs(self, rows: Rows) -> Tensor:
        return torch.cat([rows.x, rows.attribute], 1) if self.settings.read_attribute else rows.x

    def embed(self, rows: Rows, batch: Batch | None = None) -> Tensor:
        """[nodes, width]."""
        return self.gat(self.inputs(rows), rows.edges, batch.noise if batch is not None else None)

    def shared_embedding(self, rows: Rows) -> Tensor:
        """Of a trained backbone, computed once on each worker."""
        with torch.no_grad():
            return rows.memo(content(self), lambda: self.eval().embed(rows))

    def loss(self, batch: Batch) -> Loss:
        return self.task_loss(self.score(batch), batch.y)

    def score(self, batch: Batch) -> Tensor:
        return self.head(self.represent(batch))

    def represent(self, batch: Batch) -> Tensor:
        return self.embed(batch.all, batch)[batch.index]
