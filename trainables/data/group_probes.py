"""Trees that infer the groups, as inputs of the `boosted` encoder."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.data.boosting import GroupTrees
from trainables.data.dataset import Dataset

SCALING_ROWS = 2000


class GroupProbes(BaseModel):
    """Each group's probability under either label, standardised.

    They show where a score depends on the group in ways that no linear probe can follow.
    """

    trees: GroupTrees
    centre: list[float]
    spread: list[float]

    @classmethod
    def fit(cls, data: Dataset, rows: Array) -> "GroupProbes":
        """Learn from these records alone."""
        trees = GroupTrees.fit(data.world.x, data.y, data.world.groups, data.shape.groups, rows)
        sample = _probabilities(trees, data.world.x[rows[:: max(len(rows) // SCALING_ROWS, 1)]])
        return cls(trees=trees, centre=sample.mean(0).tolist(), spread=(sample.std(0) + 1e-3).tolist())

    def __call__(self, x: Array) -> Array:
        """[rows, shape.group_probes]."""
        return (_probabilities(self.trees, x, threads=0) - self.centre) / self.spread


def _probabilities(trees: GroupTrees, x: Array, threads: int = 1) -> Array:
    """Of two groups, the first one's probability follows from the other's, and is left out."""
    kept = np.concatenate([np.arange(size) >= int(size == 2) for size in trees.sizes])
    return trees.probabilities(x, threads)[..., kept].reshape(len(x), 2 * kept.sum())
