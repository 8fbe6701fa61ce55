"""Tells a loss that training minimises from a game, in which some weights work against the loss's value."""

import torch

from trainables.training.stack import Stack

NUDGE = 0.003  # the length of a step along the gradient
NOTICEABLE = 1e-5  # a smaller change in the loss may be rounding
TOLERANCE = 0.25  # a detached scale or a kink changes the slope by less than this share


def contested_weights(stack: Stack) -> list[str]:
    """The weights whose gradient is not the slope of the loss, as under a reversed gradient or a frozen adversary.

    The list is empty if the method gives a `monitor`, since the loss's value then chooses nothing.
    """
    found, trained = stack.on_validation(), {name: own for name, own in stack.weights.items() if own.requires_grad}
    if "monitor" in found or not trained:
        return []
    gradients = torch.autograd.grad(found["loss"].sum(), list(trained.values()), materialize_grads=True)
    contested = []
    with torch.no_grad():
        for (name, weight), gradient in zip(trained.items(), gradients, strict=True):
            start, losses = weight.clone(), []
            for side in (1, -1, 0):
                weight.copy_(start + side * NUDGE * gradient / gradient.norm().clamp(min=1e-30))
                losses.append(float(stack.validation_loss().sum()))
            expected = 2 * NUDGE * float(gradient.norm())
            if abs(losses[0] - losses[1] - expected) > max(TOLERANCE * expected, NOTICEABLE):
                contested.append(name)
    return contested
