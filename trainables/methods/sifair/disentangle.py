"""The map T, and where each part of a node's state x = (S^b, A, S^u, C) lies."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trainables.methods.sifair.settings import TransportSettings
from trainables.shape import Shape


@dataclass(frozen=True)
class Layout:
    """The width of each part of the state, in their order. A part that the settings leave out has width 0."""

    biased: int  # S^b
    attribute: int  # A
    unbiased: int  # S^u
    features: int  # C

    @classmethod
    def of(cls, settings: TransportSettings, shape: Shape) -> "Layout":
        """The layout that these settings give on such data."""
        kept = min(settings.components, settings.backbone_width)
        biased = min(sum(shape.groups) - len(shape.groups), kept // 2) if settings.disentangle else 0
        return cls(
            biased=biased,
            attribute=sum(shape.groups) if settings.read_attribute else 0,
            unbiased=kept - biased,
            features=shape.features if settings.keep_features else 0,
        )

    @property
    def removed(self) -> int:
        """S^b and A come first. The fair target sends them to a constant."""
        return self.biased + self.attribute

    @property
    def size(self) -> int:
        """The width of the whole state."""
        return self.removed + self.unbiased + self.features

    def kept(self) -> Tensor:
        """[size]: 1 for S^u and C, and 0 for the parts that the target removes."""
        return (torch.arange(self.size) >= self.removed).float()


class Disentangle(nn.Module):
    """Scale the embedding's leading directions, then rotate so that S^b spans what covaries with A."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.center = nn.Buffer(torch.zeros(width))
        self.matrix = nn.Buffer(torch.zeros(width, layout.biased + layout.unbiased))

    def fit(self, embedding: Tensor, attribute: Tensor, whitening: float = 1.0) -> None:
        """The first direction gets variance 1, and one with a share r of its variance gets r^(1 − whitening).

        Short of full whitening, the directions that the backbone hardly uses stay small, so that neither the
        fields nor the classifier spend effort on them.
        """
        self.center.copy_(embedding.mean(0))
        centred = (embedding - self.center).double()
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(embedding))
        kept, largest = slice(-self.matrix.shape[1], None), variances[-1] + 1e-12
        scaled = axes[:, kept] * (variances[kept] / largest + 1e-4) ** (-whitening / 2) / largest.sqrt()
        rotation = torch.linalg.svd((centred @ scaled).T @ attribute.double()).U
        self.matrix.copy_(scaled @ rotation)

    def forward(self, embedding: Tensor) -> Tensor:
        """[nodes, S^b and then S^u]."""
        return (embedding - self.center) @ self.matrix
