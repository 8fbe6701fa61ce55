"""A penalty on the Hilbert-Schmidt independence criterion."""

import torch
from torch import Tensor

from trainables.layers import indicators
from trainables.method import Loss
from trainables.methods.baselines.kernel import KernelFeatures
from trainables.methods.baselines.plain import Plain
from trainables.methods.baselines.settings import HsicSettings
from trainables.methods.shared.penalised_score import penalised_score
from trainables.rows import Batch
from trainables.shape import Shape

LABEL_BANDS = 5  # overlapping bands of a numeric label, in place of classes
STRENGTH = 8.0  # for two groups of one size, the penalty is then `mmd`'s


class Hsic(Plain):
    """Pérez-Suay et al., "Fair kernel learning", ECML 2017, with the criterion of Gretton et al., ALT 2005.

    HSIC is the squared norm of the covariance between kernel features of the score and of the attribute. Two rows of
    one group have a kernel of 1, and a continuous attribute has the score's kernel.

    Our reading: it is taken within each label and averaged, so that its zero is equalised odds.
    """

    Settings = HsicSettings
    settings: HsicSettings

    def __init__(self, settings: HsicSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.features = KernelFeatures()

    def loss(self, batch: Batch) -> Loss:
        """The label loss + λ·HSIC, which it also logs."""
        score = self.score(batch)
        hsic = self.dependence(penalised_score(score, self.settings, self.shape), batch)
        lam = self.settings.weight(batch.progress)
        return {"loss": self.task_loss(score, batch.y) + lam * STRENGTH * hsic, "hsic": hsic}

    def dependence(self, score: Tensor, batch: Batch) -> Tensor:
        """The mean over labels of HSIC, for standardised scores."""
        shares = self._label_shares(batch.y).T[..., None]  # [labels, rows, 1]
        shares = shares / shares.sum(1, keepdim=True).clamp(min=1e-9)
        attribute = torch.cat([batch.attribute, self.features(batch.covariates)], 1)
        centred = attribute - (shares * attribute).sum(1, keepdim=True)
        return ((shares * centred).mT @ self.features(score)).square().sum((1, 2)).mean() / score.shape[1]

    def _label_shares(self, y: Tensor) -> Tensor:
        if self.shape.classes:
            return indicators(y, self.shape.classes)
        return (-4 * (y[:, None] - torch.linspace(-1.5, 1.5, LABEL_BANDS, device=y.device)).square()).softmax(1)
