"""SI-Fair's losses and sampler against its formulas, written out for one node at a time."""

import math
from dataclasses import replace

import pytest
import torch

from trainables.methods.registry import MethodRef
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.target import TARGET_NOISE
from trainables.rows import Batch, Rows
from trainables.tensors.noise import Noise
from trainables.training.loop import build

CPU = torch.device("cpu")
SIGMAS = {
    "constant": lambda t: 1.0,
    "linear": lambda t: 1 - 0.8 * t,
    "cosine": lambda t: 0.5 + 0.5 * math.cos(math.pi * t),
}


def noise():
    return Noise([7], 3, CPU)


def model_and_batch(data, method, **settings):
    """A small model with random weights, and six training nodes."""
    rows = Rows.of(data, CPU)
    model = build(MethodRef(method), {"width": 5, "backbone_width": 4} | settings, data.shape, CPU, 0).eval()
    model.parent.requires_grad_(False)
    torch.manual_seed(0)
    with torch.no_grad():
        for weight in model.fields.parameters():
            weight.normal_(0, 0.3)
        extras = model.prepare(rows)
    return model, Batch(rows, rows.train[:6], noise(), extras=extras)


def gamma(t, sigma):
    """Equation 16."""
    return math.sqrt(t * (1 - t)) * SIGMAS[sigma](t)


def paper_fields(model, t, x):
    """v^S(t, S^u, C), v^A(t, S^b, A) and s(t, x) of one state. The networks read t as 4t − 2."""
    fields, removed, time = model.fields, model.layout.removed, torch.tensor([4 * t - 2])
    inputs = [torch.cat([part, time]) for part in (x[removed:], x[:removed], x)]
    return fields.structural(inputs[0]), fields.sensitive(inputs[1]), fields.score(inputs[2])


def printed_losses(model, batch, sigma):
    """Equations 12, 13 and 15, the last without λ_d. The draws are those that `noise` gives the model."""
    count, size, draws, table = len(batch), model.layout.size, noise(), batch.extras
    worlds = (draws.uniform(count) * (table["x0"].shape[1] - 1)).long()
    blur, times, z = draws.normal(count, size), draws.uniform(count).tolist(), draws.normal(count, size)
    l_v = l_s = l_d = 0
    for i, (place, t) in enumerate(zip(batch["place"], times, strict=True)):
        x0, x1 = table["x0"][place, worlds[i]], table["x1"][place, worlds[i]] + TARGET_NOISE * blur[i]
        v_s, v_a, s = paper_fields(model, t, (1 - t) * x0 + t * x1 + gamma(t, sigma) * z[i])
        v = v_s + v_a
        weight = 1 if model.settings.score_loss == "printed" else gamma(t, sigma) ** 2
        l_v += (v.dot(v) / 2 - (x1 - x0).dot(v)) / count
        l_s += weight * (s.dot(s) / 2 + z[i].dot(s) / gamma(t, sigma)) / count
        l_d += v_s.dot(v_a).abs() / count
    return l_v, l_s, l_d


@pytest.mark.parametrize("score_loss", ["printed", "denoiser"])
@pytest.mark.parametrize("sigma", SIGMAS)
def test_the_papers_loss_and_its_gradient_are_equations_11_to_15_with_adams_decay(sigma, score_loss, graph_data):
    model, batch = model_and_batch(graph_data, "sifair_paper", sigma=sigma, eps0=0.3, score_loss=score_loss)
    l_v, l_s, l_d = printed_losses(model, batch, sigma)
    times = [1e-6 + (1 - 2e-6) * k / 1000 for k in range(1001)]
    diffusions = [gamma(t, sigma) * (gamma(t + 1e-9, sigma) - gamma(t - 1e-9, sigma)) / 2e-9 for t in times]
    expected = l_v + max((eps - 0.3) ** 2 for eps in diffusions) * l_s + 0.1 * l_d

    found, weights = model.loss(batch), list(model.fields.parameters())
    assert torch.allclose(torch.stack([found["velocity_loss"], found["score_loss"]]), torch.stack([l_v, l_s]), 1e-4)
    gradients = [torch.autograd.grad(loss, weights) for loss in (found["loss"], expected)]
    for weight, ours, printed in zip(weights, *gradients, strict=True):
        assert torch.allclose(ours, printed + 5e-4 * weight, rtol=2e-3, atol=2e-5)


def test_sigma_adapts_to_the_validation_losses_once_in_each_epoch_of_the_second_half(graph_data):
    settings = {"epochs": 4, "adapt_alpha": 0.4, "adapt_beta": 0.05, "adapt_eta": 0.5}
    model, batch = model_and_batch(graph_data, "sifair_paper", **settings)
    steps = model.settings.total_steps(graph_data.shape.train_rows)
    assert set(batch.extras["validation"].tolist()) <= set(batch.all.val.tolist())
    l_v, l_s, _ = printed_losses(model, batch.at(batch.extras["validation"]), "constant")
    expected = 1 + 0.4 * math.tanh(0.05 * (l_v - 0.5 * l_s).item())

    found = []
    for step in range(steps):
        model.train().adjustment.fill_(1)
        found.append(model.loss(replace(batch, noise=noise(), progress=(step + 1) / steps))["sigma"].item())
    assert 0.01 < abs(expected - 1) < 0.39
    assert found == pytest.approx([expected if step in (steps / 2, steps * 3 / 4) else 1 for step in range(steps)])


@pytest.mark.parametrize("eps0", [0, 0.2])
def test_the_papers_transport_is_algorithm_3(eps0, graph_data):
    model, batch = model_and_batch(graph_data, "sifair_paper", eps0=eps0, transport_steps=5)
    paths = model.path_noise(batch)
    ends = model.transport(batch.all, batch.index, paths)
    for node, x, end in zip(batch.index, model.start(batch.all, batch.index), ends, strict=True):
        for step in range(5):
            v_s, v_a, s = paper_fields(model, step * 0.2, x)
            x = x + (v_s + v_a + eps0 * s) * 0.2 + math.sqrt(2 * eps0 * 0.2) * paths[step, 0, node]
        assert torch.allclose(end, x, atol=1e-5)


def test_our_loss_is_the_endpoints_squared_error_with_equation_9s_two_constraints(graph_data):
    model, batch = model_and_batch(graph_data, "sifair", consistency=3, lipschitz=0.5)
    count, size, draws, table = len(batch), model.layout.size, noise(), batch.extras
    worlds = 1 + (draws.uniform(count) * (table["x0"].shape[1] - 2)).long()
    blur, times, z = draws.normal(count, size), draws.uniform(count).tolist(), draws.normal(count, size)
    expected = 0
    for i, (place, t) in enumerate(zip(batch["place"], times, strict=True)):
        ends = []
        for slot in (0, worlds[i], -1):  # the node, a counterfactual, and a similar node
            x0, x1 = table["x0"][place, slot], table["x1"][place, slot] + TARGET_NOISE * blur[i]
            at = model.fields.given(table["context"][place, slot], model.spread, model.schedule)
            v, _ = at((1 - t) * x0 + t * x1 + gamma(t, "cosine") * z[i], torch.tensor(t))
            ends.append(x0 + v)
            expected += (v - (x1 - x0)).square().sum() / 3
        expected += 3 * (ends[0] - ends[1]).square().sum() + 0.5 * (ends[0] - ends[2]).square().sum()
    assert torch.isclose(model.loss(batch)["loss"], expected / (count * size), rtol=1e-4)


def test_the_cosine_gamma_is_above_zero_at_the_latest_time_that_can_be_drawn():
    t = 1 - 2**-24
    expected = t * (1 - t) * (math.pi / 2 * (1 - t)) ** 4
    assert Schedule("cosine").gamma2(torch.tensor(t)).item() == pytest.approx(expected, rel=1e-4, abs=0)
