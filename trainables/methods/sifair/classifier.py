"""The classifier on transported nodes: ridge logistic regression."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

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
        """Böhning's bound on the Hessian of `fit`'s objective. It holds for every class and all weights."""
        x = F.pad(x, (0, 1), value=1.0).double()
        return x.T @ x / (len(x) * (4 if self.classes == 2 else 2)) + F.pad(penalty, (0, 1, 0, 1))

    def fit(self, x: Tensor, y: Tensor, penalty: Tensor) -> None:
        """Minimise the mean cross-entropy plus ½·wᵀ·`penalty`·w, by Newton's steps with a fixed Hessian."""
        inverse = torch.linalg.inv_ex(self.curvature(x, penalty)).inverse.float()
        x, binary = F.pad(x, (0, 1), value=1.0), self.classes == 2
        target = y[:, None].float() if binary else indicators(y, self.classes)
        penalty = F.pad(penalty, (0, 1, 0, 1))
        weight = ahead = torch.zeros_like(self.weight)
        for step in range(60):  # with Nesterov's momentum
            p = (x @ ahead).sigmoid() if binary else (x @ ahead).softmax(1)
            previous, weight = weight, ahead - inverse @ (x.T @ (p - target) / len(x) + penalty @ ahead)
            ahead = weight + step / (step + 3) * (weight - previous)
        self.weight.copy_(weight)
