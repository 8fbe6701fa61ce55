"""A graph attention network (Veličković et al., ICLR 2018)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.tensors.links import Links
from trainables.tensors.noise import Noise

NEGATIVE_SLOPE = 0.2


class SparseGATConv(nn.Module):
    """PyTorch Geometric's `GATConv` with one head, and with its names and starting values for the weights.

    Messages are summed by a sparse product, so memory is one number for each edge.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.lin = nn.Linear(inputs, outputs, bias=False)
        nn.init.xavier_uniform_(self.lin.weight)
        limit = math.sqrt(6 / (1 + outputs))  # Glorot's
        self.att_src = nn.Parameter(torch.empty(1, 1, outputs).uniform_(-limit, limit))
        self.att_dst = nn.Parameter(torch.empty(1, 1, outputs).uniform_(-limit, limit))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, links: Links) -> Tensor:
        """[nodes, inputs] to [nodes, outputs]."""
        h = self.lin(x)
        sender, receiver = h @ self.att_src.flatten(), h @ self.att_dst.flatten()
        logits = F.leaky_relu(sender.gather(0, links.column) + receiver.gather(0, links.row), NEGATIVE_SLOPE)
        if x.shape[1] < h.shape[1]:  # the mean commutes with the linear map, so average whichever is narrower
            return self.lin(links.attend(logits, x)).add_(self.bias)
        return links.attend(logits, h).add_(self.bias)


class Gat(nn.Module):
    """Each layer adds a linear map of the node itself, which attention alone would drown in a dense graph."""

    def __init__(self, inputs: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.rate = dropout
        sizes = [inputs] + [width] * (layers - 1)
        self.attend = nn.ModuleList([SparseGATConv(size, width) for size in sizes])
        self.own = nn.ModuleList([nn.Linear(size, width, bias=False) for size in sizes])

    def forward(self, x: Tensor, links: Links, noise: Noise | None = None) -> Tensor:
        """[nodes, inputs] to [nodes, width]. Dropout needs `noise`."""
        for attend, own in zip(self.attend, self.own, strict=True):
            if noise and self.training:
                x = noise.dropout(x, self.rate)
            x = F.elu_(attend(x, links).add_(own(x)))
        return x
