"""One temperature and a bias for each class, fitted on validation. Scaling the logits then changes nothing."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array, quantiles
from trainables.shape import Shape

ERROR_LEVELS = np.linspace(0, 1, 201)


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(0))
    return odds / odds.sum(0)


def _per_class(logits: Array) -> Array:
    """[classes, rows], since NumPy is slow to sum along a short last axis."""
    z = np.ascontiguousarray(logits.T, np.float64)
    return np.vstack([np.zeros_like(z), z]) if len(z) == 1 else z


class Calibration(BaseModel):
    """Turns a model's raw outputs into probabilities, or into the label's own units."""

    slope: float
    bias: list[float]
    regression: bool = False
    errors: list[float] = []  # of a numeric label on validation: the quantiles at `ERROR_LEVELS`
    label_range: list[float] = []  # the lowest and the highest of those labels

    @classmethod
    def fit(cls, logits: Array, y: Array, shape: Shape, weights: Array | None = None) -> "Calibration":
        """For regression it undoes the label's standardisation, and notes how large the errors are."""
        if shape.task != "regression":
            return cls.of_classes(logits, y, weights)
        scaling = cls(slope=shape.label_scale, bias=[shape.label_mean], regression=True)
        errors = quantiles(y - scaling(logits)[:, 0], ERROR_LEVELS, weights).tolist()
        return scaling.model_copy(update={"errors": errors, "label_range": [float(y.min()), float(y.max())]})

    def quantiles(self, score: Array, levels: Array) -> Array | None:
        """[rows, levels], for a method that predicts only one value: that value plus the validation errors."""
        if not self.errors:
            return None
        lowest, highest = self.label_range
        return (score + np.interp(levels, ERROR_LEVELS, self.errors)).clip(lowest, highest)

    @classmethod
    def of_classes(cls, logits: Array, y: Array, weights: Array | None = None) -> "Calibration":
        """Newton's method on the log loss."""
        z = _per_class(logits)
        center, classes = z.mean(1, keepdims=True), len(z)
        spread = (z - center).std() or 1.0
        z = (z - center) / spread
        # Half a row of doubt keeps the slope finite when the classes are separable.
        rows, w = (len(y), 1.0) if weights is None else (weights.sum(), weights / weights.mean())
        target = w * ((np.arange(classes)[:, None] == y) * rows + 0.5 / classes) / (rows + 0.5)

        def evaluate(theta: Array) -> tuple[Array, float]:
            p = _softmax(theta[0] * z + theta[1:, None])
            return p, -(target * np.log(p + 1e-300)).sum()

        # Most models are nearly calibrated as they are. The others start from the base rates.
        theta = np.r_[spread, center[:, 0]]
        p, loss = evaluate(theta)
        if loss > -(target.sum(1) * np.log(target.mean(1))).sum():
            theta = np.r_[0.0, np.log(target.mean(1))]
            p, loss = evaluate(theta)
        for _ in range(50):
            mass, root = w * p, np.sqrt(w) * p
            pull = mass * (z - (p * z).sum(0))
            hessian = np.empty((classes + 1, classes + 1))
            hessian[0, 0], hessian[1:, 1:] = (pull * z).sum(), np.diag(mass.sum(1)) - root @ root.T
            hessian[0, 1:] = hessian[1:, 0] = pull.sum(1)
            gradient = np.r_[((mass - target) * z).sum(), (mass - target).sum(1)]
            step = np.linalg.solve(hessian + 1e-6 * np.eye(classes + 1), gradient)
            if step @ gradient < 1e-6:
                break
            while (found := evaluate(theta - step))[1] > loss + 1e-6:
                step /= 2
            theta, (p, loss) = theta - step, found
        if theta[0] < 1e-3:  # never reverse a model's ranking
            theta = np.r_[1e-3, np.log(target.mean(1))]
        return cls(slope=theta[0] / spread, bias=(theta[1:] - theta[0] * center[:, 0] / spread).tolist())

    def logit(self, logits: Array) -> Array:
        """[rows]: with two classes, the logit of the calibrated probability."""
        return self.slope * logits[:, 0].astype(np.float64) + (self.bias[1] - self.bias[0])

    def __call__(self, logits: Array) -> Array:
        """[rows, outputs]. Probabilities are rounded to 32 bits, as they are stored."""
        if self.regression:
            return self.slope * logits.astype(np.float64) + self.bias
        p = _softmax(self.slope * _per_class(logits) + np.array(self.bias)[:, None])
        return np.ascontiguousarray(p[-logits.shape[1] :].T, np.float32)
