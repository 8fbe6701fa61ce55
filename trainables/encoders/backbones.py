"""The network that a graph method's `backbone` setting names. Each is called as `network(x, links, noise)`."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from trainables.base.errors import BadInput
from trainables.base.user_code import built_user_network, is_user_class
from trainables.encoders.gat import Gat
from trainables.encoders.message_passing import GcnLayer, GinLayer, LayerStack, SageLayer
from trainables.encoders.user import InFileOrder
from trainables.shape import Shape
from trainables.tensors.links import Links
from trainables.tensors.noise import Noise

LAYERS = {"gcn": GcnLayer, "sage": SageLayer, "gin": GinLayer}


class Sign(nn.Module):
    """A network of features that were averaged over the graph beforehand, as in SIGN (Frasca et al., 2020).

    It passes no messages itself, so it takes any batch of nodes.
    """

    def __init__(self, inputs: int, width: int, hops: int, dropout: float) -> None:
        super().__init__()
        self.rate = dropout
        self.layers = nn.ModuleList([nn.Linear(inputs * (hops + 1), width), nn.Linear(width, width)])

    def forward(self, x: Tensor, links: Links, noise: Noise | None = None) -> Tensor:
        """From the nodes' own inputs beside their means over each number of hops, to [nodes, width]."""
        for layer in self.layers:
            if noise and self.training:
                x = noise.dropout(x, self.rate)
            x = F.elu_(layer(x))
        return x


class UserBackbone(nn.Module):
    """A user's network or PyTorch Geometric's, which `build` makes for some inputs. It gets `x` and `edge_index`."""

    def __init__(
        self, name: str, build: Callable[[int], nn.Module], inputs: int, width: int, shape: Shape | None
    ) -> None:
        super().__init__()
        self.name, self.width = name, width
        self.arrange = InFileOrder(shape, inputs)
        self.network = build(self.arrange.size)

    def forward(self, x: Tensor, links: Links, noise: Noise | None = None) -> Tensor:
        """[nodes, inputs] to [nodes, width]."""
        embedding = self.network(self.arrange(x), links.edge_index)
        if embedding.shape != (len(x), self.width):
            raise BadInput(
                f"backbone '{self.name}' must return [nodes, width], which is {[len(x), self.width]}, "
                f"and not {list(embedding.shape)}. Leave out the layer that gives the classes"
            )
        return embedding


def graph_network(
    name: str,
    inputs: int,
    width: int,
    layers: int,
    dropout: float,
    shape: Shape | None = None,
    own: Mapping[str, Any] = {},
) -> nn.Module:
    """Build the backbone of this name. A class by name needs the `shape`, and PyTorch Geometric's take `own`."""
    if is_user_class(name):
        return UserBackbone(name, lambda size: built_user_network(name, size, width), inputs, width, shape)
    if "." in name:
        from trainables.encoders.geometric import geometric_network  # takes seconds

        return UserBackbone(
            name, lambda size: geometric_network(name, size, width, layers, dropout, own), inputs, width, shape
        )
    if name == "gat":
        return Gat(inputs, width, layers, dropout)
    if name == "sign":
        return Sign(inputs, width, layers, dropout)
    return LayerStack(LAYERS[name], inputs, width, layers, dropout)
