"""On a GPU, a small graph's seeds are finished and scored in groups: launching its kernels is what takes time."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from trainables.layers import SEEDS_ARE_BATCHED

GROUP_CELLS = 1 << 23  # the most numbers in one tensor of a group
WORKS_ALONE = ("cpu",)  # the devices that gain nothing from groups


class WorksInGroups:
    """A graph method that can do the work of several seeds at once. Each list has an entry for each seed."""

    @property
    def cells_per_node(self) -> int:
        """The width of the widest tensor that one seed needs."""
        raise NotImplementedError

    def finish_seeds(self, models: Sequence[Any], batches: Sequence[Any]) -> None:
        """What each model's `finish` does with its batch."""
        raise NotImplementedError

    def score_seeds(self, models: Sequence[Any], batches: Sequence[Any]) -> Tensor:
        """[seeds, all nodes, outputs]: what each model's `score` gives in the world of the batches."""
        raise NotImplementedError


def seed_groups(model: object, seeds: Sequence[int], nodes: int, device: torch.device) -> list[Sequence[int]]:
    """The groups in which these seeds of the model work. On a large graph, each is alone."""
    size = 1
    if isinstance(model, WorksInGroups) and device.type not in WORKS_ALONE:
        size = max(1, GROUP_CELLS // (nodes * model.cells_per_node))
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


class _Calling(nn.Module):
    """`functional_call` runs only a module's `forward`."""

    def __init__(self, model: nn.Module, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model, self.forward = model, function


def as_each(models: Sequence[nn.Module], method: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """A method of the first model, run with every model's weights at once, apart from those of their parents.

    The inputs and the result have the seeds on their first axis.
    """
    states = [model.state_dict(prefix="model.", keep_vars=True) for model in models]
    names = [name for name in states[0] if not name.startswith("model.parent.")]
    weights = {name: torch.stack([state[name] for state in states]) for name in names}
    calling = _Calling(models[0], method)
    token = SEEDS_ARE_BATCHED.set(True)
    try:
        return vmap(lambda own, *each: functional_call(calling, own, each, tie_weights=False))(weights, *inputs)
    finally:
        SEEDS_ARE_BATCHED.reset(token)
