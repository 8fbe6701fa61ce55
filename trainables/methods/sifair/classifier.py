"""The classifier on transported nodes: ridge logistic regression."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.layers import indicators
from trainables.shape import Shape


class Classifier(nn.Module):
    def __init__(self, size: int, shape: Shape) -> None:
        super().__init__()
        self.classes = shape.classes
        self.weight = nn.Buffer(torch.zeros(size + 1, shape.outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight[:-1] + self.weight[-1]

    def fit(self, x: Tensor, y: Tensor, penalty: Tensor) -> None:
        """With the penalty ½·wᵀ·`penalty`·w.

        Böhning's bound on the Hessian serves every step and class, so one factorisation is enough.
        """
        x, binary = F.pad(x, (0, 1), value=1.0), self.classes == 2
        target = y[:, None].float() if binary else indicators(y, self.classes)
        penalty = F.pad(penalty, (0, 1, 0, 1))
        bound = (x.T @ x).double() / (len(x) * (4 if binary else 2)) + penalty
        inverse = torch.linalg.inv_ex(bound).inverse.float()
        weight = ahead = torch.zeros_like(self.weight)
        for step in range(60):  # with Nesterov's momentum
            p = (x @ ahead).sigmoid() if binary else (x @ ahead).softmax(1)
            previous, weight = weight, ahead - inverse @ (x.T @ (p - target) / len(x) + penalty @ ahead)
            ahead = weight + step / (step + 3) * (weight - previous)
        self.weight.copy_(weight)
