"""Codes for missing, ids and weights, as surveys and registers write them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform import evaluate, pick, predict
from platform.data import describe
from tests.helpers import ROLES, cohort_of, sweep_without_ray, table
from trainables.base.errors import BadInput
from trainables.data.checks.survey_codes import negative_codes
from trainables.data.reading.table import Table

RNG = np.random.default_rng
CODES = ["outcome=-1", "sex=-9", "lab=Exempt"]


def survey(rows=1200, seed=0):
    """The same answers, with blanks and with codes."""
    frame = table(rows, seed)
    frame = frame.assign(outcome=(frame["outcome"] == "yes") * 1, sex=1 + (frame["sex"] == "Male"))
    blank = frame.mask(
        pd.DataFrame(RNG(0).random((rows, 3)) < 0.06, columns=["outcome", "sex", "lab"]).reindex_like(frame) == 1
    )
    return blank, blank.astype({"lab": object}).fillna({"outcome": -1, "sex": -9, "lab": "Exempt"})


def test_one_refusal_names_every_code_and_its_advice_works(tmp_path):
    blank, coded = survey()
    coded.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(BadInput, match=r"--missing .* --keep 'outcome' --keep 'sex'.* --categorical 'lab'") as refusal:
        describe(tmp_path / "t.csv", **ROLES)
    advised = shlex.split(re.search(r"pass (--missing .*) \(", str(refusal.value))[1])[1::2]
    assert advised == CODES
    for missing in (advised, ["outcome=-1.0", -9, "EXEMPT"]):
        assert describe(tmp_path / "t.csv", **ROLES, missing=missing) == describe(blank, **ROLES)
    kept = describe(coded, **ROLES, missing="Exempt", keep=["outcome", "sex"])
    assert kept["classes"] == ["-1", "0", "1"] and kept["attributes"]["sex"] == ["-9", "1", "2"]
    with pytest.raises(BadInput, match=r"unknown column in --missing 'labs'\. Did you mean 'lab'"):
        describe(coded, **ROLES, missing="labs=Exempt")


@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
@pytest.mark.parametrize("roles", [{}, {"sensitive": "age:50"}, {"label": "age"}])
def test_a_word_among_numbers_is_refused_however_common(share, roles):
    frame = table(600)
    frame["age"] = frame["age"].astype(str).mask(RNG(0).random(600) < share, "N")
    with pytest.raises(BadInput, match=r"If .* missing, pass --missing age=N"):
        cohort_of(frame, **roles)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ("-1 0 1", "-1"),
        ("-1 -7 -8 -9 -15 1 2", "-1 -7 -8 -9 -15"),
        ("-2 -1 1 2", "-1 -2"),
        ("-999 0.5 17.25 80", "-999"),
        ("-9 female male", "-9"),
        ("-9.refused 1.yes 2.no", "-9.refused"),
        ("-9 -1 1", "-9"),
        ("-99 -2 -1 0 1 2 3", "-99"),
        ("-1 1", ""),
        ("-1 0", ""),
        ("-10 -5 0 5 10", ""),
        ("-5 -3 -2 -1 0 1 2 8", ""),
        ("-1.5 -1 0 2", ""),
        ("-4200 -1 0 31000", ""),
    ],
)
def test_codes_are_told_from_signed_values(values, codes):
    assert negative_codes(values.split()) == codes.split()


@settings(max_examples=25)
@given(st.lists(st.integers(-3, 3), min_size=1), st.integers(-3, 3), st.sampled_from([int, float, str, "{}.0".format]))
def test_exactly_the_declared_cells_go_missing(values, code, spelling):
    cells = [spelling(value) for value in values]
    read = Table.from_frame(pd.DataFrame({"a": cells, "who": cells})).with_missing([str(code)], spared=["Who"])
    np.testing.assert_array_equal(read.numbers("a").values, [np.nan if v == code else v for v in values])
    assert not read.ids("who").missing.any()


def test_a_model_keeps_its_missing_values_and_evaluate_asks_about_new_ones(tmp_path):
    space = {"data": ROLES | {"missing": CODES}, "seeds": 1, "methods": {"trees": {}}}
    pick.run(sweep_without_ray(space, tmp_path / "run", survey()[1]).path, trial="trees-0000", out=tmp_path / "model")
    model, (blank, coded) = tmp_path / "model", survey(500, 1)
    pd.testing.assert_frame_equal(predict.run(model, coded.drop(columns="outcome")), predict.run(model, blank))
    expected, other = evaluate.run(model, blank).groups, coded.replace({"sex": {-9: -7}})
    pd.testing.assert_frame_equal(evaluate.run(model, coded).groups, expected)
    with pytest.raises(BadInput, match="--missing sex=-7"):
        evaluate.run(model, other)
    pd.testing.assert_frame_equal(evaluate.run(model, other, missing="sex=-7").groups, expected)


def test_evaluate_asks_about_codes_beside_a_column_of_scores():
    blank, coded = (frame.assign(risk=RNG(0).random(500)) for frame in survey(500))
    with pytest.raises(BadInput, match="--missing outcome=-1 --missing sex=-9"):
        evaluate.run(None, coded, scores="risk", positive="1", **ROLES)
    found = evaluate.run(None, coded, scores="risk", missing=CODES, **ROLES)
    pd.testing.assert_frame_equal(found.groups, evaluate.run(None, blank, scores="risk", **ROLES).groups)


def test_a_whole_number_that_never_repeats_is_an_id_unless_it_could_be_an_amount():
    unique = RNG(0).choice(10**6, 600, replace=False)
    ids = {"DUPERSID": 97 * unique, "respondent": 20_000_000 + unique}
    amounts = {"amount_paid": unique, "revenue": 10**7 + 80 * unique + unique % 7, "seen": 1_700_000_000 + unique}
    roles = cohort_of(table(600).assign(**ids, **amounts)).roles
    assert [roles[name.lower()] for name in ids | amounts] == ["identifier"] * 2 + ["feature"] * 3


def test_describe_points_out_weights_strata_and_codes():
    rng = RNG(0)
    frame = table(3000).assign(
        PERWT15F=rng.lognormal(9, 1, 3000),
        PWGTP=rng.integers(1, 300, 3000),
        birthwt=rng.normal(3400, 500, 3000).round(),
        VARSTR=rng.integers(1001, 1100, 3000),
        occupation=rng.choice(rng.choice(9000, 60), 3000, p=rng.dirichlet(np.ones(60))),
        marital=rng.integers(1, 6, 3000),
        visits=rng.poisson(3, 3000),
        bmi=np.where(rng.random(3000) < 0.1, -9, rng.normal(27, 4, 3000).round(1)),
    )
    named = [re.search(r": (.*?)\. ", hint)[1] for hint in describe(frame, **ROLES)["hints"]]
    assert named == ["perwt15f, pwgtp", "varstr", "marital, occupation", "bmi"]
    assert describe(table(), **ROLES)["hints"] == []


def test_a_weight_that_is_shared_within_a_sex_is_no_persons_id():
    frame = table()
    weight = 2 * RNG(0).choice(10**5, 300)[RNG(1).integers(0, 300, 1200)] + (frame["sex"] == "Male")
    assert cohort_of(frame.assign(fnlwgt=weight)).roles["fnlwgt"] == "feature"
    with pytest.raises(BadInput, match=r"'chart' looks like a person's id.*'file' looks like a person's id"):
        cohort_of(frame.assign(chart=weight, file=weight))
