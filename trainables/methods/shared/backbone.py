"""The graph network that is trained once for each seed, and that the graph methods build on."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.func import functional_call

from trainables.encoders.backbones import graph_network
from trainables.layers import content
from trainables.method import Loss, Method
from trainables.methods.shared.graph_settings import BACKBONES, ON_BATCHES, BackboneSettings
from trainables.rows import Batch, Rows
from trainables.shape import Shape
from trainables.tensors.noise import Noise

CHUNK = 16_384  # nodes that a backbone on batches embeds at once

Change = Callable[[Tensor], Tensor]


def _unchanged(x: Tensor) -> Tensor:
    return x


class Backbone(Method[Any]):
    """A graph network with a linear head. It is trained once for each seed and shared; the fair GNNs subclass it.

    `embed`, `logits` and `sample` hide whether the network passes over the whole graph or takes batches.
    """

    Settings: ClassVar[type[BackboneSettings]] = BackboneSettings
    spectral = False  # whether each of the network's weight matrices is scaled to a spectral norm of 1

    def __init__(self, settings: BackboneSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        inputs = shape.features + (sum(shape.groups) if settings.read_attribute else 0)
        network = graph_network(
            settings.backbone,
            inputs,
            settings.width,
            settings.layers,
            settings.dropout,
            shape,
            settings.network_settings,
        )
        self.network_name = settings.backbone if settings.backbone in BACKBONES else "user"
        self.add_module(self.network_name, network)
        self.head = nn.Linear(settings.width, shape.outputs)
        self.on_batches = settings.backbone == ON_BATCHES

    def embed(
        self,
        rows: Rows,
        nodes: Tensor,
        noise: Noise | None = None,
        before: Change = _unchanged,
        after: Change = _unchanged,
    ) -> Tensor:
        """[nodes, width]. `before` changes the features that the network reads, and `after` each node's embedding."""
        if not self.on_batches:
            x = before(rows.x)
            if self.settings.read_attribute:
                x = torch.cat([x, rows.attribute], 1)
            return after(self._network(x, rows, noise)).index_select(0, nodes)
        features = rows.edges.kept_means(rows.x, self.settings.layers)
        attribute = rows.edges.kept_means(rows.attribute, self.settings.layers) if self.settings.read_attribute else []
        embeddings = []
        for chunk in nodes.split(CHUNK):
            x = torch.cat([*(before(means[chunk]) for means in features), *(means[chunk] for means in attribute)], 1)
            embeddings.append(after(self._network(x, rows, noise)))
        return torch.cat(embeddings)

    def _network(self, x: Tensor, rows: Rows, noise: Noise | None) -> Tensor:
        network = self.get_submodule(self.network_name)
        if not self.spectral:
            return network(x, rows.edges, noise)
        matrices = {name: weight for name, weight in network.named_parameters() if weight.ndim == 2}
        scaled = {name: weight / torch.linalg.matrix_norm(weight, 2) for name, weight in matrices.items()}
        return functional_call(network, scaled, (x, rows.edges, noise))

    def logits(self, rows: Rows, nodes: Tensor, noise: Noise | None = None) -> Tensor:
        """[nodes, outputs]."""
        return self.embed(rows, nodes, noise, after=self.head)

    def sample(self, count: int, batch: Batch) -> Tensor:
        """The numbers below `count` on which a step measures a penalty: all of them, or as many as a batch has."""
        if not self.on_batches or count <= len(batch):
            return torch.arange(count, device=batch.all.device)
        return (batch.noise.uniform(len(batch)).double() * count).long()

    def penalised_nodes(self, batch: Batch) -> Tensor:
        """A `sample` of all nodes; or under weights the batch's own, since only they are drawn in proportion."""
        return batch.index if self.shape.weighted else self.sample(len(batch.all), batch)

    def shared_embedding(self, rows: Rows) -> Tensor:
        """[all nodes, width] of a trained backbone, computed once on each worker."""
        with torch.no_grad():
            return rows.memo(
                content(self), lambda: self.eval().embed(rows, torch.arange(len(rows), device=rows.device))
            )

    def loss(self, batch: Batch) -> Loss:
        """The task's loss alone."""
        return self.task_loss(self.logits(batch.all, batch.index, batch.noise), batch.y)

    def score(self, batch: Batch) -> Tensor:
        """The logits of the batch's nodes."""
        return self.head(self.represent(batch))

    def represent(self, batch: Batch) -> Tensor:
        """The embeddings of the batch's nodes."""
        return self.embed(batch.all, batch.index, batch.noise)
