"""Ways in which a result comes out too good, and ordinary data that looks a little like them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from platform.data import describe
from tests.helpers import ROLES, cohort_of, long_table, table
from trainables.base.errors import BadInput
from trainables.data.checks import joint_leaks
from trainables.data.prepare import prepare
from trainables.data.split import FoldChoice
from trainables.shape import TEST, TRAIN

RNG = np.random.default_rng


def splits_of_each(cohort, key):
    return pd.Series(10 * cohort.split + cohort.part).groupby(np.asarray(key)).nunique().max()


def few_values(rows=4000):
    """Dependent codes, in which most rows coincide with another."""
    rng = RNG(0)
    base = rng.integers(0, 5, rows)
    codes = {f"code{n}": [f"c{v}" for v in (base + rng.poisson(0.6, rows)) % 6] for n in range(6)}
    return table(rows)[["sex", "outcome"]].assign(**codes)


@pytest.mark.parametrize("copied", [np.tile(np.arange(600), 2), RNG(0).integers(0, 30, 500), [5, 6, 7]], ids=len)
def test_copies_stay_together_whatever_their_label(copied):
    frame = table(600).assign(visits=RNG(0).integers(0, 10**6, 600))
    frame = pd.concat([frame, frame.iloc[copied].assign(outcome="yes")]).sample(frac=1, random_state=0)
    cohort = cohort_of(frame)
    assert splits_of_each(cohort, frame.index) == 1
    assert len(np.unique(cohort.person)) == 600
    assert f"{len(copied):,} records are copies" in describe(frame, **ROLES)["warnings"][0]
    assert len(np.unique(cohort_of(frame, group_copies=False, drop="visits").person)) == len(frame)


@pytest.mark.parametrize("one_hot", [False, True])
def test_rows_that_coincide_are_left_alone(one_hot):
    frame = few_values()
    frame = pd.get_dummies(frame, columns=frame.columns[2:], dtype=int) if one_hot else frame
    assert frame.drop(columns=["sex", "outcome"]).duplicated(keep=False).mean() > 0.5
    cohort = cohort_of(frame)
    assert len(np.unique(cohort.person)) == len(frame) and not cohort.warnings


def test_copies_are_found_among_rows_that_coincide():
    frame = few_values().assign(age=RNG(1).integers(20, 30, 4000))
    frame = pd.concat([frame, frame[frame["outcome"] == "yes"]])
    assert splits_of_each(cohort_of(frame), frame.index) == 1


def test_a_copy_under_another_id_joins_the_two_people():
    frame = long_table(200)
    both = pd.concat([frame, frame.assign(patient="copy of " + frame["patient"])])
    for roles in ({"id": "patient"}, {"id": "patient", "time": "hour"}):
        cohort = cohort_of(both, **roles)
        assert splits_of_each(cohort, both["patient"].str[-5:].iloc[cohort.rows]) == 1


def test_a_stated_test_row_that_copies_a_training_row_does_not_test():
    frame = table(600).assign(fold=["train"] * 400 + ["test"] * 200)
    cohort = cohort_of(pd.concat([frame, frame[:50].assign(fold="test")]), split="fold")
    assert cohort.split.tolist() == [TRAIN] * 400 + [TEST] * 200 + [TRAIN] * 50
    assert "50 held-out records of 'fold' were moved" in cohort.warnings[-1]


@pytest.mark.parametrize("spelling", ["{}", "K-{}"])
def test_a_person_is_known_by_behaviour(spelling):
    rng, frame = RNG(0), table()
    who = rng.integers(0, 500, len(frame))
    frame["sex"] = np.where(rng.random(len(frame)) < 0.01, "Male", frame["sex"].to_numpy()[who])
    frame["chart"] = [spelling.format(number) for number in rng.choice(10**7, 500, replace=False)[who]]
    with pytest.raises(BadInput, match=r"'chart' looks like a person's id.*--id 'chart'.*--keep 'chart'"):
        cohort_of(frame, sensitive=["age:50", "sex"])
    assert cohort_of(frame, keep="chart").roles["chart"] == "feature"
    assert splits_of_each(cohort_of(frame, id="chart"), who) == 1


def test_codes_of_places_and_diagnoses_are_features():
    rng, frame = RNG(0), table(3000)
    male = frame["sex"] == "Male"
    frame = frame.assign(
        hospital=rng.integers(0, 60, 3000),
        zip=10_000 + 2 * rng.integers(0, 300, 3000) + (male ^ (rng.random(3000) < 0.1)),  # strongly segregated
        diagnosis=[f"D{n}" for n in np.where(~male & (rng.random(3000) < 0.3), 1000, 0) + rng.zipf(1.3, 3000) % 400],
        months=12 * frame["age"] + rng.integers(0, 12, 3000),
    )
    roles = cohort_of(frame, sensitive=["sex", "age:50"]).roles
    assert {roles[name] for name in ("hospital", "zip", "diagnosis", "months")} == {"feature"}


def test_the_index_that_pandas_stored_is_left_out(tmp_path):
    table(3000).rename_axis("place").sample(200, random_state=0).to_parquet(tmp_path / "t.parquet")
    assert describe(tmp_path / "t.parquet", **ROLES)["columns"]["place"]["role"] == "identifier"
    assert describe(tmp_path / "t.parquet", **ROLES, id="place")["columns"]["place"]["role"] == "id"


@pytest.mark.parametrize("order", ["wage", "line", "lab"])
def test_row_order_changes_no_role(order):
    frame = table(600).assign(wage=RNG(0).choice(10**6, 600, replace=False), line=RNG(0).permutation(2000)[:600])
    roles = cohort_of(frame.sort_values(order)).roles
    assert (roles["wage"], roles["line"]) == ("feature", "identifier")


@pytest.mark.parametrize("copy", [lambda y: 1.2 * y, np.log, lambda y: 1 / y, lambda y: y.where(y.index % 2 == 0)])
def test_any_monotone_copy_of_a_skewed_label_is_a_leak(copy):
    frame = table(600).assign(cost=lambda f: np.exp(f["lab"] + RNG(1).normal(0, 2, 600)))
    roles = {"label": "cost", "sensitive": "sex"}
    assert describe(frame, **roles)["leaks"] == {}
    assert list(describe(frame.assign(billed=copy(frame["cost"])), **roles)["leaks"]) == ["billed"]


def test_a_copy_of_a_count_with_rare_values_is_a_leak():
    frame = table(600).assign(visits=np.r_[RNG(0).integers(0, 3, 594), 3:9])
    assert list(describe(frame.assign(fee=frame["visits"] * 35), label="visits", sensitive="sex")["leaks"]) == ["fee"]


@pytest.mark.parametrize(
    "outcome",
    [lambda a, b: a <= b, lambda a, b: (a > 100) ^ (b > 140), lambda a, b: np.digitize(a - b, [-80, 80]), np.subtract],
    ids=["comparison", "exclusive or", "three classes", "number"],
)
def test_two_columns_that_give_away_the_label_stop_the_sweep(outcome):
    lived, stayed = RNG(0).uniform(0, 300, (2, 4000)).round()
    frame = table(4000).assign(lived=lived, stayed=stayed, outcome=outcome(lived, stayed))
    assert set(describe(frame, **ROLES)["leaks"]) == {"lived", "stayed"}
    with pytest.raises(BadInput, match=r"out-of-fold .* '(lived|stayed)', '(lived|stayed)'.* --keep '\*'$"):
        prepare(cohort_of(frame, keep="lived"))
    assert describe(frame, **ROLES, keep=["lived", "stayed"])["leaks"] == {}


def test_a_series_that_runs_until_the_outcome_stops_the_sweep():
    frame = long_table(600)
    frame = frame[frame.groupby("patient").cumcount() < np.where(frame["outcome"], 2, 9)]
    assert describe(frame, **ROLES, id="patient", time="hour")["leaks"]


def test_very_good_honest_columns_pass_and_ordinary_ones_cost_no_trees(monkeypatch):
    frame = table(3000)
    risk = frame["lab"] + frame["age"] / 20
    good = frame.assign(outcome=risk + RNG(1).normal(0, 0.4, 3000) > risk.median())
    assert 0.97 < roc_auc_score(good["outcome"], risk) < 0.99
    assert describe(good, **ROLES)["leaks"] == {}
    monkeypatch.delattr(joint_leaks, "_out_of_fold")
    assert describe(frame, **ROLES)["leaks"] == {}


def test_the_screens_auroc_is_scikit_learns():
    score, y = RNG(0).integers(0, 9, 200), RNG(1).random(200) < 0.3
    assert joint_leaks._skill(score, y, "binary") == pytest.approx(roc_auc_score(y, score))


def test_bail_leaks_only_when_asked_to_and_then_says_so(real_data):
    real_data("bail")
    clean, kept, published = (describe("bail", **options) for options in ({}, {"keep": "TIME"}, {"published": True}))
    assert (clean["edges"], clean["columns"]["time"]["role"], clean["warnings"]) == ("knn", "dropped", [])
    assert (kept["columns"]["time"]["role"], kept["leaks"]) == ("feature", {})
    assert (published["edges"], published["leaks"]) == (311_870, {})
    assert "leaks the label" in published["warnings"][0]


def test_one_flag_keeps_a_label_that_is_simply_easy_in_every_fold():
    frame = load_digits(as_frame=True).frame.assign(sex=RNG(0).choice(["f", "m"], 1797))
    with pytest.raises(BadInput, match=r"pass --keep '\*'$"):
        prepare(cohort_of(frame, label="target", min_group=2))
    cohort = cohort_of(frame.assign(row_id=range(1797)), label="target", min_group=2, keep="*")
    assert cohort.roles["row_id"] == "identifier"
    for number in range(4):
        assert len(prepare(cohort.for_fold(FoldChoice(number, 4)))[0].shape.input_order.names) == 64


def test_a_refusal_names_the_leaks_that_another_would_hide():
    lived, stayed = RNG(0).uniform(0, 300, (2, 2000)).round()
    frame = table(2000).assign(lived=lived, stayed=stayed, outcome=lived <= stayed, billed=(lived <= stayed) * 9)
    assert set(describe(frame, **ROLES)["leaks"]) == {"billed", "lived", "stayed"}
