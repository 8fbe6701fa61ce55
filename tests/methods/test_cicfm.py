import numpy as np
import pandas as pd
import pytest

from tests.helpers import cohort_of
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.data.trees import Trees
from trainables.trial import Runner


def runner_on(cohort):
    data = prepare(cohort)[0]
    return Runner(Trees.fit(data).attach(data), "cpu")


def test_a_single_draw_has_root_two_times_the_error_of_the_mean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    runner = runner_on(
        cohort_of(pd.DataFrame({"x": x, "sex": rng.integers(0, 2, 6000), "outcome": x + rng.normal(0, 0.8, 6000)}))
    )
    options = {"lam": 0, "ode_steps": 12, "solver": "heun", "steps": 100, "batch_size": 256}
    rmse = {p: runner.train("cicfm", prediction=p, **options).details["results"][0]["rmse"] for p in ("mean", "sample")}
    assert rmse == pytest.approx({"mean": 0.8, "sample": 0.8 * np.sqrt(2)}, rel=0.07)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("cicfm", {}),
        ("cicfm", {"estimator": "velocity"}),
        ("cicfm", {"estimator": "likelihood", "ode_steps": 4}),
        ("mmd", {}),
    ],
)
def test_the_penalty_lowers_the_gap(method, settings):
    runner = runner_on(load_cohort(data_spec({"name": "simulation", "rows": 3000, "split_seed": 100})))
    free = runner.train("plain").details["results"][0]
    fair = runner.train(method, lam=5, **settings).details["results"][0]
    assert fair["eo_ks"] < 0.4 * free["eo_ks"]
    assert fair["auroc"] > free["auroc"] - 0.12


def test_a_gap_bounds_the_threshold_and_leaves_the_scores_alone():
    runner = runner_on(load_cohort(data_spec({"name": "simulation", "rows": 3000, "split_seed": 100})))
    free, bounded = (runner.train("cicfm", lam=0.1, gap=gap).details["results"][0] for gap in (None, 0.03))
    assert bounded["eo_max"] <= 0.03 < free["eo_max"]
    assert bounded["auroc"] == free["auroc"]
