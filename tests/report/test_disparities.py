import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from platform.fronts.disparities import find_disparities
from platform.fronts.information import conditional_information
from platform.fronts.intervals import Bootstrap
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.splits import Split

NAMES = {"sex": ["f", "m"], "race": ["a", "b", "c", "d"]}
FPR = 0.2


def cohort(rng, rows=5000, copies=1, fpr_gap=0.0, shift=0.0, classes=2):
    """The label's rate differs by group. Without `fpr_gap` or `shift`, scores are independent of groups given it."""
    people = rows // copies
    groups = np.c_[rng.integers(0, 2, people), rng.choice(4, people, p=[0.65, 0.2, 0.12, 0.03])]
    y = (rng.random(people) < 0.15 + 0.1 * groups[:, 0]).astype(int)
    if not classes:
        y = rng.normal(groups[:, 0])
    y, groups, own = (np.repeat(column, copies, 0) for column in (y, groups, rng.normal(size=people)))
    lift = stats.norm.ppf(FPR + fpr_gap) - stats.norm.ppf(FPR)
    logit = 1.5 * y + 0.96 * own + 0.28 * rng.normal(size=rows) + groups[:, 0] * (shift + lift * (y == 0))
    scores = Scores(expit(logit)[:, None], (logit > stats.norm.isf(FPR)).astype(int))
    panel = Panel(y, groups, list(NAMES), classes, np.zeros((rows, 0)), 10)
    return Split(panel, np.arange(rows), np.arange(rows) // copies, {0: scores}, {})


@pytest.mark.parametrize(("repeats", "limit"), [(100, 0.1), pytest.param(1000, 0.065, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "shape", [{"rows": 5000}, {"rows": 600}, {"rows": 2000, "copies": 4}, {"rows": 1000, "classes": 0}], ids=str
)
def test_a_fair_model_is_rarely_accused(shape, repeats, limit):
    rng = np.random.default_rng(0)
    share = np.mean([bool(find_disparities([cohort(rng, **shape)], NAMES).real) for _ in range(repeats)])
    print(shape, share)
    assert share <= limit


@pytest.mark.parametrize("repeats", [30, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_planted_gap_in_false_positives_is_named(repeats):
    rng, named = np.random.default_rng(0), []
    for _ in range(repeats):
        found = find_disparities([cohort(rng, 2500, fpr_gap=0.08)], NAMES).real
        named.append(("sex", "fpr", "m") in [(c.attribute, c.measure, c.high_group) for c in found])
    print(np.mean(named))
    assert np.mean(named) >= 0.8


def test_the_tests_agree_with_scipys():
    split = cohort(np.random.default_rng(1), 3000, fpr_gap=0.06)
    contrasts = find_disparities([split], NAMES).contrasts
    found = {c.measure: c for c in contrasts if c.attribute == "sex"}
    scores, negative, male = split.seeds[0], split.panel.y == 0, split.panel.groups[:, 0] == 1
    counts = [np.bincount(scores.decision[negative & (male == own)]) for own in (True, False)]
    assert [found["fpr"].high, found["fpr"].low] == pytest.approx([row[1] / row.sum() for row in counts])
    assert found["fpr"].p == pytest.approx(
        5 * stats.chi2_contingency(counts, correction=False, lambda_=0).pvalue, rel=0.2
    )
    ranks = stats.mannwhitneyu(scores.score[negative & male, 0], scores.score[negative & ~male, 0])
    assert found["scores of negatives"].p == pytest.approx(20 * ranks.pvalue, rel=0.05)


def test_scores_are_named_when_the_threshold_hides_the_disparity():
    split = cohort(np.random.default_rng(0), shift=0.5)
    split.seeds[0] = Scores(split.seeds[0].score, np.ones(5000, int))
    assert {(c.attribute, c.is_rate) for c in find_disparities([split], NAMES, ["auroc", "eo_joint"]).real} == {
        ("sex", False),
        ("sex with race", False),
    }


@pytest.mark.parametrize(("shift", "classes"), [(0, 2), (0, 0), (1, 2)])
def test_xi_is_never_negative_and_holds_the_truth(shift, classes):
    rng, x = np.random.default_rng(0), np.linspace(-8, 8, 2001)
    densities, truth = np.array([stats.norm.pdf(x), stats.norm.pdf(x - shift)]), 0
    for joint in (np.array([0.85, 0.75]) / 2, np.array([0.15, 0.25]) / 2):  # P(sex, label), for each label
        truth += joint @ stats.entropy(densities, joint @ densities, axis=1)
    found = []
    for _ in range(5):
        split = cohort(rng, 4000, shift=shift, classes=classes)
        found.append(conditional_information(Bootstrap(split.panel, split.person), [split.seeds[0]]))
    assert all(0 <= low <= value <= high and low <= truth + 1e-12 <= high for value, low, high in found)
    assert np.mean([each.value for each in found]) == pytest.approx(truth, rel=0.12, abs=0.002)
