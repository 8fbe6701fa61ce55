"""A GAT with direct penalties."""

from trainables.layers import standardise
from trainables.method import Loss
from trainables.methods.graph_baselines.settings import CausalgnnSettings
from trainables.methods.shared.backbone import Backbone
from trainables.rows import Batch


class Causalgnn(Backbone):
    """The SI-Fair paper's citation for this name is an epidemic forecaster, so this is our reading.

    In the manner of GEAR (Ma et al., WSDM 2022), the GAT is penalised for differing between the graph and a
    `shift` counterfactual; with `smoothing`, also for differing over similar pairs. The differences are in
    units of the logits' spread, since calibration would undo any shrinking.
    """

    Settings = CausalgnnSettings

    def loss(self, batch: Batch) -> Loss:
        rows, settings = batch.all, self.settings
        worlds = rows.counterfactuals["shift"]
        other = worlds[int(batch.noise.uniform(1) * len(worlds)) % len(worlds)]
        logits = self.head(self.embed(rows, batch))
        u = standardise(logits)
        shifted = (self.head(self.embed(other, batch)) - logits) / (logits.std(0) + 1e-4)
        similar = (u[rows.pairs.row] - u[rows.pairs.column]).square().sum(0) / max(len(rows.pairs.row) - len(rows), 1)
        penalty = settings.counterfactual_weight * shifted.square().mean() + settings.smoothing * similar.mean()
        return self.task_loss(logits[batch.index], batch.y) + penalty
