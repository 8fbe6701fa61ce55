"""CI-CFM at work: its draws, its penalty and its averaging."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from tests.helpers import cohort_of
from trainables.contract import scores
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import World
from trainables.data.prepare import prepare
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.training.loop import build, scoring_batch
from trainables.trees.shared import with_trees
from trainables.trial import Runner


def runner_on(cohort):
    return Runner(with_trees(prepare(cohort)[0]), "cpu")


def validation(runner, metric, method="cicfm", seeds=1, **settings):
    return runner.train(method, seeds, **settings).results.mean("val", metric)


@pytest.fixture(scope="module")
def simulated():
    return runner_on(load_cohort(data_spec({"name": "simulation", "rows": 3000, "split_seed": 100})))


@pytest.mark.parametrize("generator", ["endpoint", "distribution", "velocity"])
def test_a_single_draw_has_root_two_times_the_error_of_the_mean(generator):
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    frame = pd.DataFrame({"x": x, "sex": rng.integers(0, 2, 6000), "outcome": x + rng.normal(0, 0.8, 6000)})
    runner = Runner(prepare(cohort_of(frame))[0], "cpu")
    options = {
        "generator": generator,
        "encoder": "mlp",
        "end_to_end": True,
        "lam": 0,
        "penalise_interval": False,
        "head_width": 2,
    }
    options |= {"ode_steps": 6, "solver": "heun", "steps": 80, "lr": 0.01, "checks": 1}
    rmse = {kind: validation(runner, "rmse", prediction=kind, **options) for kind in ("mean", "sample")}
    assert rmse == pytest.approx({"mean": 0.8, "sample": 0.8 * np.sqrt(2)}, rel=0.08)


def test_a_records_draw_does_not_depend_on_its_place(simulated):
    world, shape = simulated.data.world, simulated.data.shape
    model = build(
        MethodRef("cicfm"), {"prediction": "sample", "encoder": "summary"}, shape, torch.device("cpu"), 0
    ).eval()
    drawn = []
    for order in (np.arange(200), np.arange(200)[::-1].copy()):
        rows = Rows(World(world.x[order], world.groups[order]), shape, torch.device("cpu"))
        drawn.append(model.score(scoring_batch(rows, torch.arange(200), 0))[order])
    torch.testing.assert_close(*drawn)
    assert 0.3 < (drawn[0] > 0).float().mean() < 0.7  # untrained, it tosses a fair coin for each record


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("cicfm", {"lam": 2}),  # here the flows press about twice as hard as the histograms
        ("cicfm_histogram", {"generator": "none"}),
        ("cicfm", {"estimator": "velocity", "ema_beta": 0.99}),
        pytest.param("cicfm", {"estimator": "likelihood", "ode_steps": 4, "ema_beta": 0.99}, marks=pytest.mark.slow),
        ("mmd", {}),
    ],
)
def test_the_penalty_lowers_the_gap(method, settings, simulated):
    free, fair = simulated.train("plain").results, simulated.train(method, **{"lam": 5} | settings).results
    assert fair.mean("val", "eo_ks") < 0.4 * free.mean("val", "eo_ks")
    assert fair.mean("val", "auroc") > free.mean("val", "auroc") - 0.12


@pytest.mark.parametrize("method", ["cicfm", "cicfm_histogram"])
def test_no_beta_undoes_the_penalty(method, simulated):
    options = {"lam": 5, "warmup": 0.05, "seeds": 4}
    gaps = [validation(simulated, "eo_ks", method, ema_beta=beta, **options) for beta in (0, 0.9, 0.99)]
    assert max(gaps) < 1.25 * gaps[0]


@pytest.mark.parametrize("method", ["cicfm", "cicfm_histogram"])
def test_averaging_pays_with_small_batches_and_a_small_group(method):
    rng = np.random.default_rng(0)
    small, x = rng.random(20_000) < 0.05, rng.normal(size=(20_000, 2))
    x[:, 0] += 1.5 * small
    frame = pd.DataFrame(x).add_prefix("x").assign(sex=small, outcome=rng.logistic(size=20_000) < 1.2 * x.sum(1) - 0.5)
    runner = Runner(prepare(cohort_of(frame, fractions=[4, 5, 1]))[0], "cpu")
    options = {"encoder": "mlp", "end_to_end": True, "lam": 1, "batch_size": 64, "steps": 150, "lr": 0.01, "checks": 1}
    none, averaged = (runner.train(method, 6, ema_beta=beta, **options).results for beta in (0, 0.99))
    gaps = [results.values("val", "eo_ks") for results in (averaged, none)]
    assert stats.ttest_rel(*gaps, alternative="less").pvalue < 0.01
    assert averaged.mean("val", "auroc") > none.mean("val", "auroc") - 0.02


def test_a_gap_bounds_the_threshold_and_leaves_the_scores_alone(simulated):
    free, bounded = (simulated.train("cicfm", lam=0.1, gap=gap) for gap in (None, 0.03))
    assert bounded.results.mean("val", "eo_max") <= 0.03 < free.results.mean("val", "eo_max")
    np.testing.assert_array_equal(scores(bounded), scores(free))
