"""The fair target, paired node by node. No label enters it."""

from typing import NamedTuple

import torch
from torch import Tensor

from trainables.base.arrays import GOLDEN
from trainables.methods.sifair.departures import TRAINING_NODES
from trainables.rows import Batch, Rows

TARGET_NOISE = 0.02  # so that the target has a density
VALIDATION_NODES = 1024  # the most that the table of couplings holds
OBSERVED, SIMILAR = 0, -1  # a table's first and last slots; the counterfactual worlds lie between them


class Coupling(NamedTuple):
    """Where some nodes start, where they should end, and what else the fields may know of them."""

    x0: Tensor
    x1: Tensor
    context: Tensor


def world_weights(rows: Rows, worlds: list[Rows]) -> Tensor:
    """Of the observed world, then of each counterfactual, in a node's mean over its counterfactual selves.

    Each attribute's groups count alike, and the attributes' effects add up.
    """
    moved = [int((world.groups != rows.groups).any(0).int().argmax()) for world in worlds]
    weights = [1 / (1 + moved.count(attribute)) for attribute in moved]
    return torch.tensor([1 - sum(weights), *weights], device=rows.device)


def fair_target(states: Tensor, weights: Tensor, counterfactual_weight: float, removed: int) -> Tensor:
    """Move [nodes, worlds, size] towards each node's mean over the worlds, and send S^b and A to zero."""
    target = states.lerp((states * weights[:, None]).sum(1, keepdim=True), counterfactual_weight)
    target[..., :removed] = 0
    return target


def similar_nodes(rows: Rows, nodes: Tensor) -> Tensor:
    """For each node, one of its similar nodes or itself. The choice is even, and the same every time."""
    uniform = torch.arange(len(nodes), device=rows.device, dtype=torch.float64) * GOLDEN % 1
    return rows.pairs.neighbour(nodes, uniform)


class NodeSample(NamedTuple):
    """The nodes that the fields are trained and validated on. Their number does not grow with the graph."""

    nodes: Tensor  # the training ones come first
    training: int  # how many those are
    place: Tensor  # for each node of the graph, the place in `nodes` that stands in for it

    @classmethod
    def of(cls, rows: Rows) -> "NodeSample":
        """Evenly spaced nodes. Every seed gets as many, so that the seeds can train as one batch."""
        training = min(rows.shape.train_rows, TRAINING_NODES)
        validation = min(rows.shape.train_rows // 3 + 1, VALIDATION_NODES)
        place = torch.zeros(len(rows), dtype=torch.long, device=rows.device)
        chosen = []
        for split, part, count, first in (("train", rows.train, training, 0), ("val", rows.val, validation, training)):
            chosen.append(part[torch.arange(count, device=rows.device) * len(part) // count])
            nodes = rows.tensor(rows.data.index(split, rows.part), torch.long)  # under weights, `part` repeats them
            middle = (torch.searchsorted(part, nodes) + torch.searchsorted(part, nodes, right=True) - 1) // 2
            place[nodes] = first + middle.clamp(min=0) * count // len(part)
        return cls(torch.cat(chosen), training, place)


def draw_coupling(batch: Batch, slot: Tensor | int) -> Coupling:
    """The batch's nodes in some slots of the table that `Pipeline.prepare` made, with noise on their targets.

    `slot` is one for all nodes, or a tensor whose last axis is the nodes.
    """
    place = batch["place"]
    x0, x1, context = (batch.extras[name][place, slot] for name in Coupling._fields)
    return Coupling(x0, x1 + TARGET_NOISE * batch.noise.normal(*x1.shape[-2:]), context)


def random_world(batch: Batch, first: int = OBSERVED) -> Tensor:
    """For each node, the slot of one of its worlds, from slot `first` on."""
    count = batch.extras["x0"].shape[1] - 1 - first
    return first + (batch.noise.uniform(len(batch)) * count).long() % count
