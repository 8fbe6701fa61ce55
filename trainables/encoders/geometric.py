"""A class of PyTorch Geometric's as the backbone. Importing this imports that library."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import torch
import torch_geometric.nn
from torch import nn

from trainables.base.errors import BadInput, unknown

CLASSES = {
    name: found
    for name, found in vars(torch_geometric.nn).items()
    if isinstance(found, type) and issubclass(found, nn.Module)
    if list(signature(found.forward).parameters)[1:3] == ["x", "edge_index"]
}


def geometric_network(
    name: str, inputs: int, width: int, layers: int, dropout: float, own: Mapping[str, Any]
) -> nn.Module:
    """A model gets those of our sizes that it has an argument for, and then `own`. A single layer gets two sizes."""
    kind = name.rpartition(".")[2]
    if kind not in CLASSES:
        raise unknown("class of PyTorch Geometric's with forward(x, edge_index)", kind, reversed(CLASSES))
    if own.get("cached"):
        raise BadInput("network_settings: with `cached`, every new graph would be scored with the first one's edges")
    named = signature(CLASSES[kind]).parameters
    sizes: dict[str, Any] = {"in_channels": inputs, "out_channels": width}
    if "hidden_channels" in named:
        sizes |= {"hidden_channels": width, "num_layers": layers, "depth": layers, "dropout": dropout}
    arguments = {key: value for key, value in sizes.items() if key in named} | dict(own)
    if "deg" in own:  # PNA's histogram of degrees
        arguments["deg"] = torch.tensor(own["deg"])
    network = CLASSES[kind](**arguments)
    if list(signature(network.forward).parameters)[2:] == ["batch"]:  # which graph each node is in
        network.register_forward_pre_hook(lambda _, given: (*given, given[1].new_zeros(len(given[0]))))
    return network


def try_out(name: str, width: int, layers: int, own: Mapping[str, Any]) -> None:
    """Raise `BadInput` unless such a network can be built, and embeds a ring of four nodes."""
    ring = torch.tensor([[0, 1, 1, 2, 2, 3, 3, 0], [1, 0, 2, 1, 3, 2, 0, 3]])
    try:
        with torch.random.fork_rng(devices=[]):
            shape = geometric_network(name, 3, width, layers, 0.0, own)(torch.eye(4, 3), ring).shape
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(f"backbone '{name}' cannot run with the network_settings {dict(own)}: {error}") from error
    if shape != (4, width):
        raise BadInput(f"backbone '{name}' gives 4 nodes an embedding of {list(shape)}, and not of [4, {width}]")
