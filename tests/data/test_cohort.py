import numpy as np
import pandas as pd
import pytest

from platform.data import describe
from tests.helpers import cohort_of, long_table, table
from trainables.base.errors import BadInput
from trainables.data.prepare import prepare
from trainables.data.series import summarise
from trainables.shape import TEST, TRAIN

SERIES = {"id": "patient", "time": "hour"}


@pytest.mark.parametrize(
    ("change", "roles", "cause"),
    [
        ({}, {"label": "outcom"}, "Did you mean 'outcome'"),
        ({}, {"sensitive": ["gender"]}, "unknown column 'gender'"),
        ({}, {"drop": ["citi"]}, "--drop.*Did you mean 'city'"),
        ({}, {"keep": ["sex"]}, "--keep.*'sex' cannot be a feature"),
        (
            {"p": ["V10", *range(1199)], "q": [*range(1199), "E8"]},
            {},
            "'p', row 1: 'V10'.*'q', row 1200: 'E8'.*--categorical 'p' --categorical 'q'",
        ),
        ({}, {"positive": "maybe"}, "--positive value.*no, yes"),
        ({}, {"sensitive": ["age"]}, "Give bands, as in age:"),
        ({}, {"sensitive": ["age:65,40"]}, "rising numbers"),
        ({}, {"sensitive": ["outcome"]}, "already the label"),
        ({}, {"sensitive": []}, "at least one sensitive"),
        ({}, {"label": "sex", "sensitive": ["city"]}, "--positive: female, male"),
        ({}, {"split": "city"}, "row 1: .* is not one of train, val and test"),
        ({}, {"time": "age"}, "--time needs --id"),
        ({"outcome": "yes"}, {}, "only one class"),
        ({"sex": "f"}, {}, "only one group"),
        ({"sex": ["f"] * 1190 + ["m"] * 10}, {}, "too small to measure 'sex'.*m: "),
        ({"lab": [np.inf] + [0.5] * 1199}, {}, "column 'lab', row 1: infinite"),
        ({"patient_id": np.arange(1200) // 3}, {}, "could span two splits"),
        (
            {"who": np.arange(1200) // 2, "fold": ["train", "val", "test"] * 400},
            {"id": "who", "split": "fold"},
            "rows 1 and 2",
        ),
    ],
)
def test_bad_roles_are_named(change, roles, cause):
    with pytest.raises(BadInput, match=cause):
        prepare(cohort_of(table().assign(**change), **roles))


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, rng: np.where(y, rng.integers(1, 900, len(y)), 0),
        lambda y, rng: np.where(y, "deceased", rng.choice(["home", "ward"], len(y))),
        lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
        lambda y, rng: y + rng.normal(0, 0.2, len(y)),
    ],
)
def test_a_leak_stops_the_sweep_until_dropped_or_kept(leak):
    frame = table()
    frame["After"] = leak(frame["outcome"] == "yes", np.random.default_rng(0))
    with pytest.raises(BadInput, match="'after' gives away the label"):
        prepare(cohort_of(frame))
    sizes = [prepare(cohort_of(frame, **{option: ["After"]}))[0].shape.features for option in ("drop", "keep")]
    assert sizes[0] < sizes[1]


def test_a_numeric_label_can_leak_too():
    frame = table().assign(twice=lambda f: 2 * f["lab"])
    assert list(describe(frame, label="lab", sensitive="sex")["leaks"]) == ["twice"]


def test_describe_says_what_it_understood():
    rng = np.random.default_rng(0)
    frame = table().assign(
        line=range(1200), code=[f"c{n}" for n in rng.permutation(1200)], mrn=rng.integers(0, 10**9, 1200), site=1
    )
    frame.loc[:9, "outcome"], frame.loc[10:19, "sex"], frame.loc[20, "sex"] = None, None, " MALE"
    found = describe(frame, label="outcome", sensitive=["sex", "age:40,65", "sex*city"])
    roles = {name: column["role"] for name, column in found["columns"].items()}
    assert [roles[name] for name in ("line", "code", "mrn", "site", "lab")] == ["identifier"] * 3 + [
        "constant",
        "feature",
    ]
    assert found["columns"]["admitted"]["type"] == "date"
    assert (found["rows"], found["left_out"]) == (1190, {"rows without a label": 10})
    assert found["attributes"]["age"] == ["<40", "40-65", ">=65"] and found["attributes"]["sex"] == ["female", "male"]
    assert "male & paris" in found["attributes"]["sex*city"]
    assert (
        sum(r["train"] + r["val"] + r["test"] for r in found["counts"] if r["attribute"] == "sex" and not r["known"])
        == 10
    )
    assert next(iter(found["proxies"]["sex"])) == "height"
    assert 0.02 < found["noise_floor"]["eo.sex"] < 0.12
    assert "too small to measure" in found["warnings"][-1]


def test_only_training_rows_are_fitted_on():
    frame = table()
    held_out = cohort_of(frame).split != TRAIN
    changed = frame.assign(lab=frame["lab"] + 100 * held_out, city=frame["city"].mask(held_out, "Oslo"))
    # Only the note of which records were held out, which `evaluate` reads, may differ.
    first, second = (prepare(cohort_of(each))[1].model_dump(exclude={"learned"}) for each in (frame, changed))
    assert first == second


def test_many_categories_share_an_input_and_rare_names_are_not_kept():
    frame = table(3000).assign(city=[f"c{n}" for n in np.random.default_rng(0).zipf(1.2, 3000) % 900])
    data, recipe = prepare(cohort_of(frame))
    levels = next(feature.levels for feature in recipe.features if feature.name == "city")
    assert frame["city"].value_counts()[levels].min() >= 5 and data.shape.features < 80


def test_a_person_never_spans_two_splits():
    frame = long_table()
    split = cohort_of(frame, id="patient").split
    assert pd.Series(split).groupby(frame["patient"]).nunique().max() == 1
    assert set(split) == {TRAIN, TEST}


def test_long_form_has_one_record_for_each_person():
    frame = long_table()
    frame.loc[frame["patient"].duplicated(), ["height", "outcome"]] = np.nan  # static columns, written once
    cohort = cohort_of(frame.sample(frac=1, random_state=0), **SERIES)
    data, recipe = prepare(cohort)
    assert (len(cohort.y), list(cohort.features), list(cohort.events.channels)) == (
        500,
        ["height"],
        ["pulse", "rhythm"],
    )
    assert data.world.series.shape == (500, 48, 3)
    first = frame[frame["patient"] == frame.sample(frac=1, random_state=0)["patient"].iloc[0]]
    assert data.world.series[0, 0, 0] == pytest.approx(recipe.channels[0].scale(first["pulse"].to_numpy()[:1]), abs=0.1)


def test_a_label_that_changes_within_a_person_is_refused():
    frame = long_table()
    frame.loc[1, "outcome"] = 1 - frame.loc[0, "outcome"]
    with pytest.raises(BadInput, match="'outcome', row 2: one person has two"):
        cohort_of(frame, **SERIES)


def test_summaries():
    series = np.array([[[np.nan, np.nan], [3, np.nan], [1, np.nan], [2, np.nan], [np.nan, np.nan]]])
    found = summarise(series).reshape(7, 2)
    assert found[:, 0] == pytest.approx([3, 2, 1, 3, 2, np.std([1, 2, 3]), 3])
    assert np.isnan(found[:6, 1]).all() and found[6, 1] == 0
