"""The fair target, paired node by node. No label enters it."""

import torch
from torch import Tensor

from trainables.methods.sifair.settings import TransportSettings
from trainables.rows import Rows

TARGET_NOISE = 0.02  # so that the target has a density


def world_weights(rows: Rows, worlds: list[Rows]) -> Tensor:
    """Of the observed world, then of each counterfactual, in a node's mean over its counterfactual selves.

    Each attribute's groups count alike, and the attributes' effects add up.
    """
    moved = [int((world.groups != rows.groups).any(0).int().argmax()) for world in worlds]
    weights = [1 / (1 + moved.count(attribute)) for attribute in moved]
    return torch.tensor([1 - sum(weights), *weights], device=rows.device)


def fair_target(x0: Tensor, near: Tensor, weights: Tensor, removed: int, settings: TransportSettings) -> Tensor:
    """All are [nodes, worlds, size]; `near` is x0 averaged over similar nodes."""
    smoothed = x0.lerp(near, settings.smoothing)
    x1 = smoothed.lerp((smoothed * weights[:, None]).sum(1, keepdim=True), settings.counterfactual_weight)
    x1[..., :removed] = 0
    return x1
