"""SI-Fair's samplers and its KL bound, against Gaussian mixtures whose fields are known."""

import numpy as np
import pytest
import torch
from scipy import stats

from trainables.data.catalog import data_spec
from trainables.data.source import open_source
from trainables.methods.sifair.bound import BIASED_TO_FAIR, check_by_sampling, check_on_line, learned_fields
from trainables.methods.sifair.mixture import LineComponent, MixtureInterpolant
from trainables.methods.sifair.schedule import Schedule
from trainables.methods.sifair.transport import Dynamics

SCHEDULES = [Schedule("constant"), Schedule("linear"), Schedule("cosine"), Schedule("adaptive", torch.tensor(1.4))]


def between_gaussians(start, end, schedule):
    """Each end is a mean and a deviation."""
    return MixtureInterpolant.on_line([LineComponent(1.0, *start)], [LineComponent(1.0, *end)], schedule)


@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda schedule: schedule.kind)
@pytest.mark.parametrize("sampler", ["ode", "sde", "constant sde", "jump"])
def test_exact_fields_reach_the_target(schedule, sampler):
    torch.manual_seed(0)
    truth = between_gaussians((-1.0, 1.2), (2.0, 0.5), schedule)
    x, times = truth.ends(8000)[0], torch.linspace(0, 1, 201, dtype=torch.float64)
    dynamics = Dynamics(truth.fields, schedule, constant_diffusion=sampler == "constant sde")
    if sampler.endswith("sde"):
        end = dynamics.by_sde(x, times, 0.5, torch.randn(200, len(x), 1))
    else:
        end = dynamics.by_ode(x, times) if sampler == "ode" else dynamics.by_jumps(x, times)
    assert stats.kstest(end[:, 0], stats.norm(2, 0.5).cdf).statistic < 0.025


def test_the_printed_drift_misses_the_target():
    truth = between_gaussians((0.0, 2.0), (0.0, 0.3), Schedule("constant", 2))
    one_deviation, times = torch.tensor([[2.0]], dtype=torch.float64), torch.linspace(0, 1, 301, dtype=torch.float64)
    assert Dynamics(truth.fields, truth.schedule).by_ode(one_deviation, times).item() == pytest.approx(0.3, abs=0.02)
    assert Dynamics(truth.fields, truth.schedule, printed_drift=True).by_ode(one_deviation, times).item() > 0.45


@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda schedule: schedule.kind)
def test_gamma_gamma_dot_is_half_the_derivative_of_gamma_squared(schedule):
    t = torch.linspace(0, 1, 11, requires_grad=True)
    assert torch.allclose(
        torch.autograd.grad(schedule.gamma2(t).sum(), t)[0] / 2, schedule.gamma_gamma_dot(t), atol=1e-6
    )


def test_the_corrected_bound_holds_for_learned_fields():
    for _, fields in learned_fields(150, 2):
        for eps in (0.02, 0.1, 0.5):
            check = check_on_line(fields, eps)
            assert 0 < check.kl < check.corrected


def test_exact_fields_have_no_kl():
    check = check_on_line(BIASED_TO_FAIR.fields, 0.1)
    assert abs(check.kl) < 1e-5 and check.corrected == pytest.approx(0, abs=1e-12)


def test_the_printed_bound_can_fail():
    """Errors in v and s that push the same way throughout leave no slack for a factor of two."""
    truth = between_gaussians((0.0, 0.2), (0.0, 0.2), Schedule("constant", 0.1))

    def fields(x, t):
        v, s = truth.fields(x, t)
        return v + 0.02, s + 0.02 / 0.05

    check = check_on_line(fields, 0.05, truth)
    assert check.printed < check.kl < check.corrected


@pytest.mark.parametrize("eps", [0.1, 0.5])
def test_sampling_paths_finds_the_kl_that_the_fokker_planck_equation_gives(eps):
    def fields(x, t):
        v, s = BIASED_TO_FAIR.fields(x, t)
        return v + 0.3 * x.sin(), 0.9 * s

    solved, sampled = check_on_line(fields, eps), check_by_sampling(fields, eps, BIASED_TO_FAIR, ends=512)
    assert sampled.kl == pytest.approx(solved.kl, rel=0.2)
    assert sampled.corrected == pytest.approx(solved.corrected, rel=0.05)


def test_the_graphs_mixture_is_what_its_generator_draws():
    torch.manual_seed(0)
    table = open_source(data_spec({"name": "gaussian_graph", "nodes": 20_000, "degree": 1})).table
    columns = [2 * table.numbers("group").values - 1, *(table.numbers(f"x{n:02}").values for n in range(20))]
    generated, drawn = np.stack(columns), MixtureInterpolant.of_gaussian_graph().ends(20_000)[0].T.numpy()
    assert np.allclose(generated.mean(1), drawn.mean(1), atol=0.1)
    assert np.allclose(np.corrcoef(generated), np.corrcoef(drawn), atol=0.04)
