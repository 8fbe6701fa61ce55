"""SI-Fair: carry each node's state along a stochastic interpolant to its fair target, and classify it there."""

import math
from functools import partial

import torch
from torch import Tensor, nn

from trainables.method import Loss
from trainables.methods.sifair.endpoint import EndpointFields
from trainables.methods.sifair.fields import NeighbourhoodFields, PaperFields
from trainables.methods.sifair.losses import endpoint_losses, whole_way_losses
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.settings import SifairPaperSettings, SifairSettings
from trainables.methods.sifair.target import OBSERVED, TARGET_NOISE, Coupling
from trainables.methods.sifair.transport import Dynamics
from trainables.rows import Batch, Rows
from trainables.shape import Shape

SINGLE_PATHS = 1021  # with `paths: single`, node i takes path i modulo this number


class Sifair(Pipeline):
    """The settings choose the form of the fields, their losses and the sampler. docs/sifair.md explains each."""

    Settings = SifairSettings
    settings: SifairSettings
    fields: EndpointFields | NeighbourhoodFields | PaperFields

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        if settings.smooths_exactly:
            inputs = self.layout.size + shape.features - self.layout.features
            self.fields = EndpointFields(self.layout, inputs, settings.width)
        elif settings.fields == "paper":
            self.fields = PaperFields(self.layout, settings)
        else:
            self.fields = NeighbourhoodFields(self.layout, settings)
        self.fields.requires_grad_(settings.transport == "learned")  # without a flow there is nothing to train
        self.adjustment = nn.Buffer(torch.ones(()))  # the dynamic factor of the `adaptive` σ

    def together(self, device: torch.device) -> bool:
        """The fields are small, so the seeds train as one batch."""
        return True

    @property
    def schedule(self) -> Schedule:
        """γ(t) as it now stands."""
        return Schedule(self.settings.sigma, self.settings.sigma_scale * self.adjustment)

    def context(self, rows: Rows, nodes: Tensor) -> Tensor:
        """`endpoint` fields know a node's starting state and its features. The paper's know nothing."""
        if isinstance(self.fields, NeighbourhoodFields):
            return super().context(rows, nodes)
        if isinstance(self.fields, PaperFields):
            return rows.x.new_empty(len(nodes), 0)
        start = self.start(rows, nodes)
        return start if self.layout.features else torch.cat([start, rows.x.index_select(0, nodes)], 1)

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        """With no transport, only the map T is fitted."""
        if self.settings.transport == "none":
            self.fit_disentangle(rows)
            return {}
        return super().prepare(rows)

    def fit_closed_form(self, table: Coupling) -> None:
        """`endpoint` fields start from the linear estimate of the target."""
        if isinstance(self.fields, NeighbourhoodFields):
            super().fit_closed_form(table)
        elif isinstance(self.fields, EndpointFields):
            self.fields.linear.fit(table, self.settings.consistency, self.settings.lipschitz)
            errors = table.x1[:, OBSERVED] - self.fields.linear(table.context[:, OBSERVED])
            self.spread.copy_((errors.square().mean(0) + TARGET_NOISE**2).sqrt())

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations, unless σ begins to adapt half-way."""
        return self.settings.sigma != "adaptive"

    def loss(self, batch: Batch) -> Loss:
        """The fields' losses. From half-way through training they also move the `adaptive` σ (algorithm 2)."""
        settings = self.settings
        measure = endpoint_losses if isinstance(self.fields, EndpointFields) else whole_way_losses
        losses = measure(partial(self.fields.given, spread=self.spread), self.schedule, settings, batch)
        if settings.sigma == "adaptive" and self.training and batch.progress > 0.5:
            imbalance = (losses.velocity - settings.adapt_eta * losses.score).detach()
            self.adjustment.mul_(0.9).add_(0.1 * (1 + settings.adapt_alpha * (settings.adapt_beta * imbalance).tanh()))
        total = losses.total
        if settings.l2:
            total = total + settings.l2 / 2 * sum(weight.square().sum() for weight in self.fields.parameters())
        sigma = settings.sigma_scale * self.adjustment
        return {"loss": total, "velocity_loss": losses.velocity, "score_loss": losses.score, "sigma": sigma}

    def path_noise(self, batch: Batch) -> Tensor:
        """With `paths: single` it is [steps, 1, SINGLE_PATHS, size]. A node has the same path in every world."""
        if self.settings.paths == "shared":
            return super().path_noise(batch)
        return batch.noise.normal(self.settings.transport_steps, 1, SINGLE_PATHS, self.layout.size)

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: their states at time `until`, before any exact smoothing."""
        settings, fields = self.settings, self.fields
        if settings.transport == "none" or not self.until:
            return self.start(rows, nodes)
        context = self.context(rows, nodes)
        if not isinstance(fields, EndpointFields):
            return self._flow(self.start(rows, nodes), context, nodes, noise)
        x0 = context[:, : self.layout.size]
        if settings.transport == "target":
            moved = x0.lerp(fields.linear(context), self.until)
        else:
            moved = self._flow(x0, context, nodes, noise)
        # The flow goes all the way to the mean over counterfactuals. S^u and C take a share of that way.
        return x0.lerp(moved, 1 - fields.keep * (1 - settings.counterfactual_weight))

    def _flow(self, x0: Tensor, context: Tensor, nodes: Tensor, noise: Tensor) -> Tensor:
        settings, schedule = self.settings, self.schedule
        fields_at = self.fields.given(context, self.spread)

        def fields(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            v, score, _ = fields_at(x, t, schedule.gamma2(t))
            if settings.losses == "score":
                v = torch.zeros_like(v)
            if settings.losses == "velocity":
                score = torch.zeros_like(score)
            return v, score

        dynamics = Dynamics(fields, schedule, settings.drift == "printed", settings.diffusion == "constant")
        times = torch.linspace(0, self.until, math.ceil(settings.transport_steps * self.until) + 1, device=x0.device)
        if settings.sampler == "jump":
            return dynamics.by_jumps(x0, times)
        if settings.eps0 == 0:
            return dynamics.by_ode(x0, times)
        steps = (z[:, nodes % SINGLE_PATHS] if settings.paths == "single" else z for z in noise)
        return dynamics.by_sde(x0, times, settings.eps0, steps).mean(0)


class SifairPaper(Sifair):
    """The same code, with the paper's settings as its defaults."""

    Settings = SifairPaperSettings
