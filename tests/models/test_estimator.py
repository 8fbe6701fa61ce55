"""`FairClassifier`, as a user of scikit-learn meets it."""

import doctest
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from fairlearn.metrics import equalized_odds_difference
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
    check_estimator(FairClassifier(), on_skip=None)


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
