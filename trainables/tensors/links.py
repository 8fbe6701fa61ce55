"""An undirected graph as a sparse matrix, so that no step holds a vector for each edge."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class Links:
    """Both directions of each edge and a self-loop on each node, sorted by receiving node."""

    def __init__(self, edges: Tensor, nodes: int) -> None:
        loops = torch.arange(nodes, device=edges.device)
        row, column = torch.cat([edges[0], edges[1], loops]), torch.cat([edges[1], edges[0], loops])
        order = (row * nodes + column).argsort()
        self.row, self.column = row[order], column[order]
        self.degree = torch.bincount(self.row, minlength=nodes)
        self.start = torch.cat([self.degree.new_zeros(1), self.degree.cumsum(0)])
        self.mirror = self.column.argsort(stable=True)  # where each entry's transpose is

    def product(self, values: Tensor, x: Tensor) -> Tensor:
        """The matrix of these values times x. As a bag of embeddings it takes a third of `torch.sparse`'s time."""
        return F.embedding_bag(self.column, x.contiguous(), self.start[:-1], mode="sum", per_sample_weights=values)

    def dots(self, a: Tensor, b: Tensor) -> Tensor:
        """a_i · b_j for each entry."""
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
            zeros, size = a.new_zeros(len(self.row)), (len(a), len(b))
            pattern = torch.sparse_csr_tensor(self.start, self.column, zeros, size, check_invariants=False)
        return torch.sparse.sampled_addmm(pattern, a, b.T).values()

    def weighted_sum(self, weights: Tensor, x: Tensor) -> Tensor:
        """Σ_j weights_ij · x_j, with gradients for both."""
        return _WeightedSum.apply(self, weights, x)

    def smooth(self, x: Tensor, rounds: int) -> Tensor:
        """Average each node with its neighbours, again and again."""
        shares = 1 / self.degree[self.row].to(x.dtype)
        for _ in range(rounds):
            x = self.product(shares, x)
        return x

    def neighbour(self, nodes: Tensor, uniform: Tensor) -> Tensor:
        """A random neighbour of each node, or the node itself."""
        degree = self.degree[nodes]
        return self.column[self.start[nodes] + torch.minimum((uniform * degree).long(), degree - 1)]


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, links: Links, weights: Tensor, x: Tensor) -> Tensor:
        context.links = links
        context.save_for_backward(weights, x)
        return links.product(weights.detach(), x.detach())

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[None, Tensor, Tensor | None]:
        links, (weights, x), grad = context.links, context.saved_tensors, grad.contiguous()
        by_x = links.product(weights.detach().gather(0, links.mirror), grad) if context.needs_input_grad[2] else None
        return None, links.dots(grad, x), by_x
