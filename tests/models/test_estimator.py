"""`FairClassifier`, as a user of scikit-learn meets it."""

import doctest
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from fairlearn.metrics import equalized_odds_difference
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from platform import estimator
from platform.estimator import FairClassifier
from trainables.base.errors import BadInput


def people(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.integers(2, size=rows)
    x = pd.DataFrame(rng.normal(size=(rows, 3)) + sex[:, None] * [0.5, 0.5, 2], columns=["a", "b", "c"])
    return x, (x["a"] + x["b"] + rng.normal(size=rows) > 0.5).to_numpy(), np.array(["f", "m"])[sex]


@pytest.mark.filterwarnings("ignore:no sensitive_features")
def test_scikit_learns_checks():
    split_apart = "the copies of a repeated row fall in different parts"
    unequal = {f"check_sample_weight_equivalence_on_{kind}_data": split_apart for kind in ("dense", "sparse")}
    check_estimator(FairClassifier(), on_skip=None, expected_failed_checks=unequal)


def test_the_example_runs():
    assert doctest.testmod(estimator) == (0, 6)


def test_the_bound_carries_over_to_new_rows_by_fairlearns_measure():
    (x, y, sex), (new_x, new_y, new_sex) = people(8000), people(20_000, seed=1)
    fair = FairClassifier(where="eo_max<=0.04").fit(x, y, sensitive_features=sex)
    with pytest.warns(UserWarning, match="meets no bound"):
        plain = FairClassifier().fit(x, y)
    gaps = [equalized_odds_difference(new_y, m.predict(new_x), sensitive_features=new_sex) for m in (fair, plain)]
    assert gaps[0] < 0.06 and gaps[1] > 0.15
    assert fair.score(new_x, new_y) > plain.score(new_x, new_y) - 0.025
    assert fair.front_.loc["chosen", "eo_max"] <= 0.04
    assert fair.front_["eo_max"].iloc[1:].is_monotonic_decreasing
    assert np.array_equal(fair.predict_proba(new_x)[:, 1] > 0.5, fair.predict(new_x))
    for group in ("f", "m"):  # the risk stays calibrated in each group
        rows = new_sex == group
        assert fair.predict_risk(new_x[rows]).mean() == pytest.approx(new_y[rows].mean(), abs=0.02)


def test_in_a_pipeline_under_cross_validation_with_routing():
    x, y, sex = people()
    pipeline = make_pipeline(StandardScaler(), FairClassifier(LogisticRegression()))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(pipeline, x, y, cv=2, params={"sensitive_features": sex}, return_estimator=True)
    assert all(fitted[-1].front_.loc["chosen", "eo_max"] <= 0.05 for fitted in found["estimator"])
    assert found["test_score"].min() > 0.75


def test_text_columns_several_attributes_and_a_model_that_is_already_fitted():
    x, y, sex = people(5000)
    x["ward"] = np.where(x["a"] > 0, "north", "south")
    groups = pd.DataFrame({"Sex": sex, "age": np.where(x["b"] > 0, "old", None)}).fillna({"age": "young"})
    groups.loc[::9, "Sex"] = None
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["ward"]), remainder="passthrough")
    own = make_pipeline(encoder, LogisticRegression()).fit(x[:1000], y[:1000])
    model = FairClassifier(FrozenEstimator(own), "tpr_gap.sex<=0.03 and dp.age<=0.2", threshold="sensitivity:0.8")
    chosen = model.fit(x[1000:], y[1000:], sensitive_features=groups[1000:]).front_.loc["chosen"]
    assert chosen["tpr_gap.sex"] <= 0.03 and chosen["dp.age"] <= 0.2 and chosen["sensitivity"] >= 0.8
    assert model.predict(x.head(3).assign(ward="east")).shape == (3,)


@pytest.mark.parametrize(
    ("where", "groups", "cause"),
    [("eo_max>=0.1", "sex", "upper bounds"), ("auroc<=0.9", "sex", "eo_max"), ("dp<=0.1", "number", "into bands")],
)
def test_bad_input(where, groups, cause):
    x, y, sex = people(200)
    with pytest.raises(BadInput, match=cause):
        FairClassifier(where=where).fit(x, y, sensitive_features=sex if groups == "sex" else x["a"])


def test_a_bound_that_cannot_be_met_is_said_so():
    x, y, sex = people(600)
    with pytest.warns(UserWarning, match="no rule was found"):
        FairClassifier(where="eo_max<=0", threshold="sensitivity:0.8").fit(x, y, sensitive_features=sex)


def test_it_starts_no_process_writes_no_file_and_imports_neither_torch_nor_ray():
    script = """
import sys, numpy as np
from platform.estimator import FairClassifier
seen = []
def watch(event, arguments):
    if event in ("subprocess.Popen", "os.fork", "os.posix_spawn") or (event == "open" and "w" in str(arguments[1])):
        seen.append((event, arguments))
sys.addaudithook(watch)
x = np.random.default_rng(0).normal(size=(500, 3))
FairClassifier(where="dp<=0.2").fit(x, x[:, 0] > 0, sensitive_features=x[:, 1] > 0).predict(x)
assert not seen and not {"torch", "ray"} & set(sys.modules), seen
"""
    subprocess.run([sys.executable, "-B", "-c", script], check=True)


def as_dates(x):
    return x.assign(a=pd.Timestamp("2021-06-01") + pd.to_timedelta(1000 * x["a"], "h"))


@pytest.fixture(scope="module")
def on_floats():
    (x, y, sex), new = people(2000), people(500, seed=1)[0]
    return FairClassifier().fit(x, y, sensitive_features=sex).predict(new)


@pytest.mark.parametrize(
    "written",
    [
        lambda x: x.astype(object),
        lambda x: x.assign(a=[Decimal(repr(value)) for value in x["a"]]),
        lambda x: x.astype(str),
        lambda x: x.set_axis(["a", "A", "c"], axis=1),
        lambda x: x.to_numpy(object),
        lambda x: pl.DataFrame(x.to_dict("list")),
        lambda x: sparse.csc_matrix(x),
        as_dates,
    ],
    ids=["object", "decimal", "text", "letter case", "object array", "polars", "sparse", "dates"],
)
def test_a_number_is_read_as_one_however_it_is_held(on_floats, written):
    (x, y, sex), new = people(2000), people(500, seed=1)[0]
    found = FairClassifier().fit(written(x), y, sensitive_features=sex).predict(written(new))
    assert np.mean(found == on_floats) > 0.97


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_text_and_whole_numbers_with_blanks_also_in_a_single_row(library):
    x, _, sex = people(1500)
    ward, visits = np.resize(np.array(["north", "south", None]), 1500), np.resize(np.array([1, 2, None, 4, 5]), 1500)
    y = (ward == "north") ^ (np.arange(1500) % 10 == 0)
    if library == "pandas":
        frame = x.assign(ward=pd.array(ward, "string"), visits=pd.array(visits, "Int64"))
    else:
        frame = pl.DataFrame(x.to_dict("list") | {"ward": list(ward), "visits": list(visits)})
    model = FairClassifier(where="eo_max<=0.2").fit(frame, y, sensitive_features=sex)
    assert model.score(frame, y) > 0.88
    assert [model.predict(frame[row : row + 1])[0] for row in (2, 3)] == [False, True]


def test_a_word_among_numbers_is_refused_unless_a_wrapped_estimator_reads_it():
    x, y, sex = people(800)
    x["a"] = x["a"].astype(str).mask(x.index % 30 == 0, "Exempt")
    with pytest.raises(BadInput, match=r"'Exempt' is not a number.*NaN"):
        FairClassifier().fit(x, y, sensitive_features=sex)
    own = make_pipeline(make_column_transformer(("passthrough", ["b", "c"])), LogisticRegression())
    assert FairClassifier(own).fit(x, y, sensitive_features=sex).score(x, y) > 0.6


def test_a_dict_of_attributes_whose_names_differ_in_case_and_a_list_of_bounds():
    x, y, sex = people()
    model = FairClassifier(where=["tpr_gap<=0.1", "fpr_gap<=0.1"]).fit(x, y, {"G": sex, "g": x["b"] > 0})
    chosen = model.front_.loc["chosen"]
    assert max(chosen[f"{gap}.{name}"] for gap in ("tpr_gap", "fpr_gap") for name in ("g", "g_")) <= 0.1


@pytest.mark.parametrize("stale", ["y", "sensitive_features", "person", "in a dict"])
def test_indexes_that_disagree_are_refused(stale):
    x, y, sex = people(300)
    given = {"y": pd.Series(y), "sensitive_features": pd.Series(sex), "person": pd.Series(range(300))}
    order = np.random.default_rng(0).permutation(300)
    mixed = {name: own if name == stale else own.iloc[order] for name, own in given.items()}
    if stale == "in a dict":
        mixed["sensitive_features"] = {"sex": given["sensitive_features"]}
    with pytest.raises(BadInput, match="different indexes"):
        FairClassifier().fit(x.iloc[order], **mixed)


def test_pos_label_says_whose_rates_are_bounded_and_the_estimator_sees_the_users_labels():
    x, y, sex = people(4000)
    labels = np.where(y, "default", "repaid")
    inner = LogisticRegression(class_weight={"default": 3})
    model = FairClassifier(inner, "tpr_gap<=0.02", threshold="sensitivity:0.9", pos_label="default")
    found = model.fit(x, labels, sensitive_features=sex).predict(x)
    assert list(model.classes_) == ["default", "repaid"] and set(model.front_["pos_label"]) == {"default"}
    caught = [np.mean(found[y & (sex == group)] == "default") for group in "fm"]
    assert caught == pytest.approx([0.9, 0.9], abs=0.025)
    assert np.array_equal(model.classes_[model.predict_proba(x).argmax(1)], found)
    assert model.predict_risk(x)[y].mean() > 0.7
    assert set(FairClassifier(inner).fit(x, labels, sensitive_features=sex).front_["pos_label"]) == {"repaid"}
    with pytest.raises(BadInput, match="pos_label"):
        FairClassifier(pos_label=1).fit(x, labels, sensitive_features=sex)
    with pytest.raises(BadInput, match="classes"):
        FairClassifier(FrozenEstimator(LogisticRegression().fit(x, y))).fit(x, labels, sensitive_features=sex)


def test_on_a_rare_label_the_default_finds_cases_and_says_why():
    x, _, sex = people(6000)
    y = np.random.default_rng(2).logistic(size=6000) < x["a"] - 4
    with pytest.warns(UserWarning, match="balanced accuracy is used"):
        model = FairClassifier(where="fpr_gap<=0.05").fit(x, y, sensitive_features=sex)
    assert model.front_.loc["chosen", "sensitivity"] > 0.5 and set(model.front_["threshold"]) == {"balanced_accuracy"}
    asked = FairClassifier(where="fpr_gap<=0.05", threshold="accuracy").fit(x, y, sensitive_features=sex)
    assert asked.front_.loc["chosen", "sensitivity"] < 0.1
