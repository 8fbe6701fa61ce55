"""An undirected graph as a sparse matrix, so that no step holds a vector for each edge."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class Links:
    """Both directions of each edge and a self-loop on each node, sorted by receiving node.

    Entry k carries a message from node `column[k]` to node `row[k]`. Node i receives the entries from
    `start[i]` up to `start[i + 1]`, and `degree[i]` counts them, its self-loop included.
    """

    def __init__(self, edges: Tensor, nodes: int) -> None:
        """`edges` is [2, edges], with each undirected edge once and no self-loop."""
        low, high = edges.cpu().numpy().astype(np.int64, copy=False)
        keys = np.concatenate([low * nodes + high, high * nodes + low, np.arange(nodes) * (nodes + 1)])
        keys.sort()
        self.start = torch.from_numpy(np.searchsorted(keys, np.arange(nodes + 1) * nodes)).to(edges.device)
        self.column = torch.from_numpy(np.remainder(keys, nodes, out=keys)).to(edges.device)
        self.degree = self.start.diff()
        self._means: dict[int, list[Tensor]] = {}

    @cached_property
    def row(self) -> Tensor:
        """The receiving node of each entry."""
        return torch.repeat_interleave(self.degree)

    @cached_property
    def mirror(self) -> Tensor:
        """Where the opposite direction of each entry is."""
        return self.column.argsort(stable=True)

    @cached_property
    def edge_index(self) -> Tensor:
        """[2, 2·edges] as PyTorch Geometric has it: senders, then receivers, without self-loops."""
        return torch.stack([self.column, self.row])[:, self.column != self.row]

    def product(self, values: Tensor | None, x: Tensor) -> Tensor:
        """The matrix of these values, or of ones, times x. This takes a third of `torch.sparse`'s time."""
        return F.embedding_bag(self.column, x.contiguous(), self.start[:-1], mode="sum", per_sample_weights=values)

    def dots(self, a: Tensor, b: Tensor) -> Tensor:
        """a_i · b_j for each entry from j to i."""
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
            zeros, size = a.new_zeros(len(self.column)), (len(a), len(b))
            pattern = torch.sparse_csr_tensor(self.start, self.column, zeros, size, check_invariants=False)
        return torch.sparse.sampled_addmm(pattern, a, b.T).values()

    def sum(self, x: Tensor) -> Tensor:
        """Each node's row plus those of its neighbours, with a gradient."""
        return _Sum.apply(self, x)

    def attend(self, logits: Tensor, x: Tensor) -> Tensor:
        """Σ_j softmax_j(logits_ij) · x_j over each node's entries, with gradients for both."""
        return _Attend.apply(self, logits, x)

    def smooth(self, x: Tensor, rounds: int) -> Tensor:
        """Average each node with its neighbours, again and again."""
        shares = torch.repeat_interleave(1 / self.degree.to(x.dtype), self.degree)
        for _ in range(rounds):
            x = self.product(shares, x)
        return x

    def kept_means(self, x: Tensor, rounds: int) -> list[Tensor]:
        """x itself, then x after each round of averaging. They are computed once for each tensor x."""
        means = self._means.setdefault(id(x), [x])
        while len(means) <= rounds:
            means.append(self.product(None, means[-1]).div_(self.degree[:, None]))
        return means[: rounds + 1]

    def neighbour(self, nodes: Tensor, uniform: Tensor) -> Tensor:
        """A random neighbour of each node, or the node itself."""
        degree = self.degree[nodes]
        return self.column[self.start[nodes] + torch.minimum((uniform * degree).long(), degree - 1)]


class _Sum(torch.autograd.Function):
    """The matrix is symmetric, so the backward pass is the forward pass."""

    @staticmethod
    def forward(context: Any, links: Links, x: Tensor) -> Tensor:
        context.links = links
        return links.product(None, x.detach())

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, context.links.product(None, grad)


class _Attend(torch.autograd.Function):
    """The backward pass is written out, since autograd's would make several more passes over [nodes, width]."""

    @staticmethod
    def forward(context: Any, links: Links, logits: Tensor, x: Tensor) -> Tensor:
        logits, x = logits.detach(), x.detach()
        largest = torch.segment_reduce(logits, "max", offsets=links.start, unsafe=True)
        weights = (logits - largest.gather(0, links.row)).exp_()
        totals = torch.segment_reduce(weights, "sum", offsets=links.start, unsafe=True)
        context.links = links
        context.save_for_backward(weights, totals, x)
        return links.product(weights, x).div_(totals[:, None])

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[None, Tensor, Tensor | None]:
        links, (weights, totals, x), grad = context.links, context.saved_tensors, grad.contiguous()
        shares = weights / totals.gather(0, links.row)
        by_share = shares * links.dots(grad, x)
        by_node = torch.segment_reduce(by_share, "sum", offsets=links.start, unsafe=True)
        by_x = links.product(shares.gather(0, links.mirror), grad) if context.needs_input_grad[2] else None
        return None, by_share - shares * by_node.gather(0, links.row), by_x
