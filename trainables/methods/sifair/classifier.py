"""The classifier on transported nodes: ridge logistic regression."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from trainables.layers import indicators
from trainables.shape import Shape


class Classifier(nn.Module):
    """An affine map from a state to logits. It is fitted after the fields, and no optimiser step changes it."""

    def __init__(self, size: int, shape: Shape) -> None:
        super().__init__()
        self.classes = shape.classes
        self.weight = nn.Buffer(torch.zeros(size + 1, shape.outputs))

    def forward(self, x: Tensor) -> Tensor:
        """[nodes, outputs]."""
        return x @ self.weight[:-1] + self.weight[-1]

    def curvature(self, x: Tensor, penalty: Tensor) -> Tensor:
        """Böhning's bound on the Hessian of the objective. It holds for every class and all weights."""
        x = F.pad(x, (0, 1), value=1.0).double()
        return x.T @ x / (len(x) * (4 if self.classes == 2 else 2)) + F.pad(penalty, (0, 1, 0, 1))

    def problem(self, x: Tensor, y: Tensor, penalty: Tensor) -> "RidgeProblem":
        """To minimise the mean cross-entropy plus ½·wᵀ·`penalty`·w."""
        return RidgeProblem(
            x=F.pad(x, (0, 1), value=1.0),
            target=y[:, None].float() if self.classes == 2 else indicators(y, self.classes),
            rows=x.new_full((1, 1), len(x)),
            penalty=F.pad(penalty, (0, 1, 0, 1)),
            inverse=torch.linalg.inv_ex(self.curvature(x, penalty)).inverse.float(),
        )


class RidgeProblem(NamedTuple):
    """What a classifier is fitted to. Several seeds' may be stacked, with rows of zeros to fill up the shorter."""

    x: Tensor  # its last column is 1
    target: Tensor
    rows: Tensor  # how many it has of its own
    penalty: Tensor
    inverse: Tensor  # of the curvature

    def solve(self) -> Tensor:
        """The weights, by Newton's steps with a fixed Hessian."""
        x, target, rows, penalty, inverse = self
        weight = ahead = torch.zeros_like(x.mT @ target)
        for step in range(60):  # with Nesterov's momentum
            p = (x @ ahead).sigmoid() if target.shape[-1] == 1 else (x @ ahead).softmax(-1)
            previous, weight = weight, ahead - inverse @ (x.mT @ (p - target) / rows + penalty @ ahead)
            ahead = weight + step / (step + 3) * (weight - previous)
        return weight


def fit_classifiers(classifiers: Sequence[Classifier], problems: Sequence[RidgeProblem]) -> None:
    """Give each the weights that solve its problem."""
    if len(problems) == 1:
        weights = problems[0].solve()[None]
    else:
        stacked = [pad_sequence(list(part), batch_first=True) for part in zip(*problems, strict=True)]
        weights = RidgeProblem(*stacked).solve()
    for classifier, weight in zip(classifiers, weights, strict=True):
        classifier.weight.copy_(weight)
