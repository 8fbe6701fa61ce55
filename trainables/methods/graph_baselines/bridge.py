"""A Schrödinger bridge."""

import math

import torch
from torch import Tensor, nn

from trainables.layers import Averaged
from trainables.method import Loss
from trainables.methods.graph_baselines.settings import BridgeSettings
from trainables.methods.sifair.neighbourhood import NeighbourhoodFields, neighbourhood
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.target import OBSERVED, Coupling, draw_coupling, random_world
from trainables.rows import Batch, Rows
from trainables.shape import Shape

SMALLEST_SPREAD = 0.2


class Bridge(Pipeline):
    """Iterated bridge matching (Shi et al., NeurIPS 2023; Peluchetti, JMLR 2023) to the target of the SI-Fair
    paper's equation 8, with one branch and a constant σ. `smoothing` and `counterfactual_weight` add the
    other targets of its Table 5.

    Our reading: the first round pairs each node with its own target. Later rounds keep one true end of each
    pair, and draw the other by simulating the previous round's bridge, forwards or backwards.
    """

    Settings = BridgeSettings

    def __init__(self, settings: BridgeSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.schedule = Schedule("constant", settings.sigma_scale)
        self.fields = Averaged(NeighbourhoodFields(self.layout, settings, two_branches=False))
        self.round = nn.Buffer(torch.zeros(()))

    def context(self, rows: Rows, nodes: Tensor) -> Tensor:
        """A node's neighbourhood."""
        return neighbourhood(self, rows, nodes)

    def fit_closed_form(self, table: Coupling) -> None:
        """How far states lie from their mean over similar nodes."""
        deviations = table.x0[:, OBSERVED] - table.context[:, OBSERVED, : self.layout.size]
        self.spread.copy_(deviations.square().mean(0).sqrt().clamp(min=SMALLEST_SPREAD))

    def _simulate(self, x: Tensor, context: Tensor, noise: Tensor, forward: bool, live: bool) -> Tensor:
        """Step along the Brownian bridge to the predicted far end. `noise` has one entry for each step."""
        steps = math.ceil(len(noise) * self.until)
        for step, z in enumerate(noise[:steps]):
            left = 1 - step / len(noise)
            t = x.new_tensor(1 - left if forward else left)
            fields = self.fields.live if live else self.fields
            v, score = fields(x, t, self.schedule.gamma2(t), context, self.spread)
            end = x + self.schedule.gamma2(t) * score + (left if forward else -left) * v
            share = 1 / (len(noise) - step)
            x = x.lerp(end, share) + self.settings.sigma_scale * math.sqrt((1 - share) / len(noise)) * z
        return x

    def loss(self, batch: Batch) -> Loss:
        """Bridge matching on this round's pairs of ends."""
        x0, x1, context = draw_coupling(batch, random_world(batch))
        rounds, noise = self.settings.iterations, batch.noise
        now = min(math.ceil(batch.progress * rounds), rounds) - 1
        if self.training:
            self.fields.follow((self.round == now).float())  # frozen, except as a round begins
            self.round.fill_(now)
        if now:
            half, steps = len(x0) // 2, self.settings.transport_steps
            z = noise.normal(steps, *x0.shape)
            with torch.no_grad():
                ends = self._simulate(x0[:half], context[:half], z[:, :half], forward=True, live=False)
                starts = self._simulate(x1[half:], context[half:], z[:, half:], forward=False, live=False)
            x0, x1 = torch.cat([x0[:half], starts]), torch.cat([ends, x1[half:]])
        t, z = noise.uniform(len(x0), 1), noise.normal(*x0.shape)
        gamma2 = self.schedule.gamma2(t)
        v, score = self.fields.live(x0.lerp(x1, t) + gamma2.sqrt() * z, t, gamma2, context, self.spread)
        return (v - (x1 - x0)).square().mean() + (gamma2.sqrt() * score + z).square().mean()

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: the mean of the last round's paths, at time `until`."""
        x0 = self.start(rows, nodes).expand(noise.shape[1], -1, -1)
        return self._simulate(x0, self.context(rows, nodes), noise, forward=True, live=True).mean(0)
