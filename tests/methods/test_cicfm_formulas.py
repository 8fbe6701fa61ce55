"""Each of CI-CFM's losses against its formula, written out row by row."""

import math
from dataclasses import replace

import pytest
import torch

from tests.methods.test_cicfm_paper import model_and_batch, settings_for
from tests.methods.test_estimators import problem
from trainables.methods.cicfm import cell_flows
from trainables.methods.cicfm.cell_flows import FIRST, LAST, STRENGTH, CellFlows
from trainables.methods.cicfm.heads import Damping
from trainables.methods.cicfm.settings import CicfmPaperSettings, CicfmSettings
from trainables.tensors.noise import Noise
from trainables.training.loop import scoring_batch

ROWS, STEPS, LAM, BETA = 6, 3, 0.7, 0.9


class RecordedNoise(Noise):
    """Keeps its draws, and drops nothing out."""

    def __init__(self):
        super().__init__([0], 0, torch.device("cpu"))
        self.draws = []

    def _draw(self, kind, shape):
        self.draws.append(super()._draw(kind, shape))
        return self.draws[-1]

    def dropout(self, x, rate):
        return x


def head_field(head, x, t, context):
    first, second, last = head.network[::2]
    return last(second(first(torch.cat([x, t, context])).relu()).relu())


def head_log_density(head, x, context, probe):
    """Euler steps from t = 1 back to 0, with Hutchinson's estimate of the divergence from the whole Jacobian."""
    integral = 0
    for step in range(STEPS):
        t = torch.tensor([1 - step / STEPS])
        jacobian = torch.func.jacrev(head_field, 1)(head, x, t, context)
        integral = integral + probe @ jacobian @ probe / STEPS
        x = x - head_field(head, x, t, context) / STEPS
    return torch.distributions.Normal(0, 1).log_prob(x).sum() - integral


def algorithm_1(model, batch, draws):
    """The generator's loss, the mean of δ_joint − δ_marg, and the heads' flow-matching loss."""
    y0, t, jitter, shuffle, probes, sources, head_t = draws
    generator, heads, h = model.generator, [flow.live for flow in model.estimator.heads.flows], model.encoder(batch)

    def v(y_t, h, t):
        return generator.last(generator.second(generator.first(torch.cat([y_t, h, t])).relu()).relu())

    partner = {}
    for label in (0, 1):
        rows = [i for i in range(ROWS) if batch.y[i] == label]
        partner |= zip(rows, sorted(rows, key=lambda i: shuffle[i]), strict=True)
    z, cfm, delta, matching = 2 * batch.attribute[:, :1] - 1, 0, 0, 0
    for i in range(ROWS):
        y1, context = 2.0 * batch.y[i, None] - 1, torch.eye(2)[batch.y[i]]
        cfm = cfm + ((v((1 - t[i]) * y0[i] + t[i] * y1, h[i], t[i]) - (y1 - y0[i])) ** 2).sum()
        prediction, permuted = y0[i], z[partner[i]] + 0.05 * jitter[i]
        for step in range(STEPS):
            prediction = prediction + v(prediction, h[i], torch.tensor([step / STEPS])) / STEPS
        points = [torch.cat([prediction, z[i]]), torch.cat([prediction, permuted]), z[i], permuted]
        for head, x, sign in zip(heads, points, (1, -1, -1, 1), strict=False):
            probe, source = torch.where(probes[0, i, -len(x) :] < 0.5, 1.0, -1.0), sources[i, -len(x) :]
            delta = delta + sign * head_log_density(head, x, context, probe)
            x_t = (1 - head_t[i]) * source + head_t[i] * x.detach()
            matching = matching + ((head_field(head, x_t, head_t[i], context) - (x.detach() - source)) ** 2).sum()
    return cfm / ROWS, delta / ROWS, matching / ROWS


def gradient(loss, module):
    found = torch.autograd.grad(loss, list(module.parameters()), retain_graph=True, materialize_grads=True)
    return torch.cat([part.flatten() for part in found])


@pytest.mark.parametrize(("heads", "training"), [(2, "both"), (4, "both"), (2, "flow_matching"), (2, "xi")])
def test_the_printed_loss_and_what_each_part_trains(heads, training, series_data):
    values = {"heads": heads, "head_training": training, "lam": LAM, "ema_beta": BETA, "ode_steps": STEPS}
    model, batch = model_and_batch(series_data, **values)
    batch = replace(batch, index=batch.index[:ROWS], noise=RecordedNoise(), progress=1.0)
    model.estimator.xi.fill_(0.5)
    loss = model.loss(batch)["loss"]

    unused = [torch.zeros(ROWS, 2), torch.zeros(ROWS, 1)] if training == "xi" else []  # by its flow matching
    cfm, delta, matching = algorithm_1(model, batch, batch.noise.draws + unused)
    xi = delta - (BETA * 0.5 + (1 - BETA) * delta.detach())
    torch.testing.assert_close(loss, cfm + LAM * xi + (0 if training == "xi" else matching))
    of_heads = {"both": matching + LAM * xi, "flow_matching": matching, "xi": LAM * xi}[training]
    for part, own in ((model.encoder, cfm + LAM * xi), (model.generator, cfm + LAM * xi), (model.estimator, of_heads)):
        torch.testing.assert_close(gradient(loss, part), gradient(own, part), rtol=1e-3, atol=1e-5)


def test_the_printed_weight_rises_once_an_epoch(series_data):
    settings = settings_for(CicfmPaperSettings, series_data.shape, epochs=50, lam=LAM)
    printed = [LAM * min(1, epoch / 10) for epoch in range(1, 51) for _ in range(32)]
    assert [settings.weight((step + 1) / 1600) for step in range(1600)] == pytest.approx(printed)
    assert settings.weight(torch.arange(1, 1601) / 1600).tolist() == pytest.approx(printed)


def test_a_cells_flow_has_the_least_flow_matching_loss(series_data):
    rows, u = problem(series_data, 1.0)
    flows = CellFlows(CicfmSettings(head_width=6), rows.shape).eval()
    found = flows(u[:300], scoring_batch(rows, rows.train[:300], 0)).head_loss

    batch = scoring_batch(rows, rows.train[:300], 0)
    (cells, _), (n, t, _), expected = flows.quantiles(u[:300], batch), flows.paths(1, batch), 0
    for place, x in enumerate(cells):
        own = u[:300][2 * batch.y + batch.groups[:, 0] == place]
        assert x.unique().equal(own.unique())
        damping = Damping((1 - t) * n + t * x, t)

        def loss(layer, damping=damping, x=x):
            return (damping.field(flows.hidden(damping) @ layer[:, None]) - (x - n)).square().mean()

        def with_ridge(layer):
            return loss(layer) + cell_flows.PENALTY_RIDGE * layer.square().sum()

        start = torch.zeros(6)
        slope, curvature = torch.func.grad(with_ridge)(start), torch.func.jacrev(torch.func.grad(with_ridge))(start)
        expected += loss(-curvature.inverse() @ slope) / 4  # one Newton step ends at a quadratic's minimum
    torch.testing.assert_close(found, expected)


def test_the_flows_penalty_and_its_gradient_are_those_of_the_closed_form(series_data, monkeypatch):
    """Within each label, the groups' scores are N(±gap/2, 1)."""
    monkeypatch.setattr(cell_flows, "PENALTY_RIDGE", 1e-5)
    rows, _ = problem(series_data, 0)
    flows, gap = CellFlows(CicfmSettings(head_width=12), rows.shape).eval(), torch.tensor(0.6, requires_grad=True)
    flows.pairs = 2048  # the error of the fit adds to a squared gap, and falls with the points
    y, groups, u = rows.y[:2000], scoring_batch(rows, rows.train[:2000], 0).groups, torch.zeros(2000, 1)
    for cell in range(4):
        inside = 2 * y + groups[:, 0] == cell
        u[inside, 0] = torch.special.ndtri((torch.arange(int(inside.sum())) + 0.5) / inside.sum())
    batches = [scoring_batch(rows, rows.train[:2000], seed) for seed in range(5)]
    found = sum(flows(u + gap * (groups - 0.5), batch).penalty for batch in batches) / 5

    x, t = torch.linspace(-6, 6, 601)[:, None], torch.linspace(FIRST, LAST, 50)
    p, q = (torch.distributions.Normal(t * m, t.hypot(1 - t)).log_prob(x) for m in (-gap / 2, gap / 2))
    exact = STRENGTH * (p.exp() * (math.log(2) + p - p.logaddexp(q))).sum(0).mean() * 0.02
    assert found.item() == pytest.approx(exact.item(), rel=0.1)
    assert torch.autograd.grad(found, gap)[0].item() == pytest.approx(
        torch.autograd.grad(exact, gap)[0].item(), rel=0.1
    )
