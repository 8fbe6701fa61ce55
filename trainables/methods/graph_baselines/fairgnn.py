"""FairGNN."""

from torch import nn

from trainables.layers import bce, frozen
from trainables.method import Loss
from trainables.methods.graph_baselines.settings import FairgnnSettings
from trainables.methods.shared.backbone import Backbone
from trainables.rows import Batch
from trainables.shape import Shape


class Fairgnn(Backbone):
    """Dai and Wang, "Say no to the discrimination", WSDM 2021.

    The task loss + α·|cov(attribute, prediction)| − β·(a linear adversary's loss on the embedding).
    """

    Settings = FairgnnSettings

    def __init__(self, settings: FairgnnSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.adversary = nn.Linear(settings.width, sum(shape.groups))

    def loss(self, batch: Batch) -> Loss:
        """Both players' losses. The weights are chosen by the task's loss and the covariance alone."""
        h, attribute = self.represent(batch), batch.attribute
        score = self.head(h)
        covariance = ((attribute - attribute.mean(0)).T @ self.expected(score) / len(h)).abs().mean()
        own = self.task_loss(score, batch.y) + self.settings.alpha * covariance
        fooling = -self.settings.beta * bce(frozen(self.adversary, h), attribute).mean()
        guessing = bce(self.adversary(h.detach()), attribute).mean()
        return {"loss": own + fooling + guessing, "monitor": own, "adversary_loss": guessing}
