"""The default form: an exact linear estimate of where a node should end, and a network for the rest.

Their context is the node's starting state x0 and its features. Write m for the linear estimate and r = x1 − m
for its error. Then x_t = x0 + t·(m − x0) + y, where y = t·r + γz is the way off the straight line to m. The
network estimates r from the context, t and y, and both fields follow from that one estimate:

    v = m − x0 + r̂,        s = −(y − t·r̂)/γ².
"""

from collections.abc import Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.flow import FieldLosses, Flow
from trainables.methods.sifair.pipeline import fit_on_fair_states, second_moment
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.settings import SifairSettings
from trainables.methods.sifair.target import OBSERVED, SIMILAR, TARGET_NOISE, Coupling, draw_coupling, random_world
from trainables.methods.sifair.transport import Field
from trainables.rows import Batch, Rows
from trainables.shape import Shape
from trainables.tensors.seed_groups import WorksInGroups, as_each

RIDGE = 1e-3


class LinearEndpoint(nn.Module):
    """The least-squares estimate of the target from a node's context, under equation 9's two constraints."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.zeros(inputs + 1, size))

    def fit(self, table: Coupling, consistency: float, lipschitz: float) -> None:
        """Minimise the mean of ‖m − x1‖² + consistency·‖m − m(counterfactual)‖² + lipschitz·‖m − m(similar)‖².

        Each tensor of `table` is [nodes, slots, ·]: the observed world, the counterfactual ones, a similar node.
        """
        inputs = F.pad(table.context, (0, 1), value=1.0)
        own, targets = inputs[:, :SIMILAR].flatten(0, 1), table.x1[:, :SIMILAR].flatten(0, 1)
        changes = inputs - inputs[:, OBSERVED, None]
        system = (
            second_moment(own).double()
            + consistency * second_moment(changes[:, OBSERVED + 1 : SIMILAR].flatten(0, 1))
            + lipschitz * second_moment(changes[:, SIMILAR])
            + RIDGE * torch.eye(own.shape[1], device=own.device)
        )
        self.weight.copy_(torch.linalg.solve_ex(system, (own.T @ targets / len(own)).double()).result)

    def forward(self, context: Tensor) -> Tensor:
        """[nodes, size]."""
        return F.linear(context, self.weight[:-1].T, self.weight[-1])


class EndpointFields(nn.Module):
    """A three-layer MLP whose last hidden layer takes t and y. So the first layer runs once for all of a path."""

    def __init__(self, layout: Layout, inputs: int, width: int) -> None:
        super().__init__()
        self.size = layout.size
        self.keep = nn.Buffer(layout.kept(), persistent=False)
        self.linear = LinearEndpoint(inputs, layout.size)
        self.trunk = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))
        self.from_path = nn.Parameter(torch.zeros(layout.size, width))
        self.from_time = nn.Parameter(torch.zeros(width))
        self.output = nn.Parameter(torch.zeros(width, layout.size))  # untrained, the flow ends at m

    def given(self, context: Tensor, spread: Tensor, schedule: Schedule) -> Field:
        """The fields of the nodes that have this context. `spread` is the typical size of r."""
        start = context[..., : self.size]
        straight, hidden, output = self.linear(context) - start, self.trunk(context), self.output * self.keep

        def at(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            y, gamma2 = x - torch.addcmul(start, t, straight), schedule.gamma2(t)
            # What y alone says of r if r is Gaussian, in units of its spread: nothing at t = 0, and all at t = 1.
            hint = y * (t * spread / ((t * spread).square() + gamma2 + 1e-8))
            r = F.silu(hidden + hint @ self.from_path + t * self.from_time) @ output
            score = (t * r - y) / (gamma2 + (t * TARGET_NOISE).square() + 1e-8)  # finite at both ends
            return straight + r, score

        return at


class EndpointTransport(Flow, WorksInGroups):
    """The flow ends at a node's mean over its counterfactual selves. Smoothing is computed afterwards."""

    fields: EndpointFields

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        inputs = self.layout.size + shape.features - self.layout.features
        self.fields = EndpointFields(self.layout, inputs, settings.width)

    def context(self, rows: Rows, nodes: Tensor) -> Tensor:
        """A node's starting state and its features."""
        start = self.start(rows, nodes)
        return start if self.layout.features else torch.cat([start, rows.x.index_select(0, nodes)], 1)

    def fit_closed_form(self, table: Coupling) -> None:
        """The linear estimate m, and the size of its errors."""
        self.fields.linear.fit(table, self.settings.consistency, self.settings.lipschitz)
        errors = table.x1[:, OBSERVED] - self.fields.linear(table.context[:, OBSERVED])
        self.spread.copy_((errors.square().mean(0) + TARGET_NOISE**2).sqrt())

    def losses(self, batch: Batch) -> FieldLosses:
        """L_v, and equation 9's constraints on the endpoints that the fields predict.

        A node, one of its counterfactuals and one of its similar nodes are given the same t and z. Their score is a
        function of their velocity, so L_s only weighs the same errors otherwise, and is trained on only if asked for.
        """
        settings, schedule = self.settings, self.schedule
        world = random_world(batch, first=OBSERVED + 1)
        slots = torch.stack([torch.full_like(world, OBSERVED), world, torch.full_like(world, SIMILAR)])
        x0, x1, context = draw_coupling(batch, slots)  # each [3, nodes, ·]
        t, z = self.times(batch), batch.noise.normal(*x0.shape[1:])
        gamma = schedule.gamma2(t).sqrt()
        v, s = self.fields.given(context, self.spread, schedule)(x0.lerp(x1, t) + gamma * z, t)

        ends = x0 + v
        observed, counterfactual, similar = ends.unbind()
        velocity = (ends - x1).square().mean()
        denoiser = (gamma * s + z).square().mean()
        constraints = (
            settings.consistency * (observed - counterfactual).square().mean()
            + settings.lipschitz * (observed - similar).square().mean()
        )
        total = denoiser if settings.losses == "score" else velocity + constraints
        return FieldLosses(total, velocity / (x1 - x0).square().mean(), denoiser)

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: their states at time `until`."""
        return self._carry(self.context(rows, nodes), noise, nodes)

    def _carry(self, context: Tensor, noise: Tensor, nodes: Tensor) -> Tensor:
        """S^b and A go all the way. S^u and C take the share `counterfactual_weight` of it."""
        x0 = context[:, : self.layout.size]
        share = 1 - self.fields.keep * (1 - self.settings.counterfactual_weight)
        return x0.lerp(self.whole_way(x0, context, nodes, noise), share)

    def whole_way(self, x0: Tensor, context: Tensor, nodes: Tensor, noise: Tensor) -> Tensor:
        """Where the flow is at time `until`."""
        return self.follow(self.fields.given(context, self.spread, self.schedule), x0, nodes, noise)

    @property
    def cells_per_node(self) -> int:
        """See `WorksInGroups.cells_per_node`."""
        return 2 * self.settings.draws * max(self.settings.width, self.layout.size + self.shape.features)

    def finish_seeds(self, models: Sequence[Self], batches: Sequence[Batch]) -> None:
        """See `WorksInGroups.finish_seeds`."""
        noise, states = _path_noises(models, batches), {}

        def fair(place: int, rows: Rows, nodes: Tensor) -> Tensor:
            if id(rows.world) not in states:
                states[id(rows.world)] = self._fair_states(models, rows, noise)
            return states[id(rows.world)][place, nodes]

        fairs = [partial(fair, place) for place in range(len(models))]
        fit_on_fair_states(models, batches, fairs, self.settings.invariance, self.settings.parity)

    def score_seeds(self, models: Sequence[Self], batches: Sequence[Batch]) -> Tensor:
        """See `WorksInGroups.score_seeds`."""
        states = self._fair_states(models, batches[0].all, _path_noises(models, batches))
        return as_each([model.classifier for model in models], self.classifier.forward, states)

    def _fair_states(self, models: Sequence[Self], rows: Rows, noise: Tensor) -> Tensor:
        """[seeds, all nodes, size]. The first of the models is this one."""
        nodes = torch.arange(len(rows), device=rows.device)
        contexts = torch.stack([model.context(rows, nodes) for model in models])
        states = as_each(models, partial(self._carry, nodes=nodes), contexts, noise)
        if not self.settings.smoothing:
            return states
        smooth = rows.pairs.smooth(states.transpose(0, 1).flatten(1), self.settings.hops)
        return states.lerp(smooth.unflatten(1, (len(models), -1)).transpose(0, 1), self.settings.smoothing)


def _path_noises(models: Sequence[Flow], batches: Sequence[Batch]) -> Tensor:
    return torch.stack([model.path_noise(batch) for model, batch in zip(models, batches, strict=True)])


class LinearTransport(EndpointTransport):
    """No flow: nodes go straight to m, and there is no network to train."""

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.fields.requires_grad_(False)

    def whole_way(self, x0: Tensor, context: Tensor, nodes: Tensor, noise: Tensor) -> Tensor:
        """The share `until` of the straight line to m."""
        return x0.lerp(self.fields.linear(context), self.until)
