"""A model knows what it was trained on. These tests fit the preprocessing alone, and train nothing."""

import numpy as np
import pandas as pd
import pytest

from platform.models.inputs import ModelInputs
from platform.models.records import Records
from platform.store.migration import migrated_recipe
from tests.helpers import cohort_of, long_table, table
from trainables.base.errors import BadInput
from trainables.data.checks.learned import record_hashes
from trainables.data.recipe import Recipe
from trainables.shape import TEST


def patients(rows, seed):
    rng = np.random.default_rng([seed, 1])
    return table(rows, seed).assign(
        smoker=rng.choice(["Yes", "No"], rows, p=[0.1, 0.9]),
        diabetic=(rng.random(rows) < 0.1).astype(int),
        cost=rng.lognormal(7, 1.5, rows).round(2),
        gains=(rng.random(rows) < 0.1) * rng.integers(2000, 20_000, rows),
        year=rng.integers(2015, 2020, rows),
        rare_test=np.where(rng.random(rows) < 0.3, rng.normal(5, 1, rows), np.nan),
    )


def recipe_of(frame, **roles):
    return Recipe.model_validate_json(Recipe.fit(cohort_of(frame, **roles)).model_dump_json())


def read(recipe, frame, with_groups=False, accept=()):
    return ModelInputs(Records.open(frame).for_recipe(recipe), recipe, with_groups, accept)


@pytest.fixture(scope="module")
def recipe():
    return recipe_of(patients(3000, 0))


@pytest.fixture(scope="module")
def series_recipe():
    return recipe_of(long_table(), id="patient", time="hour")


CHANGES = {
    "words to numbers": ("smoker", lambda column: (column == "Yes").astype(int)),
    "other words": ("smoker", lambda column: column.map({"Yes": "true", "No": "false"})),
    "one word renamed": ("smoker", lambda column: column.replace("Yes", "Current")),
    "numbers to words": ("diabetic", lambda column: column.map({0: "no", 1: "yes"})),
    "codes from 1": ("diabetic", lambda column: column + 1),
    "numbers to dates": ("age", lambda column: pd.Timestamp("2023-01-01") - pd.to_timedelta(365 * column, "D")),
    "dates to numbers": ("admitted", lambda column: np.arange(len(column))),
    "years of birth": ("age", lambda column: 2024 - column),
    "pounds": ("weight", lambda column: 2.2 * column),
    "inches": ("height", lambda column: column / 2.54),
    "thousands of a skewed number": ("cost", lambda column: column / 1000),
    "cents of a skewed number": ("cost", lambda column: column * 100),
    "thousands of a number that is mostly 0": ("gains", lambda column: column / 1000),
    "a tenth of a centred number": ("lab", lambda column: column / 20),
    "blank": ("height", lambda column: None),
    "blank words": ("city", lambda column: None),
    "blank, and often so in training": ("rare_test", lambda column: np.nan),
    "zeros for blanks": ("height", lambda column: 0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_column_is_refused_by_name_until_accepted(recipe, change):
    name, alter = CHANGES[change]
    new = patients(300, 1)
    new[name] = alter(new[name])
    with pytest.raises(BadInput, match=f"--accept '{name}'$") as error:
        read(recipe, new)
    assert str(error.value).count("--accept") == 1
    accepted = read(recipe, new, accept=[name.upper()])
    assert name in [note.column for note in accepted.notes] and np.isfinite(accepted.world().x).all()


def test_ordinary_records_are_never_refused_and_seldom_noted(recipe):
    notes = [read(recipe, patients(rows, seed)).notes for seed, rows in enumerate([1, 2, 5, 20, 100, 2000] * 4, 1)]
    assert np.mean([bool(found) for found in notes]) < 0.2
    new = patients(3000, 1)
    for subgroup in ["age > 80", "age < 25", "smoker == 'Yes'", "diabetic == 1", "gains > 0", "city == 'Paris'"]:
        read(recipe, new.query(subgroup))
    read(recipe, new.assign(year=2021, admitted=pd.Timestamp("2025-06-01")))


def test_a_few_odd_values_or_one_odd_record_get_a_note(recipe):
    new = patients(300, 1)
    new.loc[:2, ["age", "city", "height"]] = [999, "Oslo", np.nan]
    for frame in (new, new.head(1)):
        assert {note.column for note in read(recipe, frame).notes} >= {"age", "city", "height"}
    worded = new.astype({"income": "str"})
    worded.loc[5, "income"] = "see note"
    assert "'income' has text such as 'see note' (row 6)" in str(read(recipe, worded).notes[0])
    assert np.array_equal(read(recipe, worded).world().x[6:], read(recipe, new).world().x[6:])
    with pytest.raises(BadInput, match="'smoker' holds numbers"):  # but a changed type shows in one record
        read(recipe, new.tail(1).assign(smoker=1))


def test_a_model_of_format_1_checks_what_it_can(recipe):
    old = Recipe(**migrated_recipe(recipe.model_dump(include={"label", "attributes", "features"})))
    new = patients(300, 1)
    read(old, new)
    for change in ("words to numbers", "numbers to dates", "pounds", "cents of a skewed number", "blank"):
        name, alter = CHANGES[change]
        with pytest.raises(BadInput, match=f"--accept '{name}'$"):
            read(old, new.assign(**{name: alter(new[name])}))


def test_a_recoded_attribute_matters_only_to_a_model_that_reads_it(recipe):
    new = patients(300, 1).replace({"sex": {"Male": "M"}})
    read(recipe, new)
    with pytest.raises(BadInput, match="'sex' is blank or no group"):
        read(recipe, new, with_groups=True)


@pytest.mark.parametrize(
    "clock", [lambda h: pd.Timestamp("2024-01-01") + pd.to_timedelta(h, "h"), lambda h: 60 * h, lambda h: h / 24]
)
def test_a_series_on_another_clock_is_refused(series_recipe, clock):
    new = long_table(60, seed=1)
    read(series_recipe, new.query("hour < 12"))
    with pytest.raises(BadInput, match=r"--accept 'hour'$"):
        read(series_recipe, new.assign(hour=clock(new["hour"])))


def test_one_series_may_omit_a_variable_and_many_may_not(series_recipe):
    new = long_table(60, seed=1)
    one = new.query("patient == 'P0003'")
    omitted, blank = read(series_recipe, one.drop(columns="rhythm")), read(series_recipe, one.assign(rhythm=None))
    assert np.array_equal(omitted.world().x, blank.world().x) and "never measured" in str(omitted.notes[0])
    with pytest.raises(BadInput, match="--accept 'rhythm'"):
        read(series_recipe, new.drop(columns="rhythm"))


def hashes(recipe, frame):
    return record_hashes(read(recipe, frame).cells())


def test_the_data_of_the_sweep_is_recognised_in_any_order(recipe, series_recipe):
    frame = patients(3000, 0)
    tests = cohort_of(frame).split == TEST
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert np.array_equal(recipe.learned.test_records(hashes(recipe, shuffled)), tests[shuffled.index])
    assert recipe.learned.test_records(hashes(recipe, frame.head(2999))) is None

    tests = cohort_of(long_table(), id="patient", time="hour").split == TEST
    assert np.array_equal(series_recipe.learned.test_records(hashes(series_recipe, long_table()[::-1])), tests[::-1])


def test_learned_records_are_noticed_among_others(recipe):
    frame, fresh = patients(3000, 0), patients(3000, 1)

    def share(part):
        return recipe.learned.learned_share(hashes(recipe, part))

    assert share(pd.concat([frame, fresh])) == pytest.approx(0.4, abs=0.12)
    assert share(frame.head(600)) == pytest.approx(0.8, abs=0.3)
    assert share(fresh) == share(frame[cohort_of(frame).split == TEST]) == 0


def test_records_that_coincide_by_chance_are_not_called_learned():
    def coarse(seed):
        return patients(3000, seed)[["sex", "outcome", "city", "smoker", "diabetic", "year", "age"]]

    recipe = recipe_of(coarse(0))
    assert recipe.learned.learned_share(hashes(recipe, coarse(1))) == 0
