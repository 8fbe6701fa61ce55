import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm

from platform.fronts import pareto
from platform.fronts.effects import setting_effects
from platform.fronts.groups import group_samples
from platform.fronts.intervals import Bootstrap, difference, estimate, metric_interval
from platform.fronts.pooling import FoldPool
from platform.store.records import Trial
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import Split


def points(values):
    return st.integers(2, 3).flatmap(
        lambda n: st.lists(st.tuples(*[st.sampled_from(values)] * n), min_size=1, max_size=25)
    )


@given(points([0, 1, 2, 3, np.nan]))
def test_the_fast_front_equals_a_quadratic_one(rows):
    costs = np.array(rows, float)
    expected = [not np.isnan(a).any() and not any((b <= a).all() and (b < a).any() for b in costs) for a in costs]
    assert pareto.non_dominated(costs).tolist() == expected


@given(points([0, 1, 2, 3, 4, 5]))
def test_hypervolume_counts_dominated_cells(rows):
    costs = np.array(rows, float)
    size = costs.shape[1]
    share = np.mean([(costs <= cell).all(1).any() for cell in np.ndindex(*[4] * size)])
    assert pareto.Box(np.full(size, 4.0), np.zeros(size)).volume(costs) == pytest.approx(share)


def trial(name, auroc, eo, useless=None, **settings):
    val = {"split": "val", "auroc": auroc, "eo": eo}
    test = {"split": "test", "auroc": 1 - auroc, "eo": 1 - eo}
    return Trial(name=name, method="m", status="ok", results=[val, test], settings=settings, useless=useless)


def test_the_knee_is_chosen_on_validation_and_no_useless_trial_is_on_the_front():
    trials = [
        trial("a", 0.9, 0.2),
        trial("b", 0.89, 0.05),
        trial("c", 0.8, 0.04),
        trial("d", 0.7, 0.1),
        trial("e", 0.5, 0, "a guess"),
    ]
    assert [t.name for t in pareto.front(trials, ["auroc", "eo"])] == list("abc")
    assert pareto.knee(trials, ["auroc", "eo"]).name == "b"
    assert pareto.knee(trials[-1:], ["auroc", "eo"]) is None


def test_the_reference_point():
    box = pareto.Box.between(trial("constant", 0.5, 0), trial("plain", 0.9, 0.2), ["auroc", "eo"])
    assert box.reference == pytest.approx([-0.5, 0.22])
    assert box.volume(np.array([[-0.9, 0.2]])) == pytest.approx(0.8 / 11)


def test_a_setting_gets_no_credit_for_one_that_moved_with_it():
    rng = np.random.default_rng(0)
    weight = np.linspace(0, 1, 40)
    schedule = np.where(weight + rng.normal(0, 0.2, 40) > 0.5, "cosine", "constant").tolist()
    gaps = 0.3 - 0.2 * weight + rng.normal(0, 0.005, 40)
    trials = [trial(str(n), 0.8, gaps[n], weight=float(weight[n]), schedule=schedule[n]) for n in range(40)]
    halfway, whole, idle = setting_effects(trials, ["weight", "schedule"], "eo")
    assert [halfway.change.value, whole.change.value] == pytest.approx([-0.2 * halfway.end, -0.2], abs=0.01)
    assert whole.change.p < 1e-6 and idle.change.p > 0.05 and abs(idle.change.value) < 0.01
    assert setting_effects(trials[::6], ["weight", "schedule"], "eo") == []


ROWS, SEEDS, SEED_SPREAD = 1000, 5, 0.08


def world(rng, copies=1):
    y, group, shared = (
        np.repeat(c, copies) for c in (*rng.integers(0, 2, (2, ROWS // copies)), rng.normal(size=ROWS // copies))
    )
    panel = Panel(y, group[:, None], ["a"], 2, np.zeros((ROWS, 0)), 10)
    return panel, shared, Bootstrap(panel, np.arange(ROWS) // copies, int(rng.integers(1 << 30)))


def method(rng, panel, shared, shift):
    """Each seed has its own strength, and its own noise on each row beside the noise that all share."""
    seeds = []
    for strength in rng.normal(1.5, SEED_SPREAD, SEEDS):
        logit = (
            strength * (panel.y - 0.5)
            + shift * (panel.groups[:, 0] - 0.5)
            + 0.96 * shared
            + 0.28 * rng.normal(size=ROWS)
        )
        seeds.append(Scores(expit(logit)[:, None], (logit > 0).astype(int)))
    return seeds


def truth(shift):
    strength = 1.5 + SEED_SPREAD * norm.ppf((np.arange(200) + 0.5) / 200)
    high, low = norm.cdf((strength + shift) / 2), norm.cdf((strength - shift) / 2)
    auroc = [norm.cdf((strength + d) / np.sqrt(2)) for d in (-shift, 0, 0, shift)]
    return {"auroc": np.mean(auroc), "accuracy": np.mean(high + low) / 2, "eo": np.mean(high - low)}


def coverage(repeats, copies=1, shift=0.5):
    """How often each interval holds the truth, and how often two identical methods are called different."""
    rng, hits, box = np.random.default_rng(0), [], pareto.Box(np.array([-0.5, 0.3]), np.array([-1.0, 0]))

    def lead(mean):
        return np.array([box.volume(row[None, :2]) - box.volume(row[None, 2:]) for row in mean])

    for _ in range(repeats):
        panel, shared, bootstrap = world(rng, copies)
        a, b = (bootstrap.samples(method(rng, panel, shared, shift), dependence=False) for _ in range(2))
        found = {name: metric_interval(name, a[name]) for name in truth(shift)}
        both = np.stack([-a["auroc"], a["eo"], -b["auroc"], b["eo"]], -1)
        different = {"auroc differs": difference(a["auroc"], b["auroc"]), "volume differs": estimate(both, lead)}
        hits.append(
            {name: found[name].low <= value <= found[name].high for name, value in truth(shift).items()}
            | {name: change.p < 0.05 for name, change in different.items()}
        )
    return {name: np.mean([hit[name] for hit in hits]) for name in hits[0]}


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 4])
def test_intervals_cover_the_truth(copies):
    found = coverage(500, copies)
    print(found)
    assert all(0.93 <= found[name] <= 0.985 for name in ("auroc", "accuracy", "eo")), found
    assert max(found["auroc differs"], found["volume differs"]) <= 0.06, found


@pytest.mark.parametrize("repeats", [300, pytest.param(2000, marks=pytest.mark.slow)])
def test_intervals_of_decisions_cover_the_truth_when_people_repeat(repeats):
    rng, hits = np.random.default_rng(0), []
    expected = {name: truth(0.5)["accuracy" if name == "accuracy" else "eo"] for name in ("accuracy", "eo", "tpr_gap")}
    for _ in range(repeats):
        panel, shared, bootstrap = world(rng, copies=4)
        seeds = [bootstrap.resampled.decision_metrics(s.decision) for s in method(rng, panel, shared, 0.5)]
        found = {name: metric_interval(name, np.array([seed[name] for seed in seeds])) for name in expected}
        hits.append([found[name].low <= value <= found[name].high for name, value in expected.items()])
    print(dict(zip(expected, np.mean(hits, 0), strict=True)))
    assert np.mean(hits, 0).min() >= 0.95 - 3 * np.sqrt(0.05 * 0.95 / repeats)


def test_seeds_that_share_their_scores_are_measured_once(monkeypatch):
    rng = np.random.default_rng(0)
    panel, shared, bootstrap = world(rng)
    split = Split(panel, None, None, dict.fromkeys(range(4), method(rng, panel, shared, 0)[0]))
    pool, calls = FoldPool([bootstrap, bootstrap], 0.5), []
    samples, seeds = bootstrap.samples(split.seeds.values()), pool.scores([split, split])
    for work in (Panel.measure, Panel.group_metrics):
        monkeypatch.setattr(Panel, work.__name__, lambda *given, work=work: calls.append(work) or work(*given))
    assert len(pool.pool(seeds, [samples, samples]).samples["eo"]) == 4
    group_samples(pool.bootstrap, seeds, {"a": ["p", "q"]})
    assert len(calls) == 5  # exact, resampled and without each fold; and the groups, exact and resampled


def test_a_fair_models_lower_limits_are_zero_also_with_many_groups():
    rng, above = np.random.default_rng(0), []
    for seed in range(40):
        panel = Panel(rng.integers(0, 2, 600), rng.integers(0, 6, (600, 1)), ["a"], 2, np.zeros((600, 0)), 10)
        logit = panel.y - 0.5 + rng.normal(size=600)
        scores = Scores(expit(logit)[:, None], (logit > 0).astype(int))
        samples = Bootstrap(panel, np.arange(600), seed).samples([scores], dependence=False)
        above.append([metric_interval(name, samples[name]).low > 0 for name in ("eo_max", "eo", "eo_ks")])
    assert np.sum(above, 0).max() <= 4
