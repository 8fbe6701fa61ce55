"""The noise floor of every gap, against the gaps of perfectly fair models on fresh rows."""

import numpy as np
import pytest
from scipy.special import expit, ndtri

from trainables.metrics.distribution import LEVELS
from trainables.metrics.floor import noise_floor
from trainables.metrics.names import METRICS, WORST_GROUP, from_ideal
from trainables.metrics.panel import Panel, Scores

ROWS, SAMPLES = 1200, 60
GAPS = {name for name, own in METRICS.items() if own.kind in ("group", "dependence")} - set(WORST_GROUP)
SENSES = {
    "given the label": GAPS,
    "given nothing": {"dp", "dp_ratio", "pass_ratio", "eddi", "sakl", "coverage_gap", "width_gap"},
    "calibrated": {"calibration_gap"},
}


def population(rng, task, each, fair=None):
    """People with `each` rows, whose labels and scores both depend on their group.

    To make the model `fair`, the groups are drawn again from their true law, given the label or given nothing; or the
    labels are drawn from the scores.
    """
    people, shares, leans = ROWS // each, np.array([0.5, 0.3, 0.2]), np.array([-0.7, 0.3, 1.3])
    group, noise = rng.choice(3, people, p=shares), rng.normal(size=people)
    if task == "numeric":
        y = 1.5 * leans[group] + rng.normal(size=people)
        likelihood = np.exp(-((y[:, None] - 1.5 * leans) ** 2) / 2)
        score = 0.5 * y + 0.5 * noise + 0.3 * leans[group]
        quantiles = score[:, None] + 0.75 * np.exp(0.2 * np.tanh(score))[:, None] * ndtri(LEVELS)
        scores = Scores(score[:, None], score, quantiles=quantiles)
    else:
        y = (rng.random(people) < expit(leans[group] - 0.8)).astype(int)
        likelihood = expit((2 * y[:, None] - 1) * (leans - 0.8))
        score = expit(1.5 * y + noise + 0.3 * leans[group] - 1.5)
        y = (rng.random(people) < score).astype(int) if fair == "calibrated" else y
        scores = Scores(score[:, None], (score > 0.5).astype(int))
    if fair in ("given the label", "given nothing"):
        odds = (shares * likelihood ** (fair == "given the label")).cumsum(1)
        group = (rng.random((people, 1)) * odds[:, -1:] > odds).sum(1)
    groups, person = np.c_[group, rng.integers(0, 2, people)], np.repeat(np.arange(people), each)
    panel = Panel(y, groups, ["a", "b"], 2 * (task == "binary"), np.zeros((people, 0)), 10)
    return panel.take(person), scores.at(person), person


def simulated(task, each):
    """Each gap's mean for a model that is fair in that gap's own sense."""
    rng, fair = np.random.default_rng(1), {}
    for sense, names in SENSES.items():
        found = [Panel.measure(*population(rng, task, each, sense)[:2]) for _ in range(SAMPLES)]
        fair |= {name: np.mean([own[name] for own in found]) for name in names & found[0].keys()}
    return fair


@pytest.mark.parametrize(("task", "each"), [("binary", 1), ("numeric", 1), ("binary", 3), ("numeric", 3)])
def test_the_floor_of_an_unfair_model_is_the_gap_of_a_fair_one(task, each):
    rng, fair = np.random.default_rng(0), simulated(task, each)
    unfair = [population(rng, task, each) for _ in range(12)]
    floors = [noise_floor(panel, scores, rounds=5, person=person) for panel, scores, person in unfair]
    floor = {name: np.mean([own[name] for own in floors]) for name in floors[0]}
    needs = ("any", "regression" if task == "numeric" else "classes")
    assert fair.keys() == {name for name in floor if "." not in name} == {n for n in GAPS if METRICS[n].needs in needs}
    ratios = {name: from_ideal(name, floor[name]) / from_ideal(name, fair[name]) for name in fair}
    assert ratios == pytest.approx(dict.fromkeys(fair, 1), abs=0.25)
