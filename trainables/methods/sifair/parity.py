"""A way to lower SAKL: refit the classifier so that every group's scores have the same histogram."""

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional as F

from trainables.base.arrays import Array
from trainables.layers import standardise
from trainables.methods.sifair.classifier import Classifier
from trainables.metrics.group import SAKL_BINS

EDGE_WIDTH = 0.25  # of the soft step between two bins, in deviations of the score
EVALUATIONS = 20
FIRST_STEP = 0.1  # L-BFGS first tries a step of length 1, which would be far too long


def histogram_gap(logits: Tensor, attribute: Tensor) -> Tensor:
    """The χ² distance from each group's histogram of scores to the pooled one, as a mean over groups and classes.

    The bins are SAKL's, with soft edges so that there is a gradient. For two groups of equal size and small
    gaps, SAKL is about twice this distance. The scale of the logits does not matter.
    """
    scores = standardise(logits if logits.shape[1] == 1 else logits.log_softmax(1))
    edges = scores.quantile(torch.arange(1, SAKL_BINS, device=scores.device) / SAKL_BINS, dim=0).T
    above = ((scores[:, :, None] - edges) / EDGE_WIDTH).sigmoid()
    bins = (F.pad(above, (1, 0), value=1.0) - F.pad(above, (0, 1))).flatten(1)  # [nodes, classes × bins]
    pooled = bins.mean(0)
    # As in SAKL, each group gets one more node for each bin, so that a tiny group's noise does not rule.
    shares = (attribute.T @ bins + SAKL_BINS * pooled) / (attribute.sum(0)[:, None] + SAKL_BINS)
    return ((shares - pooled).square() / (pooled + 1e-3)).sum(1).mean() / logits.shape[1]


def refit_for_parity(
    classifier: Classifier, x: Tensor, y: Tensor, attribute: Tensor, penalty: Tensor, parity: float
) -> None:
    """From its fitted weights, minimise the classifier's own objective plus `parity` times `histogram_gap`.

    The search moves in axes along which the classifier's objective is equally curved, so a few steps are enough.
    """
    start = classifier.weight.clone()
    axes = torch.linalg.inv(torch.linalg.cholesky(classifier.curvature(x, penalty))).T.float()

    def moved_by(step: Tensor) -> Tensor:
        return start + FIRST_STEP * axes @ step.view_as(start)

    def objective(values: Array) -> tuple[float, Array]:
        with torch.enable_grad():
            step = start.new_tensor(values).requires_grad_()
            weight = moved_by(step)
            slopes, bias = weight[:-1], weight[-1]
            logits = x @ slopes + bias
            by_class = F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
            loss = F.cross_entropy(by_class, y) + (slopes * (penalty @ slopes)).sum() / 2
            loss = loss + parity * histogram_gap(logits, attribute)
            (gradient,) = torch.autograd.grad(loss, step)
        return loss.item(), gradient.double().cpu().numpy()

    found = minimize(objective, np.zeros(start.numel()), jac=True, method="L-BFGS-B", options={"maxfun": EVALUATIONS})
    classifier.weight.copy_(moved_by(start.new_tensor(found.x)))
