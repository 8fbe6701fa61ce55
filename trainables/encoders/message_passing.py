"""GCN, GraphSAGE and GIN. Each layer computes what PyTorch Geometric's does, with no vector for each edge.

With its layers on a sparse adjacency, a whole sweep takes 1.5 to 2.3 times as long. docs/graphs.md has the figures.
"""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

from trainables.tensors.links import Links
from trainables.tensors.noise import Noise


class GcnLayer(nn.Module):
    """D^(−½) (A + I) D^(−½) x W + b (Kipf and Welling, ICLR 2017)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, links: Links) -> Tensor:
        """[nodes, inputs] to [nodes, outputs]."""
        scale = links.degree[:, None].rsqrt()
        return self.linear(scale * links.sum(scale * x))


class SageLayer(nn.Module):
    """One linear map of the node, plus another of its neighbours' mean (Hamilton et al., NeurIPS 2017)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.neighbours = nn.Linear(inputs, outputs)
        self.own = nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: Tensor, links: Links) -> Tensor:
        """[nodes, inputs] to [nodes, outputs]."""
        mean = (links.sum(x) - x) / (links.degree[:, None] - 1).clamp(min=1)
        return self.neighbours(mean) + self.own(x)


class GinLayer(nn.Module):
    """A small network of the sum over the node and its neighbours (Xu et al., ICLR 2019).

    Sums grow with the degree, so they are normalised: for each node by itself, where the paper uses the batch.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU(), nn.Linear(outputs, outputs)
        )

    def forward(self, x: Tensor, links: Links) -> Tensor:
        """[nodes, inputs] to [nodes, outputs]."""
        return self.network(links.sum(x))


class LayerStack(nn.Module):
    """Layers of one kind, each followed by an ELU."""

    def __init__(
        self, layer: Callable[[int, int], nn.Module], inputs: int, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.rate = dropout
        self.layers = nn.ModuleList([layer(size, width) for size in [inputs] + [width] * (layers - 1)])

    def forward(self, x: Tensor, links: Links, noise: Noise | None = None) -> Tensor:
        """[nodes, inputs] to [nodes, width]. Dropout needs `noise`."""
        for layer in self.layers:
            if noise and self.training:
                x = noise.dropout(x, self.rate)
            x = F.elu(layer(x, links))
        return x
