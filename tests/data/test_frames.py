"""A data frame reads the same under any of pandas' types, whole or one row at a time."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.helpers import cohort_of, table
from trainables.data.reading.table import Table
from trainables.data.recipe import Recipe

NUMBERS = ["age", "lab", "weight"]


def plain():
    frame = table(300).assign(smoker=lambda f: f["lab"] > 1, admitted=lambda f: pd.to_datetime(f["admitted"]))
    return frame.assign(city=frame["city"].mask(frame.index == 3), admitted=frame["admitted"].mask(frame.index == 3))


TYPES = {
    "objects": lambda f: f.astype(object),
    "None": lambda f: f.astype(object).where(f.notna(), None),
    "pd.NA": lambda f: f.astype(object).where(f.notna(), pd.NA),
    "Decimal": lambda f: f.assign(**{name: [Decimal(str(value)) for value in f[name]] for name in NUMBERS}),
    "Arrow's decimal": lambda f: f.astype({"lab": pd.ArrowDtype(pa.decimal128(9, 3))}),
    "nullable": lambda f: f.convert_dtypes(),
    "Arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "Categorical": lambda f: f.astype({"city": "category", "smoker": "category", "sex": "category"}),
    "sparse": lambda f: f.astype({name: pd.SparseDtype(float) for name in NUMBERS}),
}


@pytest.mark.parametrize("name", TYPES)
def test_any_type_reads_the_same(name):
    frame, cohort = TYPES[name](plain()), cohort_of(plain())
    assert cohort_of(frame).fingerprint() == cohort.fingerprint()
    recipe = Recipe.fit(cohort)
    whole = recipe.inputs(cohort.features, None)
    for row in (0, 3, frame["weight"].astype(object).map(str).isin(["nan", "NaN", "None", "<NA>"]).argmax()):
        alone = Table.from_frame(frame.iloc[[row]]).read_as(recipe.notations)
        found = recipe.inputs({feature.name: feature.read(alone) for feature in recipe.features}, None)
        np.testing.assert_allclose(found[0], whole[row], atol=1e-6)


def test_a_categorical_of_numbers_is_a_category_and_names_need_not_be_text():
    frame = table(300).assign(ward=pd.Categorical(np.arange(300) % 20)).rename(columns={"lab": 0, "age": 1.5})
    cohort = cohort_of(frame.assign(patient_id=pd.Categorical(np.arange(300))))
    assert [cohort.features[name].kind for name in ("ward", "0", "1.5")] == ["text", "number", "number"]
    assert cohort.roles["patient_id"] == "identifier"


@pytest.mark.parametrize("bands", [pd.cut(np.arange(300) % 9 + 1, [0, 3, 6, 9]), pd.Categorical(np.arange(300) % 3)])
@pytest.mark.parametrize("gap_in_training", [True, False])
def test_a_category_is_the_same_whether_or_not_another_cell_is_missing(bands, gap_in_training):
    whole = table(300).assign(band=bands)
    with_gap = whole.assign(band=whole["band"].where(whole.index > 0))
    trained, new = (with_gap, whole) if gap_in_training else (whole, with_gap)
    cohort = cohort_of(trained)
    recipe = Recipe.fit(cohort)
    read = Table.from_frame(new).read_as(recipe.notations)
    found = recipe.inputs({feature.name: feature.read(read) for feature in recipe.features}, None)
    np.testing.assert_allclose(found[1:], recipe.inputs(cohort.features, None)[1:], atol=1e-6)
