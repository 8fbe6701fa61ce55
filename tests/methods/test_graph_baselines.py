"""Each fair graph network narrows the gap that it aims at, on a graph where that gap is planted."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import cohort_of
from trainables.data.prepare import prepare
from trainables.methods.registry import METHODS
from trainables.trial import Runner


@pytest.fixture(scope="module")
def runner():
    """The label follows `skill` and sex. `height` gives sex away, and so do the edges, which link near nodes."""
    rng = np.random.default_rng(0)
    male, skill, noise = rng.random(1000) < 0.5, rng.normal(size=1000), rng.normal(size=(1000, 3))
    frame = pd.DataFrame(noise, columns=list("abc")).assign(
        sex=np.where(male, "m", "f"),
        skill=skill,
        height=rng.normal(1.5 * male),
        outcome=rng.logistic(size=1000) < 2 * skill + 3 * male - 1.5,
    )
    return Runner(prepare(cohort_of(frame, edges="knn", fractions=(0.5, 0.4, 0.1)), graph=True)[0], "cpu")


def validated(runner, method, backbone, **settings):
    outcome = runner.train(method, backbone=backbone, width=16, steps=60, batch_size=256, **settings)
    assert not outcome.error
    return outcome.results.on("val")[0]


@pytest.mark.parametrize("backbone", ["gat", "sign"])
@pytest.mark.parametrize(
    ("method", "gap", "off", "on", "share_left"),
    [
        ("fairgnn", "dp", {"alpha": 0, "beta": 0}, {"alpha": 10}, 0.5),
        ("causalgnn", "cpd", {"counterfactual_weight": 0}, {"counterfactual_weight": 1}, 0.3),
        ("causalgnn", "snd", {"counterfactual_weight": 0}, {"counterfactual_weight": 0, "smoothing": 1}, 0.7),
    ],
)
def test_each_penalty_narrows_its_gap(method, gap, off, on, share_left, backbone, runner):
    before, after = (validated(runner, method, backbone, **settings) for settings in (off, on))
    assert before[gap] > 0.1
    assert after[gap] < share_left * before[gap] and after["auroc"] > 0.7


@pytest.mark.parametrize("backbone", ["gat", "sign"])
def test_nifty_narrows_the_change_under_a_flipped_attribute(backbone, runner):
    plain, nifty = (validated(runner, method, backbone) for method in ("gat", "nifty"))
    assert plain["cpd_flip"] > 0.15
    assert nifty["cpd_flip"] < 0.1 * plain["cpd_flip"] and nifty["auroc"] > 0.7


def test_fairgnn_keeps_its_adversary_from_guessing_the_attribute(runner):
    ignored, opposed = (runner.train("fairgnn", backbone="sign", steps=100, alpha=0, beta=beta) for beta in (0, 1))
    assert ignored.curves[-1]["adversary_loss"] < 0.5  # a coin has log 2, which is 0.69
    assert opposed.curves[-1]["adversary_loss"] > 0.65


def test_every_graph_method_with_a_paper_states_departures_that_follow_its_backbone(graph_data):
    for name in ("gat", "gat_smoothed", "fairgnn", "nifty", "causalgnn", "bridge"):
        on_gat, on_gcn = (METHODS[name][1](backbone=each).departures(graph_data.shape) for each in ("gat", "gcn"))
        assert on_gat[:-1] == on_gcn and "GAT has one head" in on_gat[-1]
        assert bool(on_gcn) == (not name.startswith("gat"))
