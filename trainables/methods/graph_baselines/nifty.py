"""NIFTY."""

import torch
from torch import Tensor
from torch.nn import functional as F

from trainables.layers import mlp
from trainables.method import Loss
from trainables.methods.graph_baselines.settings import NiftySettings
from trainables.methods.shared.backbone import Backbone
from trainables.rows import Batch
from trainables.shape import Shape


class Nifty(Backbone):
    """Agarwal, Lakkaraju and Zitnik, "Towards a unified framework for fair and stable graph representation
    learning", UAI 2021.

    A noised view and a view with the attribute flipped must agree (negative cosine, one side detached), and
    every layer's weights have spectral norm 1.
    """

    Settings = NiftySettings
    spectral = True

    def __init__(self, settings: NiftySettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.predictor = mlp(settings.width, settings.width, settings.width)

    def loss(self, batch: Batch) -> Loss:
        """The task's loss on both views, less their agreement over all nodes."""
        rows, noise, settings = batch.all, batch.noise, self.settings

        def noised(x: Tensor) -> Tensor:
            return x + noise.normal(*x.shape) * (noise.uniform(*x.shape) < settings.noise)

        flips = rows.counterfactuals["flip"]
        flipped = flips[int(noise.uniform(1) * len(flips)) % len(flips)]
        nodes = torch.cat([batch.index, self.penalised_nodes(batch)])
        views = torch.stack([self.embed(world, nodes, noise, before=noised) for world in (rows, flipped)])
        labelled, h = views[:, : len(batch)], views[:, len(batch) :]
        agreement = F.cosine_similarity(self.predictor(h), h.flip(0).detach(), dim=-1).mean()
        label = self.task_loss(self.head(labelled), batch.y.expand(2, -1))
        return (1 - settings.agreement) * label - settings.agreement * agreement
