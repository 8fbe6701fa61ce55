"""A gap whose ideal is 1 needs only its line in `METRICS`: what reads it mirrors what reads a difference."""

import numpy as np
import pytest

from platform.fronts.intervals import metric_interval
from platform.fronts.pareto import Box
from trainables.jobs.pruning import Rival
from trainables.metrics.names import METRICS, Metric


@pytest.fixture(autouse=True)
def ratio(monkeypatch):
    monkeypatch.setitem(METRICS, "ratio", Metric("Ratio", "group", "decisions", maximise=True))


def test_its_interval_mirrors_a_differences():
    gaps = np.abs(np.random.default_rng(0).normal(0.05, 0.03, (3, 201)))
    value, low, high = metric_interval("dp", gaps)
    assert metric_interval("ratio", 1 - gaps) == pytest.approx((1 - value, 1 - high, 1 - low))


def test_its_hypervolume_is_a_differences():
    of_gap = Box(np.array([-0.5, 1]), np.array([-1.0, 0])).with_gaps([0.9, 0.2], ["accuracy", "dp"])
    of_ratio = Box(np.array([-0.5, 0]), np.array([-1.0, -1])).with_gaps([0.9, 0.8], ["accuracy", "ratio"])
    volume = of_ratio.volume(np.array([[-0.8, -0.95]]))
    assert volume == pytest.approx(of_gap.volume(np.array([[-0.8, 0.05]])))
    assert volume == pytest.approx(0.3 / 0.5 * 0.17 / 0.22)


def test_a_rival_must_close_a_share_of_its_distance_from_one():
    rival = Rival("rival", {"accuracy": 0.9, "ratio": 0.9})
    assert rival.plainly_beats({"accuracy": 0.8, "ratio": 0.8})
    assert not rival.plainly_beats({"accuracy": 0.8, "ratio": 0.89})
