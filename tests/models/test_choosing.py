"""What `pick` chooses, on runs of made-up scores whose true rates have a closed form. Nothing is trained."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from fairlearn.metrics import equalized_odds_difference, false_positive_rate_difference
from scipy.special import expit, logit, ndtr
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from platform.fronts.intervals import Bootstrap, Interval, metric_interval
from platform.models.verdicts import verdict_on
from platform.picking.choosing import choose, eligible
from platform.picking.request import Request
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.base.errors import BadInput
from trainables.metrics.constraints import Constraint
from trainables.metrics.names import METRICS
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.decision import Policy
from trainables.scoring.results import Result, Results
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.splits import Split, fit_decisions
from trainables.scoring.splits import decided as decided_split
from trainables.scoring.usefulness import least_skill, why_useless
from trainables.shape import Shape


@dataclass(frozen=True)
class Made:
    """A trial whose logit is normal, with variance 1 and the mean `signal` × label + `shift` × group − 1."""

    signal: float
    shift: float
    method: str = "fair"
    bound: Bound | None = None

    def true_gap(self, threshold):
        rates = ndtr(self.signal * np.array([[0], [1]]) + self.shift * np.array([0, 1]) - 1 - logit(threshold))
        return np.ptp(rates, axis=1).max()


PLAIN = Made(1.9, 0.8, "plain")
PATH = [PLAIN, Made(1.8, 0.4), Made(1.7, 0.2), Made(1.5, 0.0)]
BY_GROUP = Made(1.9, 0.8, "thresholds", Bound(0.02, by_group=True))


def made_run(made, rows=4000, seed=0, objectives=("auroc", "eo_ks"), rule="balanced_accuracy", shared=0.9):
    """`shared` is how much of their noise the trials have in common."""
    rng = np.random.default_rng(seed)
    y, group, noise = (rng.random(rows) < 0.3).astype(int), rng.integers(0, 2, rows), rng.normal(size=rows)
    panel, splits, trials = Panel(y, group[:, None], ["g"], 2, np.zeros((rows, 0)), 10), {}, {}
    for place, each in enumerate(made):
        own = np.sqrt(shared) * noise + np.sqrt(1 - shared) * rng.normal(size=rows)
        scores = Scores(expit(each.signal * y + each.shift * group - 1 + own)[:, None], y)
        val = Split(panel, np.arange(rows), np.arange(rows), {0: scores})
        decisions = fit_decisions(val, Policy(Rule.parse(rule), each.bound))
        val = splits[str(place)] = decided_split(val, decisions)
        trials[str(place)] = Trial(
            name=str(place),
            method=each.method,
            status="ok",
            bound=each.bound,
            decisions=decisions,
            is_randomised=bool(each.bound and each.bound.by_lot),
            reads_attribute=bool(each.bound and each.bound.by_group),
            results=Results([Result.of(0, "val", panel.measure(val.shipped, dependence=False))]),
        )
    info = SimpleNamespace(
        key=("", 0),
        prefix="",
        objectives=list(objectives),
        rule=Rule.parse(rule),
        methods={each.method: SimpleNamespace(unconstrained=each.method == "plain") for each in made},
        shape=Shape.of_table(1, [2], np.bincount(y).tolist(), rows),
        space=SimpleNamespace(seeds=4),
        data=SimpleNamespace(splits={"train": rows}),
    )
    run = Run("run", [info])
    run.split = lambda name, _: splits[name]
    for trial in trials.values():
        run.add(trial)
    return run


def picked(run, where=None, best=None, upper_bound=False, method=None):
    request = Request.parse(where, best, upper_bound, False, [*METRICS, "fpr_gap.g"], method)
    return choose(run, eligible(run, method, None), request).candidate


def decided(run, candidate):
    val = run.split(candidate.trial.name, "val")
    return val.panel.y, candidate.scores(val).decision, val.panel.groups[:, 0]


def test_a_constraint_on_scores_takes_the_best_auroc_and_leaves_the_threshold():
    run = made_run(PATH)
    complying = [trial for trial in run.trials.values() if trial.mean("val", "eo_ks") <= 0.12]
    chosen = picked(run, "eo_ks<=0.12")
    assert 1 < len(complying) < len(PATH) and not chosen.moved
    assert chosen.trial is max(complying, key=lambda trial: trial.mean("val", "auroc"))


def test_a_constraint_on_decisions_moves_the_threshold_no_further_than_it_must():
    run = made_run([PLAIN])
    chosen = picked(run, "sensitivity>=0.95")
    y, decision, _ = decided(run, chosen)
    score = run.split("0", "val").shipped.score[:, 0]
    cuts = [cut for cut in np.quantile(score, np.linspace(0.2, 0.6, 41)) if recall_score(y, score >= cut) >= 0.95]
    assert chosen.moved and recall_score(y, decision) >= 0.95
    assert balanced_accuracy_score(y, decision) > max(balanced_accuracy_score(y, score >= c) for c in cuts) - 0.004
    assert not picked(run, "sensitivity>=0.5").moved


def test_decisions_are_ranked_by_the_rules_metric_and_under_best_auroc_no_threshold_moves():
    # The first has the best AUROC, and closes its gap only by moving its threshold.
    run = made_run([Made(2.0, 0.8, bound=Bound(0.05)), Made(1.6, 0.0)])
    for best in (None, "auroc"):
        chosen = picked(run, "fpr_gap.g<=0.05", best)
        y, decision, group = decided(run, chosen)
        assert chosen.trial.name == "1" and not chosen.moved
        assert false_positive_rate_difference(y, decision, sensitive_features=group) <= 0.05
    with pytest.raises(BadInput, match="The nearest is"):
        picked(made_run([PLAIN]), "sensitivity>=0.95", "auroc")


def test_a_gain_within_noise_does_not_buy_a_gap_at_the_very_bound():
    def choices(signal):
        run = made_run([Made(signal, -0.3), Made(1.8, 0.0)], shared=1, rule="accuracy")
        y, decision, group = decided(run, picked(run, best="accuracy"))
        where = f"eo_max<={equalized_odds_difference(y, decision, sensitive_features=group) + 1e-6}"
        return [picked(run, where, best).trial.name for best in (None, "accuracy")]

    assert choices(1.86) == ["1", "0"] and choices(2.2) == ["0", "0"]


def test_a_moved_threshold_keeps_the_rules_level():
    run = made_run([Made(1.8, 0.4)], rule="sensitivity:0.8")
    y, decision, _ = decided(run, picked(run, "tpr_gap<=0.05"))
    assert recall_score(y, decision) > 0.85
    with pytest.raises(BadInput, match=r"also keeps the rule sensitivity:0.8"):
        picked(run, "specificity>=0.95")


def test_no_gap_is_closed_by_giving_nearly_everyone_one_decision_and_the_remedy_works():
    run = made_run([PLAIN])
    with pytest.raises(BadInput, match=r"no useful model meets eo_max<=0\.01.*not clearly above chance") as refusal:
        picked(run, "eo_max<=0.01")
    y, decision, _ = decided(run, picked(run, str(refusal.value).split("--where ")[1].strip("'")))
    assert balanced_accuracy_score(y, decision) > 0.52


def test_a_weak_model_that_complies_is_taken_however_good_an_unfair_one_is():
    run = made_run([Made(3.0, 2.0, "plain"), Made(0.55, 0.0)])
    chosen = picked(run, "sensitivity>=0.7 and fpr_gap<=0.05 and tpr_gap<=0.1")
    y, decision, _ = decided(run, chosen)
    assert chosen.trial.method == "fair" and recall_score(y, decision) >= 0.7
    assert 0.55 < balanced_accuracy_score(y, decision) < 0.62


def test_a_model_no_better_than_a_guess_is_useless_and_is_not_picked():
    run = made_run([Made(0.02, 0.0)])
    assert "AUROC" in run.trials["0"].useless and not made_run([Made(0.3, 0.0)]).trials["0"].useless
    for where in (None, "eo_ks<=1"):
        with pytest.raises(BadInput, match="has no useful model"):
            picked(run, where)


def test_a_guess_passes_for_useful_as_rarely_as_two_standard_errors_allow():
    rng, y = np.random.default_rng(0), np.arange(300) < 40
    passed = [roc_auc_score(y, rng.random(300)) > least_skill("auroc", [260, 40]) for _ in range(600)]
    assert 0.008 < np.mean(passed) < 0.045


@pytest.mark.parametrize(
    ("rmse", "single_draw", "useless"),
    [(0.83, False, False), (0.84, False, True), (1.2, True, False), (1.7, True, True), (np.nan, False, True)],
)
def test_a_numeric_model_must_beat_the_constant(rmse, single_draw, useless):
    assert bool(why_useless({"rmse": rmse}, ["rmse", "hsic"], [], 0.84, single_draw)) == useless


def test_a_model_that_reads_the_group_is_taken_only_if_no_other_complies_or_by_name():
    run = made_run([*PATH, BY_GROUP])
    assert picked(run, "eo_max<=0.05").trial.method == "fair"
    assert picked(run, "eo_max<=0.05", method="thresholds").trial.method == "thresholds"
    run = made_run([PLAIN, BY_GROUP])
    y, decision, group = decided(run, picked(run, "eo_max<=0.05"))
    assert equalized_odds_difference(y, decision, sensitive_features=group) <= 0.02
    assert balanced_accuracy_score(y, decision) > 0.8


def test_a_lottery_is_taken_only_by_name():
    run = made_run([PLAIN, Made(1.9, 0.8, "lots", Bound(0.02, by_group=True, by_lot=True))])
    with pytest.raises(BadInput, match=r"randomised decisions. To take it, pass --method lots"):
        picked(run, "eo_max<=0.025")
    assert picked(run, "eo_max<=0.025", method="lots").trial.method == "lots"


def test_the_upper_bound_holds_where_the_best_on_validation_would_not():
    """Twelve accurate trials lie just past the bound, each with its own luck. One less accurate trial is fair."""
    made = [*[Made(1.9, 0.6)] * 12, Made(1.3, 0.0)]
    assert 0.16 < made[0].true_gap(0.5) < 0.2
    gaps = {False: [], True: []}
    for seed in range(12):
        run = made_run(made, rows=3000, seed=seed, shared=0.3)
        for upper_bound, found in gaps.items():
            chosen = picked(run, "eo_max<=0.15", upper_bound=upper_bound)
            found.append(made[int(chosen.trial.name)].true_gap(chosen.decider.threshold))
    assert sum(gap > 0.15 for gap in gaps[True]) <= 1 and sum(gap > 0.15 for gap in gaps[False]) >= 4


def test_the_upper_bound_of_a_gap_in_scores_keeps_clear_of_the_bound():
    run = made_run(PATH)
    plain, bounded = (picked(run, "eo_ks<=0.12", upper_bound=flag).trial for flag in (False, True))
    assert bounded.mean("val", "eo_ks") < 0.12 - 2.3 * 0.015 < plain.mean("val", "eo_ks")


def test_the_upper_bound_allows_for_a_small_group_that_happens_to_have_no_miss():
    run = made_run([Made(4.0, 0.0)], rows=2000)
    panel = run.split("0", "val").panel
    panel.groups[:] = 0
    certain = np.abs(logit(run.split("0", "val").shipped.score[:, 0]) - 1) > 2
    panel.groups[[*np.flatnonzero(certain & (panel.y == 1))[:10], *np.flatnonzero(panel.y == 0)[:500]]] = 1
    assert picked(run, "tpr_gap<=0.1")
    with pytest.raises(BadInput, match="at the 95% limit"):
        picked(run, "tpr_gap<=0.1", upper_bound=True)


@pytest.mark.parametrize(
    ("text", "interval", "outcome"),
    [
        (("eo_max", "<=", 0.05), (0.02, 0.0, 0.049), "met"),
        (("eo_max", "<=", 0.05), (0.11, 0.06, 0.16), "broken"),
        (("eo_max", "<=", 0.05), (0.07, 0.0, 0.14), "too few rows to tell"),
        (("sensitivity", ">=", 0.8), (0.7, 0.65, 0.75), "broken"),
        (("sensitivity", ">=", 0.8), (np.nan, np.nan, np.nan), "too few rows to tell"),
    ],
)
def test_verdicts(text, interval, outcome):
    assert verdict_on(Constraint(*text), Interval(*interval), 0.0, 1000).outcome == outcome


def test_the_rows_needed_are_those_of_a_binomial_share():
    reach = 1.96 * np.sqrt(0.82 * 0.18 / 500)
    verdict = verdict_on(Constraint("sensitivity", ">=", 0.8), Interval(0.82, 0.82 - reach, 0.82 + reach), 0.0, 500)
    assert verdict.rows_needed == pytest.approx(1.96**2 * 0.82 * 0.18 / 0.02**2, abs=100)


def test_noise_alone_does_not_break_a_bound():
    rng, above, broken = np.random.default_rng(0), 0, 0
    for _ in range(40):
        y = rng.integers(0, 2, 600)
        panel = Panel(y, rng.integers(0, 5, (600, 1)), ["g"], 2, np.zeros((600, 0)), 10)
        gap = Bootstrap(panel, np.arange(600)).resampled.decision_metrics((y + rng.normal(size=600) > 0.5) * 1)
        interval = metric_interval("eo_max", gap["eo_max"][None])
        above += interval.value > 0.02
        broken += verdict_on(Constraint("eo_max", "<=", 0.02), interval, 0.0, 600).outcome == "broken"
    assert above == 40 and broken <= 4
