"""A class-conditional kernel penalty."""

from trainables.layers import indicators
from trainables.method import Loss
from trainables.methods.baselines.kernel import KernelFeatures
from trainables.methods.baselines.plain import Plain
from trainables.methods.baselines.settings import MmdSettings
from trainables.methods.shared.cells import Cells
from trainables.methods.shared.penalised_score import penalised_score
from trainables.rows import Batch
from trainables.shape import Shape


class Mmd(Plain):
    """Within each label, the squared maximum mean discrepancy (Gretton et al., JMLR 2012) between each
    group's standardised scores and the even mixture of the groups, as in MinDiff (Prost et al. 2019).

    Our reading: a mean of three Gaussian kernels, and the same cells and warm-up as CI-CFM.
    """

    Settings = MmdSettings
    settings: MmdSettings

    def __init__(self, settings: MmdSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.cells = Cells(shape)
        self.features = KernelFeatures()

    def loss(self, batch: Batch) -> Loss:
        """The label loss + λ·MMD², which it also logs."""
        score = self.score(batch)
        features = self.features(penalised_score(score, self.settings, self.shape))
        cell, member = self.cells.of(batch)
        rows = (indicators(cell, self.cells.size.numel()) * member[..., None]).sum(1).T
        counts = rows.sum(1, keepdim=True)
        means = (rows @ features / counts.clamp(min=1)).view(*self.cells.size, -1)
        weights = (self.cells.equal * (counts > 0).view(self.cells.size))[..., None]
        mixture = (weights * means).sum(2, keepdim=True) / weights.sum(2, keepdim=True).clamp(min=1e-9)
        penalty = 4 * (weights * (means - mixture).square()).sum() / score.shape[1]  # MMD² for two groups
        lam = self.settings.weight(batch.progress)
        return {"loss": self.task_loss(score, batch.y) + lam * penalty, "mmd": penalty}
