"""One temperature and a bias for each class, fitted on validation. Scaling the logits then changes nothing."""

import numpy as np
from pydantic import BaseModel

from trainables.arrays import Array, one_hot
from trainables.shape import Shape


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _per_class(logits: Array) -> Array:
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits


class Calibration(BaseModel):
    slope: float
    bias: list[float]
    regression: bool = False

    @classmethod
    def fit(cls, logits: Array, y: Array, shape: Shape) -> "Calibration":
        """Newton's method on the log loss. For regression it only undoes the label's standardisation."""
        if shape.task == "regression":
            return cls(slope=shape.label_scale, bias=[shape.label_mean], regression=True)
        z = _per_class(logits.astype(np.float64))
        center, classes = z.mean(0), z.shape[1]
        spread = (z - center).std() or 1.0
        z = (z - center) / spread
        # Half a row of doubt keeps the slope finite when the classes are separable.
        target = (one_hot(y, classes) * len(y) + 0.5 / classes) / (len(y) + 0.5)

        def loss(theta: Array) -> float:
            return float(-(target * np.log(_softmax(theta[0] * z + theta[1:]) + 1e-300)).sum())

        theta = np.r_[0.0, np.log(target.mean(0))]
        for _ in range(50):
            p = _softmax(theta[0] * z + theta[1:])
            pull = p * (z - (p * z).sum(1, keepdims=True))
            hessian = np.empty((classes + 1, classes + 1))
            hessian[0, 0], hessian[1:, 1:] = (pull * z).sum(), np.diag(p.sum(0)) - p.T @ p
            hessian[0, 1:] = hessian[1:, 0] = pull.sum(0)
            gradient = np.r_[((p - target) * z).sum(), (p - target).sum(0)]
            step = np.linalg.solve(hessian + 1e-6 * np.eye(classes + 1), gradient)
            if step @ gradient < 1e-7:
                break
            now = -(target * np.log(p + 1e-300)).sum()
            while loss(theta - step) > now + 1e-9:
                step /= 2
            theta -= step
        if theta[0] < 1e-3:  # never reverse a model's ranking
            theta = np.r_[1e-3, np.log(target.mean(0))]
        return cls(slope=theta[0] / spread, bias=(theta[1:] - theta[0] * center / spread).tolist())

    def __call__(self, logits: Array) -> Array:
        """[rows, outputs]. Probabilities are rounded to 32 bits, as they are stored."""
        if self.regression:
            return self.slope * logits.astype(np.float64) + self.bias
        p = _softmax(self.slope * _per_class(logits.astype(np.float64)) + self.bias)
        return p[:, -logits.shape[1] :].astype(np.float32)
