"""The backbone without edges."""

import torch
from torch import Tensor

from trainables.layers import mlp
from trainables.method import Loss, Method
from trainables.methods.graph_baselines.settings import MlpSettings
from trainables.rows import Batch
from trainables.shape import Shape


class NodeMlp(Method[MlpSettings]):
    """A network of each node's own features. On a graph of nearest neighbours it is often as good as a GNN."""

    Settings = MlpSettings

    def __init__(self, settings: MlpSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        inputs = shape.features + (sum(shape.groups) if settings.read_attribute else 0)
        self.network = mlp(inputs, *[settings.width] * settings.layers, shape.outputs)

    def loss(self, batch: Batch) -> Loss:
        """The task's loss alone."""
        return self.task_loss(self.score(batch), batch.y)

    def score(self, batch: Batch) -> Tensor:
        """The logits of the batch's nodes."""
        x = torch.cat([batch.x, batch.attribute], 1) if self.settings.read_attribute else batch.x
        return self.network(batch.noise.dropout(x, self.settings.dropout if self.training else 0.0))
