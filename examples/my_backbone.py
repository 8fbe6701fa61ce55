"""A graph network of your own. In a space, write `backbone: my_backbone:Net` under any graph method."""

from torch import Tensor, nn
from torch_geometric.nn import ChebConv


class Net(nn.Module):
    """Two Chebyshev convolutions. It returns an embedding, and the method adds the layer that gives the classes."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = ChebConv(inputs, width, K=2)
        self.second = ChebConv(width, width, K=2)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """From [nodes, inputs], and both directions of every edge, to [nodes, width]."""
        return self.second(self.first(x, edge_index).relu(), edge_index).relu()
