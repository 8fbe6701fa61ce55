"""A two-layer graph attention network."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv

from trainables.tensors.links import Links
from trainables.tensors.noise import Noise


class SparseGATConv(GATConv):
    """PyG's layer, with its messages summed by a sparse product: memory is one number for each edge."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, add_self_loops=False)

    def forward(self, x: Tensor, links: Links) -> Tensor:
        h = self.lin(x)
        sender, receiver = h @ self.att_src.flatten(), h @ self.att_dst.flatten()
        logit = F.leaky_relu(sender.gather(0, links.column) + receiver.gather(0, links.row), self.negative_slope)
        largest = torch.segment_reduce(logit.detach(), "max", offsets=links.start, unsafe=True)
        # A last column of ones gives the softmax's denominator in the same product.
        narrow = x.shape[1] < h.shape[1]  # the sum commutes with the linear map, so sum whichever is narrower
        weights = (logit - largest.gather(0, links.row)).exp()
        sums = links.weighted_sum(weights, F.pad(x if narrow else h, (0, 1), value=1.0))
        mean = sums[:, :-1] / sums[:, -1:]
        return (self.lin(mean) if narrow else mean) + self.bias


class Gat(nn.Module):
    """Each layer adds a linear map of the node itself, which attention alone would drown in a dense graph."""

    def __init__(self, inputs: int, width: int, dropout: float = 0.0, spectral: bool = False) -> None:
        super().__init__()
        self.rate, self.spectral = dropout, spectral
        self.attend = nn.ModuleList([SparseGATConv(inputs, width), SparseGATConv(width, width)])
        self.own = nn.ModuleList([nn.Linear(inputs, width, bias=False), nn.Linear(width, width, bias=False)])

    def forward(self, x: Tensor, links: Links, noise: Noise | None = None) -> Tensor:
        for attend, own in zip(self.attend, self.own, strict=True):
            if noise and self.training:
                x = noise.dropout(x, self.rate)
            x = F.elu(attend(self._limited(x, attend.lin), links) + own(self._limited(x, own)))
        return x

    def _limited(self, x: Tensor, linear: Any) -> Tensor:
        return x / torch.linalg.matrix_norm(linear.weight, 2) if self.spectral else x
