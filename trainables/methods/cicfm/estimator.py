"""What the estimators of ξ = I(u; Z | Y) share. `u` is the prediction, usually standardised over the batch."""

from typing import NamedTuple

import torch
from torch import Tensor

from trainables.layers import indicators
from trainables.rows import Batch
from trainables.shape import Shape


class Dependence(NamedTuple):
    """What an estimator gives for one batch."""

    penalty: Tensor  # what λ multiplies; by default it weights the (label, group) cells equally
    xi: Tensor  # weights them as the population does, so it is the mutual information
    head_loss: Tensor | float = 0.0  # its gradient reaches only the heads


def label_inputs(y: Tensor, shape: Shape) -> Tensor:
    """Y as a head reads it: the class's indicators, or the number."""
    return indicators(y, shape.classes) if shape.classes else y[:, None]


def attribute_inputs(batch: Batch) -> Tensor:
    """Z: every group's indicator and any continuous attributes, so intersections are covered too."""
    return torch.cat([batch.attribute, batch.covariates], 1)
