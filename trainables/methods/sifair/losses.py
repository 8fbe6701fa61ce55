"""What the fields are trained on: the interpolant x_t = (1 − t)·x0 + t·x1 + γ(t)·z, and the errors along it."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from trainables.methods.sifair.fields import FieldsAt
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.settings import SifairSettings
from trainables.methods.sifair.target import OBSERVED, SIMILAR, Coupling, draw_coupling, random_world
from trainables.rows import Batch

PAIRED = 32  # nodes of a batch on which `whole_way_losses` measures the Lipschitz term
TIMES = 101  # at which C(ε₀) is looked for

FieldsGiven = Callable[[Tensor], FieldsAt]  # from the nodes' context


class FieldLosses(NamedTuple):
    """One batch's losses."""

    total: Tensor
    velocity: Tensor  # L_v, as the `adaptive` σ compares it with L_s
    score: Tensor


def endpoint_losses(fields: FieldsGiven, schedule: Schedule, settings: SifairSettings, batch: Batch) -> FieldLosses:
    """For `endpoint` fields: L_v, and equation 9's constraints on the endpoints that the fields predict.

    A node, one of its counterfactuals and one of its similar nodes are given the same t and z. Their score is a
    function of their velocity, so L_s only weighs the same errors otherwise, and is trained on only if asked for.
    """
    world = random_world(batch, first=OBSERVED + 1)
    slots = torch.stack([torch.full_like(world, OBSERVED), world, torch.full_like(world, SIMILAR)])
    x0, x1, context = draw_coupling(batch, slots)  # each [3, nodes, ·]
    t, z = _times(batch, settings), batch.noise.normal(*x0.shape[1:])
    gamma2 = schedule.gamma2(t)
    found = fields(context)(x0.lerp(x1, t) + gamma2.sqrt() * z, t, gamma2)

    ends = x0 + found.velocity
    observed, counterfactual, similar = ends.unbind()
    velocity = (ends - x1).square().mean()
    denoiser = (gamma2.sqrt() * found.score + z).square().mean()
    constraints = (
        settings.consistency * (observed - counterfactual).square().mean()
        + settings.lipschitz * (observed - similar).square().mean()
    )
    total = denoiser if settings.losses == "score" else velocity + constraints
    return FieldLosses(total, velocity / (x1 - x0).square().mean(), denoiser)


def whole_way_losses(fields: FieldsGiven, schedule: Schedule, settings: SifairSettings, batch: Batch) -> FieldLosses:
    """For `paper` and `neighbourhood` fields: L_v and L_s, with equation 15's term and a Lipschitz term.

    `score_loss: printed` is equations 11 to 13. `denoiser` is the squared error of η = −γs as an estimate of z,
    with antithetic noise, which has the same minimum and is not singular at the ends.
    """
    own, few = draw_coupling(batch, random_world(batch)), batch.at(batch.index[:PAIRED])
    t, z = _times(batch, settings), batch.noise.normal(*own.x0.shape)
    couplings, times, noises = [own], [t], [z]
    if settings.score_loss == "denoiser":
        couplings, times, noises = [own, own], [t, t], [z, -z]
    if settings.lipschitz:
        couplings += [draw_coupling(few, OBSERVED), draw_coupling(few, SIMILAR)]
        times += [t[:PAIRED], t[:PAIRED]]
        noises += [z[:PAIRED], z[:PAIRED]]
    (x0, x1, context), t, z = _joined(couplings), torch.cat(times), torch.cat(noises)
    gamma2 = schedule.gamma2(t)
    x_t = x0.lerp(x1, t) + gamma2.sqrt() * z
    v, s, (structural, sensitive) = fields(context)(x_t, t, gamma2)

    if settings.score_loss == "printed":
        velocity = (v.square() / 2 - (x1 - x0) * v).sum(1).mean()
        score = (s.square() / 2 + z * s * gamma2.rsqrt()).sum(1).mean()
        orthogonality = (structural * sensitive).sum(1).abs().mean()
        grid = torch.linspace(0, 1, TIMES, device=t.device)
        score_weight: Tensor | float = (schedule.gamma_gamma_dot(grid) - settings.eps0).square().max()  # C(ε₀)
        compared = velocity
    else:
        velocity = (v - (x1 - x0)).square().mean()
        score, score_weight = (gamma2.sqrt() * s + z).square().mean(), 1.0
        orthogonality = (structural * sensitive).mean(1).abs().mean()
        compared = velocity / (x1 - x0).square().mean()

    moving = velocity + settings.orthogonality * orthogonality
    if settings.lipschitz:
        v_gap, x_gap = (_distance(*values[-2 * len(few) :].chunk(2)) for values in (v, x_t))
        moving = moving + settings.lipschitz * (v_gap - x_gap).relu().square().mean()
    totals = {"both": moving + score_weight * score, "velocity": moving, "score": score_weight * score}
    return FieldLosses(totals[settings.losses], compared, score)


def _times(batch: Batch, settings: SifairSettings) -> Tensor:
    uniform = batch.noise.uniform(len(batch), 1).clamp(min=2**-24)  # a 32-bit draw can be exactly 0, where γ = 0
    return settings.time_margin + (1 - 2 * settings.time_margin) * uniform


def _joined(couplings: list[Coupling]) -> Coupling:
    return Coupling(*(torch.cat(parts) for parts in zip(*couplings, strict=True)))


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().mean(1) + 1e-8).sqrt()
