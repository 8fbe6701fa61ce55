"""Solves the ordinary differential equations of the generator and of the heads."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor

Motion = Callable[[float, Tensor], Tensor]  # d state / dt, at a time and a state
ADAPTIVE_TOLERANCE = 1e-3


def solve(motion: Motion, state: Tensor, times: Sequence[float], solver: str) -> Tensor:
    """The state at the last of `times`, given the state at the first.

    `euler` and `heun` take one step between each two times. They are written here because a training step must
    never wait for a GPU, and torchdiffeq reads its times back from the device. `dopri5` is torchdiffeq's, which
    chooses its own steps.
    """
    if solver == "dopri5":
        from torchdiffeq import odeint  # it is slow to import

        ends = state.new_tensor([times[0], times[-1]])
        tolerances = {"rtol": ADAPTIVE_TOLERANCE, "atol": ADAPTIVE_TOLERANCE}
        return odeint(lambda t, x: motion(float(t), x), state, ends, method=solver, **tolerances)[-1]
    for start, end in pairwise(times):
        slope = motion(start, state)
        if solver == "heun":
            slope = (slope + motion(end, state + (end - start) * slope)) / 2
        state = state + (end - start) * slope
    return state


def even_times(steps: int) -> list[float]:
    """From 0 to 1, in steps of one length."""
    return [step / steps for step in range(steps + 1)]
