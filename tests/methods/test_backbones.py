"""The graph networks, against PyTorch Geometric's layers and under every graph method."""

import pytest
import torch
from torch import nn
from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv

from trainables.encoders.gat import SparseGATConv
from trainables.encoders.message_passing import GcnLayer, GinLayer, SageLayer
from trainables.tensors.links import Links


def gat_pair(width):
    ours, theirs = SparseGATConv(5, width), GATConv(5, width)
    theirs.load_state_dict(ours.state_dict())
    return ours, theirs, [(p, theirs.get_parameter(name)) for name, p in ours.named_parameters()]


def gcn_pair(width):
    ours, theirs = GcnLayer(5, width), GCNConv(5, width)
    return ours, theirs, [(ours.linear.weight, theirs.lin.weight), (ours.linear.bias, theirs.bias)]


def sage_pair(width):
    ours, theirs = SageLayer(5, width), SAGEConv(5, width)
    weights = [(ours.neighbours.weight, theirs.lin_l.weight), (ours.own.weight, theirs.lin_r.weight)]
    return ours, theirs, [*weights, (ours.neighbours.bias, theirs.lin_l.bias)]


def gin_pair(width):
    ours = GinLayer(5, width)
    theirs = GINConv(nn.Sequential(nn.Linear(5, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)))
    return ours, theirs, list(zip(ours.network.parameters(), theirs.nn.parameters(), strict=True))


@pytest.mark.parametrize("width", [3, 7])
@pytest.mark.parametrize("pair", [gat_pair, gcn_pair, sage_pair, gin_pair])
def test_each_layer_has_pygs_values_and_gradients(pair, width, device):
    torch.manual_seed(0)
    edges = torch.combinations(torch.arange(12))[torch.rand(66) < 0.3].T.to(device)
    ours, theirs, weights = pair(width)
    ours.to(device), theirs.to(device)
    for own, other in weights:
        other.data.copy_(own.data)
    x = torch.randn(13, 5, device=device, requires_grad=True)  # the last node has no edge
    links = Links(edges, 13)
    assert set(map(tuple, links.edge_index.T.tolist())) == set(
        map(tuple, [*edges.T.tolist(), *edges.flip(0).T.tolist()])
    )
    outputs = ours(x, links), theirs(x, links.edge_index)
    assert torch.allclose(*outputs, atol=1e-5)
    sides = zip(outputs, zip(*weights, strict=True), strict=True)
    gradients = [torch.autograd.grad(output.sin().sum(), [x, *parameters]) for output, parameters in sides]
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))


def test_kept_means_are_powers_of_the_averaging_matrix():
    torch.manual_seed(0)
    edges = torch.combinations(torch.arange(9))[torch.rand(36) < 0.3].T
    matrix = torch.eye(10).index_put(tuple(torch.cat([edges, edges.flip(0)], 1)), torch.tensor(1.0))
    matrix /= matrix.sum(1, keepdim=True)
    links, x = Links(edges, 10), torch.randn(10, 3)
    once = links.kept_means(x, 1)[1]
    means = links.kept_means(x, 3)
    assert means[1] is once
    assert all(torch.allclose(means[k], matrix.matrix_power(k) @ x, atol=1e-6) for k in range(4))
    assert torch.allclose(links.smooth(x, 3), means[3], atol=1e-6)
