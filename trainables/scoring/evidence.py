"""What the post-processor knows of each row, and the features of which its score is a weighted sum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.base.arrays import Array, one_hot, sigmoid

LOG_OFFSET = 0.05  # keeps the logarithm of a group's probability within a few units
SMALLEST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Evidence:
    """The starting model's risk, and what the features say of the groups.

    Attributes:
        logit: [rows], the calibrated logit of P(y = 1 | x).
        inferred: [rows, 2, groups], P(group | x, y) under the label 0 and then 1, attribute after attribute.
        sizes: How many groups each attribute has.
        groups: [rows, attributes], the true groups, only if the decision may read them. −1 is unknown.
    """

    logit: Array
    inferred: Array
    sizes: list[int]
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.logit)

    def knowing(self, groups: Array | None) -> "Evidence":
        """This group-blind evidence with the true groups, if they are given."""
        return self if groups is None else Evidence(self.logit, self.inferred, self.sizes, groups)

    def take(self, rows: Array) -> "Evidence":
        """The evidence on some of the rows."""
        groups = None if self.groups is None else self.groups[rows]
        return Evidence(self.logit[rows], self.inferred[rows], self.sizes, groups)

    @cached_property
    def features(self) -> Array:
        """[rows, features]: the logit, a constant, and then columns that do not depend on the logit.

        So among rows with the same inferred groups, a higher risk never gets a lower score.
        """
        inferred = self.inferred.reshape(len(self), 2 * sum(self.sizes))
        columns = [self.logit[:, None], np.ones((len(self), 1)), inferred, np.log(inferred + LOG_OFFSET)]
        if self.groups is not None:
            columns += [self.memberships().mean(1), self._group_evidence()]
        return np.hstack(columns, dtype=np.float32)

    def risk(self) -> Array:
        """[rows]: P(y = 1) given all that the decision may read."""
        if self.groups is None:
            return sigmoid(self.logit)
        return sigmoid(self.logit + self._group_evidence().sum(1))

    def probabilities(self) -> tuple[Array, Array]:
        """P(label | x) as [rows, 2], and P(group | x) as [rows, groups]."""
        positive = self.risk().astype(np.float64)
        risk = np.column_stack([1 - positive, positive])
        return risk, (risk[:, :, None] * self.inferred).sum(1)

    def memberships(self) -> Array:
        """Like `inferred`, but with the true group wherever the decision may read it and it is known."""
        if self.groups is None:
            return self.inferred
        known = np.repeat(self.groups >= 0, self.sizes, axis=1)
        return np.where(known[:, None], indicators(self.groups, self.sizes)[:, None], self.inferred)

    def _group_evidence(self) -> Array:
        """[rows, attributes]: by Bayes' rule, what knowing each true group adds to the logit."""
        assert self.groups is not None
        logs = np.log(self.inferred + SMALLEST_PROBABILITY)
        columns = self.groups + np.cumsum([0, *self.sizes[:-1]])
        return np.where(self.groups >= 0, np.take_along_axis(logs[:, 1] - logs[:, 0], columns, axis=1), 0)


def indicators(groups: Array, sizes: list[int]) -> Array:
    """[rows, groups]: one column for each group of each attribute."""
    return np.hstack([one_hot(codes, size) for codes, size in zip(groups.T, sizes, strict=True)])
