import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.linear_model import LogisticRegression
from torch_geometric.nn import GATConv

from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.encoders.gat import SparseGATConv
from trainables.methods.sifair.bound import BIASED_TO_FAIR, check_bound, learned_fields
from trainables.methods.sifair.classifier import Classifier
from trainables.methods.sifair.disentangle import Disentangle, Layout
from trainables.methods.sifair.mixture import Mixture, MixtureInterpolant
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.transport import by_jumps, by_ode, by_sde
from trainables.tensors.links import Links
from trainables.trial import Runner

SCHEDULES = [Schedule("constant"), Schedule("linear"), Schedule("cosine"), Schedule("adaptive", torch.tensor(1.4))]


@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda schedule: schedule.kind)
@pytest.mark.parametrize("sampler", ["ode", "sde", "jump"])
def test_exact_fields_reach_the_target(schedule, sampler):
    torch.manual_seed(0)
    truth = MixtureInterpolant(Mixture((1.0,), (-1.0,), (1.2,)), Mixture((1.0,), (2.0,), (0.5,)), schedule)
    x, times = truth.start.sample(8000), torch.linspace(0, 1, 301, dtype=torch.float64)

    def fields(x, t):
        return truth.at(x, t)[1:]

    if sampler == "sde":
        end = by_sde(fields, schedule, x, times, 0.5, torch.randn(300, len(x)))
    else:
        end = (by_ode if sampler == "ode" else by_jumps)(fields, schedule, x, times)
    assert stats.kstest(end, stats.norm(2, 0.5).cdf).statistic < 0.025


def test_the_velocity_alone_misses_the_target():
    truth = MixtureInterpolant(
        Mixture((1.0,), (0.0,), (2.0,)), Mixture((1.0,), (0.0,), (0.3,)), Schedule("constant", 2)
    )
    end = by_ode(
        lambda x, t: (truth.at(x, t)[1], 0 * x), truth.schedule, torch.tensor([2.0]), torch.linspace(0, 1, 301)
    )
    assert end.item() > 0.45  # one deviation should go to one deviation, 0.3


@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda schedule: schedule.kind)
def test_gamma_gamma_dot_is_half_the_derivative_of_gamma_squared(schedule):
    t = torch.linspace(0, 1, 11, requires_grad=True)
    assert torch.allclose(
        torch.autograd.grad(schedule.gamma2(t).sum(), t)[0] / 2, schedule.gamma_gamma_dot(t), atol=1e-6
    )


def test_the_corrected_bound_holds_for_learned_fields():
    for _, fields in learned_fields(300, 3):
        for eps in (0.02, 0.1, 0.5):
            check = check_bound(fields, eps)
            assert 0 < check.kl < check.corrected


def test_exact_fields_have_no_kl():
    check = check_bound(lambda x, t: BIASED_TO_FAIR.at(x, t)[1:], 0.1)
    assert abs(check.kl) < 1e-5 and check.corrected == 0


def test_the_printed_bound_can_fail():
    """Errors in v and s that push the same way throughout leave no slack for a factor of two."""
    wide = Mixture((1.0,), (0.0,), (0.2,))
    truth = MixtureInterpolant(wide, wide, Schedule("constant", 0.1))

    def fields(x, t):
        _, v, s = truth.at(x, t)
        return v + 0.02, s + 0.02 / 0.05

    check = check_bound(fields, 0.05, truth)
    assert check.printed < check.kl < check.corrected


@pytest.mark.parametrize("width", [3, 7])
def test_the_sparse_layer_is_pygs(width, device):
    torch.manual_seed(0)
    edges = torch.combinations(torch.arange(12))[torch.rand(66) < 0.3].T.to(device)
    ours, theirs = SparseGATConv(5, width).to(device), GATConv(5, width).to(device)
    theirs.load_state_dict(ours.state_dict())
    x = torch.randn(13, 5, device=device)
    outputs = ours(x, Links(edges, 13)), theirs(x, torch.cat([edges, edges.flip(0)], 1))
    assert torch.allclose(*outputs, atol=1e-5)
    gradients = [
        torch.autograd.grad(o.sin().sum(), list(m.parameters())) for o, m in zip(outputs, (ours, theirs), strict=True)
    ]
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))


def test_the_unbiased_part_is_white_and_does_not_covary_with_the_attribute():
    torch.manual_seed(0)
    attribute = torch.eye(3)[torch.randint(3, (2000,))]
    s = torch.randn(2000, 6) + attribute @ torch.randn(3, 6)
    disentangle = Disentangle(Layout(2, 3, 4, 0), 6)
    disentangle.fit(s, attribute)
    biased, _, unbiased = disentangle(s, attribute, s[:, :0]).split([2, 3, 4], 1)
    assert (unbiased.T @ attribute / 2000).abs().max() < 1e-4 < 0.1 < (biased.T @ attribute / 2000).abs().max()
    assert torch.allclose(torch.cat([biased, unbiased], 1).T.cov(), torch.eye(6), atol=0.01)


def test_the_classifier_is_ridge_logistic_regression(graph_data):
    torch.manual_seed(0)
    x = torch.randn(500, 4)
    y = (x[:, 0] + torch.randn(500) > 0.5).long()
    classifier = Classifier(4, graph_data.shape)
    classifier.fit(x, y, 0.01 * torch.eye(4))
    expected = LogisticRegression(C=1 / (0.01 * 500), tol=1e-8).fit(x, y).decision_function(x)
    assert np.allclose(classifier(x)[:, 0], expected, atol=1e-2)


def test_training_on_shift_lowers_the_true_cpd_and_smoothing_lowers_snd():
    spec = data_spec({"name": "gaussian_graph", "nodes": 2000, "degree": 10, "split_seed": 100})
    runner = Runner(prepare(load_cohort(spec), graph=True)[0], "cpu")

    def val(**settings):
        return runner.train("sifair", backbone_steps=30, invariance=0, **settings).details["results"][0]

    neither = val(counterfactual_weight=0, smoothing=0)
    assert val(counterfactual_weight=1, smoothing=0)["cpd_true"] < 0.9 * neither["cpd_true"]
    assert val(counterfactual_weight=0, smoothing=0.9)["snd"] < 0.9 * neither["snd"]
