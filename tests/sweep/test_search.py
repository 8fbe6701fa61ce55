"""The opening, the `front` sampler and pruning."""

import moocore
import numpy as np
import pytest

from platform.search import plan as plan_module
from platform.search.chooser import Chooser
from platform.search.observation import Observation
from platform.search.opening import opening
from platform.search.surrogate import Surrogate, squared_gaps
from search_spaces.loading import load_space
from tests.helpers import ROLES, sweep_without_ray, table
from trainables.jobs.pruning import Rival

SHARE = {"uniform": [0, 0.99]}
SPACE = {"methods": {"mmd": {"lam": {"uniform": [0, 1]}, "warmup": SHARE, "dropout": SHARE, "weight_decay": SHARE}}}


def costs(params):
    """λ buys fairness, and ruins accuracy beyond a half. `dropout` only harms, and the others do nothing."""
    lam, dropout = params["lam"], params["dropout"]
    return [-0.9 + 0.4 * lam**3 + 0.05 * dropout, 0.3 * np.exp(-4 * lam) + 0.05 * dropout]


def searched(sampler, seed):
    ranges = SPACE["methods"]["mmd"] | {"dropout": {"uniform": [0.001, 0.99]}}  # so the default is no help
    chooser = Chooser(load_space({"methods": {"mmd": ranges}}).methods["mmd"], sampler, seed, ["auroc", "eo_ks"])
    history = []
    for index in range(24):
        seen = max(index - 3, 0)
        params = chooser.choose(index, history[:seen], [trial.params for trial in history[seen:]])
        history.append(Observation(params, costs(params)))
    return np.array([trial.costs for trial in history])


def test_the_front_sampler_comes_much_nearer_a_known_front_than_chance():
    front = np.array([costs({"lam": lam, "dropout": 0}) for lam in np.linspace(0, 0.5, 100)])
    scale = np.ptp(front, axis=0)
    found = {sampler: [searched(sampler, seed) for seed in range(3)] for sampler in ("front", "random")}
    distance = {
        name: np.mean([moocore.igd_plus(c / scale, front / scale) for c in each]) for name, each in found.items()
    }
    assert distance["front"] < distance["random"] / 3
    assert np.mean([c[6:, 0] < -0.84 for c in found["front"]]) > 0.75  # most of its own choices are affordable


def test_the_surrogate_finds_the_setting_that_matters():
    rng = np.random.default_rng(0)
    tried, new, ordered = rng.random((30, 3)), rng.random((200, 3)), np.zeros(3, bool)
    model = Surrogate.fit(squared_gaps(tried, tried, ordered), np.sin(5 * tried[:, 1]), rng)
    mean = model.predict(squared_gaps(new, tried, ordered))
    assert model.lengths.argmin() == 1
    assert np.sqrt(np.mean((mean - np.sin(5 * new[:, 1])) ** 2)) < 0.1


def test_the_opening_moves_each_gaps_own_settings_alone():
    space = load_space("sifair_pareto")
    entry, objectives = space.methods["sifair"], space.file.objectives
    own = entry.method.settings_class.settings_for_gap
    trials = opening(entry, objectives)
    lowest = {key: span.values[0] for key, span in entry.ranges.items()}
    for gap, other in (("snd", "cpd"), ("cpd", "snd")):
        key, other_key = own[gap][0], own[other][0]
        assert any(trial[key] > lowest[key] and trial[other_key] == lowest[other_key] for trial in trials)


@pytest.mark.parametrize(
    ("auroc", "gap", "beaten"),
    [(0.70, 0.30, True), (0.50, 0.05, False), (0.79, 0.30, False), (0.70, 0.11, False), (0.70, np.nan, False)],
)
def test_only_a_trial_that_is_plainly_worse_in_every_way_is_beaten(auroc, gap, beaten):
    assert Rival("r", {"auroc": 0.8, "eo_ks": 0.1}).plainly_beats({"auroc": auroc, "eo_ks": gap}) == beaten


def test_a_long_trial_is_pruned_after_its_warm_up(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.search.rivals.LONG_SECONDS", 0)
    rival = Rival("mmd-0000", {"auroc": 0.99, "eo_ks": 0.0})
    rivals, given = plan_module.rivals_of, []

    def unbeatable_if_any(*arguments):
        given.append(rivals(*arguments))
        return (rival,) if given[-1] else ()

    monkeypatch.setattr(plan_module, "rivals_of", unbeatable_if_any)
    methods = {
        "mmd": {"encoder": "mlp", "end_to_end": True, "steps": 8, "checks": 8, "warmup": 0.5, "lam": {"log": [0.1, 9]}}
    }
    run = sweep_without_ray(
        {"data": ROLES, "trials": 7, "seeds": 2, "audit": False, "methods": methods}, tmp_path, table()
    )
    assert [bool(found) for found in given] == [False] * 6 + [True]
    assert all(0.4 < found.objectives["auroc"] < 1 for found in given[-1])
    assert [trial.status for trial in run.trials.values() if trial.method == "mmd"] == ["ok"] * 6 + ["pruned"]
    assert "mmd-0000 was plainly better" in run.trials["mmd-0006"].error
