"""NIFTY."""

import torch
from torch.nn import functional as F

from trainables.layers import mlp, other_groups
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

    Our reading: the noise is on features only. The original also drops one edge in a thousand.
    """

    Settings = NiftySettings
    spectral = True

    def __init__(self, settings: NiftySettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.predictor = mlp(settings.width, settings.width, settings.width)

    def loss(self, batch: Batch) -> Loss:
        rows, noise, settings = batch.all, batch.noise, self.settings
        flipped = other_groups(rows.groups, self.shape.groups, noise.uniform(*rows.groups.shape))
        views = []
        for attribute in (rows.attribute, flipped):
            x = rows.x + noise.normal(*rows.x.shape) * (noise.uniform(*rows.x.shape) < settings.noise)
            x = torch.cat([x, attribute], 1) if settings.read_attribute else x
            views.append(self.gat(x, rows.edges, noise))
        h = torch.stack(views)
        agreement = F.cosine_similarity(self.predictor(h), h.flip(0).detach(), dim=-1).mean()
        label = self.task_loss(self.head(h[:, batch.index]), batch.y.expand(2, -1))
        return (1 - settings.agreement) * label - settings.agreement * agreement
