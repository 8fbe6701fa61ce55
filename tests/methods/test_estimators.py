"""The estimators against a conditional mutual information that quadrature gives."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from torch.nn import functional as F

from trainables.data.dataset import World
from trainables.layers import standardise
from trainables.methods.cicfm.binned import DAMPING, EMPHASIS, WIDTHS, Binned
from trainables.methods.cicfm.cell_flows import CellFlows
from trainables.methods.cicfm.density import log_density
from trainables.methods.cicfm.heads import Damping
from trainables.methods.cicfm.likelihood import JointHeads, Likelihood, permute_within_labels
from trainables.methods.cicfm.ode import even_times
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.cicfm.velocity import Velocity
from trainables.rows import Batch, Rows
from trainables.shape import NO_PART
from trainables.tensors.noise import Noise
from trainables.tensors.optimiser import AdamW
from trainables.training.loop import scoring_batch

ROWS, SHARE = 20_000, 0.2  # of the smaller group
CPU = torch.device("cpu")


def true_xi(shift):
    """Within a label, u is N(shift·z, 1)."""
    u = np.linspace(-12, 12, 4001)
    parts = [(1 - SHARE) * stats.norm.pdf(u), SHARE * stats.norm.pdf(u, shift)]
    return sum(
        np.trapezoid(p * np.log(p / (w * sum(parts))), u) for p, w in zip(parts, (1 - SHARE, SHARE), strict=True)
    )


def problem(template, shift, device="cpu"):
    rng = np.random.default_rng(0)
    y, z = rng.integers(0, 2, ROWS), (rng.random((ROWS, 1)) < SHARE).astype(int)
    counts = [[[int(((y == c) & (z[:, 0] == g)).sum()) for g in (0, 1)] for c in (0, 1)]]
    data = replace(
        template,
        shape=replace(template.shape, cell_counts=counts),
        world=World(np.zeros((ROWS, 1)), z),
        y=y,
        cells=z,
        split=np.zeros(ROWS),
        part=np.full(ROWS, NO_PART),
        covariates=np.zeros((ROWS, 0)),
    )
    rows = Rows.of(data, torch.device(device))
    return rows, standardise(rows.tensor(y[:, None] + shift * z + rng.normal(size=(ROWS, 1))))


def fitted(kind, rows, u, steps=500):
    torch.manual_seed(0)
    estimator = kind(CicfmSettings(ema_beta=0.95, head_width=32, ode_steps=12, solver="heun"), rows.shape).to(
        rows.device
    )
    optimiser = AdamW(dict(estimator.named_parameters()))
    steps = 20 if kind is CellFlows else steps
    for step in range(steps if optimiser.parameters else 0):
        noise = Noise([0], step, rows.device)
        batch = Batch(rows, (noise.uniform(512) * (ROWS - 1)).long(), noise)
        if kind is Likelihood:  # its log-densities are not needed to train it
            loss = estimator.heads.loss(
                estimator.heads.points(u[batch.index], batch.attribute, batch.y, noise), batch.y, noise
            )
            estimator.heads.follow(0.95)
        else:
            loss = estimator(u[batch.index], batch).head_loss
        optimiser.step(loss, 0.015 * (1 - step / steps))
    return estimator.eval()


@pytest.mark.parametrize("kind", [CellFlows, Binned, Velocity, Likelihood])
@pytest.mark.parametrize("shift", [0, 1.5])
def test_estimators_recover_a_known_xi(kind, shift, series_data, device):
    rows, u = problem(series_data, shift, device)
    estimator = fitted(kind, rows, u)
    with torch.no_grad():
        xi = estimator(u, scoring_batch(rows, rows.train, 0)).xi
    assert float(xi) == pytest.approx(true_xi(shift), rel=0.2, abs=0.008)


@pytest.mark.parametrize("kind", [CellFlows, Binned, Velocity, Likelihood])
def test_the_penalty_pulls_groups_together_and_never_trains_the_heads(kind, series_data):
    rows, u = problem(series_data, 1.5)
    estimator, batch = fitted(kind, rows, u, 150), scoring_batch(rows, rows.train[:2000], 0)
    u = u[:2000].clone().requires_grad_()
    estimate = estimator(u, batch)
    pull, *heads = torch.autograd.grad(
        estimate.penalty, [u, *estimator.parameters()], allow_unused=True, retain_graph=True
    )
    assert pull[batch.groups == 1].sum() > 0 > pull[batch.groups == 0].sum()
    assert all(gradient is None for gradient in heads)
    if heads:
        assert torch.autograd.grad(estimate.head_loss, u, allow_unused=True) == (None,)


def test_the_binned_gradient_is_that_of_the_closed_form(series_data):
    """The penalty descends the Jensen-Shannon divergence of two noised Gaussians, each with the damping added."""
    rows, _ = problem(series_data, 0)
    batch, gap = scoring_batch(rows, rows.train, 0), torch.tensor(0.4, requires_grad=True)
    u = torch.zeros(ROWS, 1)
    for cell in range(4):
        inside = 2 * batch.y + batch.groups[:, 0] == cell
        u[inside, 0] = 0.8 * torch.special.ndtri((torch.arange(int(inside.sum())) + 0.5) / inside.sum())
    penalty = fitted(Binned, rows, u)(u + gap * (batch.groups - 0.5), batch).penalty

    def divergence(d):
        bins, total = np.linspace(-4, 4, 48), 0
        for width, emphasis in zip(WIDTHS, EMPHASIS, strict=True):
            p, q = (stats.norm.pdf(bins, m, np.hypot(0.8, width)) * 8 / 47 + DAMPING for m in (-d / 2, d / 2))
            total += emphasis * (p * np.log(2 * p / (p + q))).sum()
        return total

    slope = (divergence(0.401) - divergence(0.399)) / 0.002
    assert torch.autograd.grad(penalty, gap)[0].item() == pytest.approx(slope, rel=0.03)


def by_autograd(field):
    """The field with its derivatives, as torch finds them."""

    def derivatives(x, t, directions):
        each = [torch.autograd.functional.jvp(lambda x: field(x, t), x, d, create_graph=True) for d in directions]
        return each[0][0], torch.stack([change for _, change in each])

    return derivatives


def gaussian_error(steps, solver, probes=None):
    mean, spread = torch.tensor([1.0, -2.0]), torch.tensor([0.5, 1.5])
    x = torch.tensor([[0.7, -1.0], [1.6, -4.0]], dtype=torch.float64, requires_grad=True)

    def field(x, t):
        return mean + (t * spread**2 - (1 - t)) / ((t * spread) ** 2 + (1 - t) ** 2) * (x - t * mean)

    times = [1 - time**2 for time in even_times(steps)]
    error = log_density(by_autograd(field), x, times, solver, probes) - torch.distributions.Normal(
        mean, spread
    ).log_prob(x).sum(1)
    return error.abs().max().item(), torch.autograd.grad(error.sum(), x)[0].abs().max().item()


def test_log_densities_and_their_gradients_are_a_gaussians():
    signs = torch.tensor([[[1.0, -1.0]] * 2, [[1.0, 1.0]] * 2], dtype=torch.float64)
    assert max(gaussian_error(100, "heun")) < 1e-3
    assert max(gaussian_error(100, "heun", signs)) < 1e-3


@pytest.mark.parametrize(("solver", "order"), [("euler", 1), ("heun", 2)])
def test_convergence_order(solver, order):
    assert math.log2(gaussian_error(64, solver)[0] / gaussian_error(128, solver)[0]) > order - 0.2


def test_permutation_stays_within_labels():
    y, noise = torch.arange(300) % 3, Noise([0], 0, CPU)
    order = permute_within_labels(y, 3, noise)
    assert order.sort().values.equal(torch.arange(300)) and y[order].equal(y)
    assert (order != torch.arange(300)).float().mean() > 0.9
    values = torch.randperm(300).float()
    assert (values[permute_within_labels(values, 0, noise)] - values).abs().eq(1).all()


@pytest.mark.parametrize("network", ["damped", "mlp"])
def test_four_heads_in_one_solve_give_what_each_gives_alone(network, series_data):
    rows, u = problem(series_data, 1.0)
    batch = scoring_batch(rows, rows.train[:50], 0)
    torch.manual_seed(0)
    settings = CicfmSettings(heads=4, head_network=network, head_width=8, read_q_at="permuted", ode_steps=3)
    heads = JointHeads(settings, rows.shape)
    for flow in heads.flows:
        flow.average.normal_(0, 0.4)
    points = heads.points(u[:50], batch.attribute, batch.y, batch.noise)
    context, logs = torch.eye(2)[batch.y], []
    for place, flow in enumerate(heads.flows):
        own = slice(place // 2, None)  # R and S do not model u

        def layers(x, weights=flow.averaged()):  # noqa: B008
            activation = F.silu if network == "damped" else F.relu
            return F.linear(activation(F.linear(activation(F.linear(x, *weights[:2])), *weights[2:4])), *weights[4:])

        def field(x, t, layers=layers, own=own):
            if network == "mlp":
                return layers(torch.cat([x, t, context], 1))
            damping = Damping(x, t, heads.signs[own])
            return damping.field(layers(damping.inputs(context)))

        times = [1 - time ** (2 if network == "damped" else 1) for time in even_times(3)]
        logs.append(log_density(by_autograd(field), points[place, :, own], times, "euler"))
    together = heads.log_ratio(points, batch.y, batch.noise, "euler")
    torch.testing.assert_close(together, logs[0] - logs[1] - logs[2] + logs[3], rtol=1e-3, atol=1e-3)
