"""Read-outs of the groups and the label, by trees and by regressions, as inputs of the `boosted` encoder."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array, one_hot
from trainables.base.weights import around_one, at
from trainables.data.dataset import Dataset
from trainables.trees.groups import GroupTrees

SCALING_ROWS = 2000
RIDGE = 0.02  # for each row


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
        trees = GroupTrees.fit(data.world.x, data.y, data.world.groups, data.shape.groups, rows, data.weights)
        sample = _probabilities(trees, data.world.x[rows[:: max(len(rows) // SCALING_ROWS, 1)]])
        return cls(trees=trees, centre=sample.mean(0).tolist(), spread=(sample.std(0) + 1e-3).tolist())

    def __call__(self, x: Array) -> Array:
        """[rows, shape.group_probes]."""
        return (_probabilities(self.trees, x) - self.centre) / self.spread


def _probabilities(trees: GroupTrees, x: Array) -> Array:
    """Of two groups, the first one's probability follows from the other's, and is left out."""
    kept = np.concatenate([np.arange(size) >= int(size == 2) for size in trees.sizes])
    return trees.probabilities(x)[..., kept].reshape(len(x), 2 * kept.sum())


def linear_probes(data: Dataset, train: Array, fold: Array, left_out: list[int]) -> list[list[list[float]]]:
    """Ridge regressions of the groups, any continuous attributes and the label, without each fold in turn.

    They span the directions in which moving a score changes its dependence on the attribute. Each is scaled
    to unit variance.
    """
    shape = data.shape
    groups = [
        one_hot(codes, size)[:, int(size == 2) :]
        for codes, size in zip(data.world.groups[train].T, shape.groups, strict=True)
    ]
    label = one_hot(data.y[train], shape.classes)[:, -shape.outputs :] if shape.classes else data.y[train, None]
    targets = np.hstack([*groups, data.covariates[train], label])
    x, row_weights = data.world.x[train], around_one(at(data.weights, train))
    targets = (targets - np.average(targets, 0, row_weights)).astype(np.float32)
    center = np.average(x, 0, row_weights)
    x -= center
    if row_weights is not None:
        x, targets = (own * np.sqrt(row_weights, dtype=np.float32)[:, None] for own in (x, targets))
    blocks = [(x[fold[train] == held], targets[fold[train] == held]) for held in left_out]
    grams, crosses = np.array([a.T @ a for a, _ in blocks], float), np.array([a.T @ b for a, b in blocks], float)
    ridge = RIDGE * len(x) * np.eye(x.shape[1])
    weights = np.linalg.solve(grams.sum(0) - grams + ridge, crosses.sum(0) - crosses)
    weights /= (x @ np.float32(weights.mean(0))).std(0) + 1e-9
    return np.concatenate([weights, -center[None] @ weights], 1).tolist()
