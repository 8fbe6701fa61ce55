"""Data that a run or a model has read before."""

import json

import numpy as np
import pandas as pd
import pytest

from platform import pick, predict, sweep
from platform.models.inputs import ModelInputs
from platform.models.records import Records
from platform.store.folder import Run
from platform.store.migration import migrated_recipe
from tests.helpers import ROLES, cohort_of, table
from trainables.base.errors import BadInput
from trainables.data.recipe import Recipe

SPACE = {"seeds": 1, "audit": False, "methods": {"trees": {}}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.reporting.build.build_report", lambda *_: None)
    return lambda frame, space=SPACE, **roles: sweep.run(space, frame, out=tmp_path, executor="local", **ROLES | roles)


def as_format_2(folder):
    stored = json.loads((folder / "run.json").read_text("utf-8"))
    del stored["shape"]["input_order"], stored["data"]["exact_fingerprint"]
    stored["space"]["data"]["keep"] = []
    (folder / "run.json").write_text(json.dumps(stored | {"format": 2}))


def test_a_change_that_float32_would_round_away_is_other_data(run, tmp_path):
    frame = table().assign(seen=1.7e9 + np.arange(1200) % 7)
    changed = frame.assign(seen=frame["seen"].to_numpy()[::-1])
    assert cohort_of(changed).fingerprint() == cohort_of(frame).fingerprint()
    run(frame)
    with pytest.raises(BadInput, match="differs in: the data"):
        run(changed)
    as_format_2(tmp_path)
    assert len(run(frame).results)


def test_a_run_of_an_earlier_release_keeps_its_roles_and_order(run, tmp_path):
    """Today the id would be no feature, and the code would stop the sweep."""
    frame = table().assign(dupersid=np.arange(1200) * 7, sex=lambda f: f["sex"].mask(f.index % 4 == 0, "-9"))
    before = run(frame, keep=["dupersid", "sex"]).results
    as_format_2(tmp_path)
    for _ in range(2):
        pd.testing.assert_frame_equal(run(frame).results, before)
        info = Run.open(tmp_path).info
        assert info.shape.input_order is None and info.data.columns["dupersid"]["role"] == "feature"
    with pytest.raises(BadInput, match="differs in: the data"):
        run(frame.assign(new=frame["lab"] ** 2))


def test_a_model_of_format_1_reads_a_number_beside_a_category_with_a_comma(tmp_path):
    frame = table(300).assign(
        wards=np.resize(["2,5", "7", "icu"], 300), lab=lambda f: f["lab"].mask(f.index == 0, 1.081)
    )
    cohort = cohort_of(frame)
    today = Recipe.fit(cohort)
    stored = today.model_dump_json(include={"label", "attributes", "features"}).replace('"2.5"', '"2,5"')
    assert '"2,5"' in stored
    recipe = Recipe(**migrated_recipe(json.loads(stored)))
    frame.head(1).assign(height=170, income=40_000, weight=75).to_csv(tmp_path / "one.csv")
    read = ModelInputs(Records.open(tmp_path / "one.csv").for_recipe(recipe), recipe, with_groups=False)
    assert read.features["lab"].values.tolist() == [1.081] and not read.notes
    assert recipe.features[-2].encode(read.features["wards"]).tolist() == [[1, 0, 0]]


def test_a_run_goes_on_in_its_own_order_though_the_columns_have_moved(run, tmp_path):
    frame, space = table(), SPACE | {"methods": {"trees": {"estimator": "sklearn.naive_bayes:GaussianNB"}}}
    run(frame, space)
    run(frame.iloc[:, ::-1], space | {"seeds": 2})
    pick.run(tmp_path, trial="trees-0000", out=tmp_path / "model")
    test = Run.open(tmp_path).split("trees-0000", "test")
    found = predict.run(tmp_path / "model", frame, trust_code=True)["score"][test.rows]
    assert np.allclose(found, test.shipped.score[:, 0], atol=1e-5)
