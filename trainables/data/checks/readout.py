"""A column of vectors as one column, which the checks for leaks and proxies can judge as they do any other."""

import numpy as np

from trainables.base.arrays import Array, one_hot
from trainables.data.reading.table import Column

MOST_ROWS, MOST_DIMENSIONS = 5000, 512  # that a regression is fitted on
RIDGE = 0.01  # for each row


def read_out(column: Column, target: Array, person: Array, classes: bool) -> Column:
    """What a linear model of the vectors says of `target`: a score, or with several `classes` the likeliest.

    Each half of the people is scored by a model of the other half. A column of another kind is returned as it is.
    """
    if column.vectors is None:
        return column
    several = classes and target.max() > 1
    targets = one_hot(target.astype(np.int64), int(target.max()) + 1) if several else target[:, None]
    half, scores = np.unique(person, return_inverse=True)[1] % 2 == 0, np.zeros(targets.shape)
    for scored in (half, ~half):
        fitted = np.flatnonzero(~scored & ~column.missing)[:MOST_ROWS]
        if len(fitted):
            dimensions, weights, center = _ridge(column.vectors[fitted], targets[fitted])
            scores[scored] = (column.vectors[np.ix_(scored, dimensions)] - center) @ weights
    if several:
        return Column("text", np.where(column.missing, -1, scores.argmax(1)), [""] * targets.shape[1])
    return Column("number", np.where(column.missing, np.nan, scores[:, 0]))


def _ridge(x: Array, targets: Array) -> tuple[Array, Array, Array]:
    """The dimensions that go most with the targets, their weights and their means."""
    center, spread = x.mean(0), x.std(0) + 1e-12
    z, targets = (x - center) / spread, (targets - targets.mean(0)).astype(np.float32)
    cross = z.T @ targets / len(z)
    kept = np.argsort(-np.square(cross).sum(1))[: min(MOST_DIMENSIONS, 1 + len(z) // 4)]
    z = z[:, kept]
    weights = np.linalg.solve(z.T @ z / len(z) + RIDGE * np.eye(len(kept)), cross[kept])
    return kept, weights / spread[kept, None], center[kept]
