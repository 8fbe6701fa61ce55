"""The score as a penalty sees it: standardised over the batch, and pulled no harder than the label pulls it.

Standardising divides the penalty's gradient by the scores' spread, which is tiny in a network that has yet to learn.
A small batch also shows a gap where there is none. Without a limit, that noise drowns the label's gradient, the spread
never grows, and the model ends with no skill at all.
"""

import math
from typing import Any

import torch
from torch import Tensor

from trainables.layers import standardise
from trainables.settings import EncoderSettings
from trainables.shape import Shape


class _LimitedGradient(torch.autograd.Function):
    """The identity, whose gradient is scaled down to a norm of at most `limit`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(score: Tensor, limit: float) -> Tensor:
        return score.clone()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, float], output: Tensor) -> None:
        context.limit = inputs[1]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * (context.limit / gradient.norm()).clamp(max=1), None


def penalised_score(score: Tensor, settings: EncoderSettings, shape: Shape) -> Tensor:
    """[rows, values]. A shared score starts with its full spread, and a limit would only shorten its front."""
    if settings.learning_encoder:
        score = _LimitedGradient.apply(score, _label_pull(shape) / math.sqrt(len(score)))
    return standardise(score)


def _label_pull(shape: Shape) -> float:
    """The root mean square, over rows, of the label loss's gradient at the best constant score."""
    if not shape.classes:
        return 2.0
    shares = [count / sum(shape.class_counts) for count in shape.class_counts]
    return math.sqrt(sum(share * (1 - share) for share in shares[-shape.outputs :]))
