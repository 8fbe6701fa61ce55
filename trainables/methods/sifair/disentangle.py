"""The map T, and where each part of a node's state x = (S^b, A, S^u, C) lies."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trainables.methods.sifair.settings import TransportSettings
from trainables.shape import Shape


@dataclass(frozen=True)
class Layout:
    biased: int  # S^b
    attribute: int  # A
    unbiased: int  # S^u
    features: int  # C

    @classmethod
    def of(cls, settings: TransportSettings, shape: Shape) -> "Layout":
        kept = min(settings.components, settings.backbone_width)
        biased = min(sum(shape.groups) - len(shape.groups), kept // 2) if settings.disentangle else 0
        return cls(biased, sum(shape.groups), kept - biased, shape.features)

    @property
    def removed(self) -> int:
        """S^b and A come first. The fair target sends them to a constant."""
        return self.biased + self.attribute

    @property
    def size(self) -> int:
        return self.removed + self.unbiased + self.features


class Disentangle(nn.Module):
    """Whiten the embedding's leading directions, then rotate so that S^b spans what covaries with A."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.layout = layout
        self.center = nn.Buffer(torch.zeros(width))
        self.matrix = nn.Buffer(torch.zeros(width, layout.biased + layout.unbiased))

    def fit(self, s: Tensor, attribute: Tensor) -> None:
        self.center.copy_(s.mean(0))
        centred = (s - self.center).double()
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(s))
        kept = slice(-self.matrix.shape[1], None)
        whiten = axes[:, kept] * (variances[kept] + 1e-4 * variances[-1] + 1e-12).rsqrt()
        rotation = torch.linalg.svd((centred @ whiten).T @ attribute.double()).U
        self.matrix.copy_(whiten @ rotation)

    def forward(self, s: Tensor, attribute: Tensor, features: Tensor) -> Tensor:
        biased, unbiased = ((s - self.center) @ self.matrix).split([self.layout.biased, self.layout.unbiased], 1)
        return torch.cat([biased, attribute, unbiased, features], 1)
