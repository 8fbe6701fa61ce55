"""The small quadratic problem behind each step of the solver."""

import numpy as np

from trainables.base.arrays import Array

MOST_NEWTON_STEPS = 30
MOST_HALVINGS = 20


def project(wanted: Array, slopes: Array, excess: Array, stiffness: float) -> Array:
    """The step nearest to `wanted` after which `excess + slopes @ step` is at most 0, or as near to that as it gets.

    It minimises |step − wanted|² + stiffness · |max(0, excess + slopes @ step)|². That is quadratic as long as the
    same constraints are broken, so Newton's method ends when they stop changing.

    Args:
        wanted: [directions].
        slopes: [constraints, directions].
        excess: [constraints], by how much each is broken before the step.
        stiffness: The weight of the broken constraints.
    """

    def cost(step: Array) -> float:
        return ((step - wanted) ** 2).sum() + stiffness * (np.maximum(excess + slopes @ step, 0) ** 2).sum()

    step: Array = np.zeros(len(wanted))
    for _ in range(MOST_NEWTON_STEPS):
        broken = excess + slopes @ step > 0
        curvature = np.eye(len(step)) + stiffness * slopes[broken].T @ slopes[broken]
        proposal = np.linalg.solve(curvature, wanted - stiffness * slopes[broken].T @ excess[broken])
        if np.array_equal(excess + slopes @ proposal > 0, broken):
            return proposal
        before = cost(step)
        for _ in range(MOST_HALVINGS):
            if cost(proposal) <= before:
                break
            proposal = (step + proposal) / 2
        step = proposal
    return step
