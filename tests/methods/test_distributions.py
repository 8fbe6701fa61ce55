"""Whole predictive distributions of a numeric label: the generator, the metrics, and what a user gets."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from platform import evaluate, pick, predict, sweep
from tests.helpers import ROLES, cohort_of
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS
from trainables.methods.cicfm.generators.label_scale import LabelScale
from trainables.metrics.distribution import LEVELS
from trainables.metrics.panel import Panel, Scores
from trainables.trees.shared import with_trees
from trainables.trial import Runner

QUICK = {"steps": 200, "batch_size": 128, "checks": 2, "head_width": 16, "ode_steps": 4}


def costs(rows=3000):
    """Half of the people cost nothing, and the others' costs are log-normal."""
    rng = np.random.default_rng(0)
    sex, (lab, visits, noise) = rng.integers(0, 2, rows), rng.normal(size=(3, rows))
    cost = (rng.logistic(size=rows) < visits) * np.exp(5 + 0.4 * lab + 0.4 * noise)
    return pd.DataFrame({"lab": lab, "visits": visits, "sex": sex, "outcome": cost.round(2)})


def test_the_metrics_are_those_of_a_known_distribution():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 40_000)
    y, predicted_spread = rng.normal(size=len(group)), np.where(group, 0.5, 1.0)
    panel = Panel(y, group[:, None], ["g"], 0, np.zeros((len(y), 0)), 10)
    scores = Scores(np.zeros((len(y), 1)), np.zeros(len(y)), {}, predicted_spread[:, None] * stats.norm.ppf(LEVELS))
    found = {name: value[0] for name, value in panel.score_metrics(scores).items()}
    z = y / predicted_spread
    crps = predicted_spread * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    narrow = 2 * stats.norm.cdf(1.645 / 2) - 1
    assert found["crps"] == pytest.approx(crps.mean(), rel=0.015)
    assert panel.group_metrics(scores)[0]["coverage"][1:, 0] == pytest.approx([0.9, narrow], abs=0.01)
    assert found["coverage_gap"] == found["coverage_gap.g"] == pytest.approx(0.9 - narrow, abs=0.015)
    assert found["width_gap"] == pytest.approx(1.645, abs=1e-3)


def test_ranks_make_a_label_normal_and_give_a_shared_value_back_exactly():
    data = prepare(cohort_of(costs()))[0]
    scale, labels = LabelScale("ranks", data.shape), torch.tensor(data.y)
    scale.fit(labels)
    standardised = ((labels - data.shape.label_mean) / data.shape.label_scale).float()
    normal = scale.to_normal(standardised, torch.rand(len(labels), generator=torch.Generator().manual_seed(0)))
    assert stats.kstest(normal, "norm").pvalue > 0.1
    back = scale.to_label(normal)
    assert (back[labels == 0] == 0).double().mean() > 0.99
    assert (back - labels).abs().median() < 1
    assert scale.to_label(torch.tensor([-9.0, 9.0])).tolist() == [0, labels.max()]


def test_the_flow_beats_gaussian_heads_on_a_mass_at_zero():
    runner = Runner(with_trees(prepare(cohort_of(costs()))[0]), "cpu")
    options = QUICK | {"lam": 0, "penalise_interval": False}
    flow = runner.train("cicfm", **options).results.mean("test", "crps")
    for scale in ("linear", "log"):
        rival = runner.train("cicfm", generator="gaussian", label_scale=scale, **options)
        assert flow < 0.92 * rival.results.mean("test", "crps")


@pytest.mark.slow
def test_the_penalty_acts_on_the_interval_where_the_mean_shows_no_gap():
    """The groups share a mean and differ in spread, and `height` tells which group a row is in."""
    rng = np.random.default_rng(0)
    sex, (lab, noise) = rng.integers(0, 2, 3000), rng.normal(size=(2, 3000))
    spread = np.where(sex, 1.5, 0.5)
    frame = pd.DataFrame({"lab": lab, "height": rng.normal(3 * sex), "sex": sex, "outcome": 0.3 * lab + spread * noise})
    runner = Runner(with_trees(prepare(cohort_of(frame))[0]), "cpu")
    both, mean_alone = (runner.train("cicfm", lam=10, penalise_interval=on, **QUICK) for on in (True, False))
    assert both.results.mean("test", "width_gap") < 0.5 * mean_alone.results.mean("test", "width_gap")
    stored = pd.read_parquet(io.BytesIO(both.files[PREDICTIONS])).filter(like="quantile.")
    assert stored.shape[1] == len(LEVELS) and (np.diff(stored) >= 0).all()


def test_intervals_of_costs_cover_and_are_never_negative(tmp_path):
    frame = costs().query("outcome > 0")
    space = {"objectives": ["crps", "width_gap"], "seeds": 2, "methods": {"cicfm": QUICK | {"lam": 0.1}, "plain": {}}}
    sweep.run(space, frame[:1200], out=tmp_path / "run", executor="local", **ROLES)
    new = costs(9000).query("outcome > 0")[1500:]
    for method in ("cicfm", "plain"):
        pick.run(tmp_path / "run", trial=f"{method}-0000", out=tmp_path / method)
        found, y = predict.run(tmp_path / method, new, interval=0.9), new["outcome"].to_numpy()
        coverage = ((found["low"] <= y) & (y <= found["high"])).mean()
        assert found["low"].min() >= frame["outcome"].min() and coverage == pytest.approx(0.9, abs=0.035)
        measured = evaluate.run(tmp_path / method, new).metrics["value"]
        assert measured["coverage"] == pytest.approx(coverage, abs=1e-3)
