"""A graph network with direct penalties."""

import torch

from trainables.method import Loss
from trainables.methods.graph_baselines.settings import CausalgnnSettings
from trainables.methods.shared.backbone import Backbone
from trainables.rows import Batch


class Causalgnn(Backbone):
    """The SI-Fair paper's citation for this name is an epidemic forecaster, so this is our reading.

    In the manner of GEAR (Ma et al., WSDM 2022), the network is penalised for differing between the graph and
    a `shift` counterfactual; with `smoothing`, also for differing over similar pairs. The differences are in
    units of the logits' spread, since calibration would undo any shrinking.
    """

    Settings = CausalgnnSettings

    def loss(self, batch: Batch) -> Loss:
        """The task's loss, plus the two mean squared differences."""
        rows, settings, noise = batch.all, self.settings, batch.noise
        worlds = rows.counterfactuals["shift"]
        other = worlds[int(noise.uniform(1) * len(worlds)) % len(worlds)]
        nodes = self.penalised_nodes(batch)
        if self.shape.weighted:
            ends = nodes, rows.pairs.neighbour(nodes, noise.uniform(len(nodes)))
        else:
            entries = self.sample(len(rows.pairs.column), batch)
            ends = rows.pairs.row[entries], rows.pairs.column[entries]
        wanted = [batch.index, nodes, *ends]
        labelled, observed, first, second = self.logits(rows, torch.cat(wanted), noise).split(list(map(len, wanted)))

        spread = observed.std(0) + 1e-4
        counterfactual = ((self.logits(other, nodes, noise) - observed) / spread).square().mean()
        pairs_share = max(len(rows.pairs.column) - len(rows), 1) / len(rows.pairs.column)  # the rest are self-loops
        similar = ((first - second) / spread).square().mean() / pairs_share
        penalty = settings.counterfactual_weight * counterfactual + settings.smoothing * similar
        return self.task_loss(labelled, batch.y) + penalty
