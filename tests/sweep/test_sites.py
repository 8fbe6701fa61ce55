"""`folds_by`: each site or period is tested in turn."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score, roc_auc_score

from platform import pick, predict
from platform.data import describe
from platform.fronts.privacy import Rounded
from platform.reporting.study_tables import all_tables
from platform.search import setup
from search_spaces.loading import load_space
from tests.helpers import ROLES, cohort_of, long_table, sweep_without_ray, table
from tests.report.made_up import assert_is_short_and_explained, said_of, study_of
from trainables.base.errors import BadInput
from trainables.data.split import site_split
from trainables.shape import NO_PART, TEST, UNLABELLED

SIZES = {"r&d_50% <b>": 700, "=1+1": 500, "womens": 300, "hospice": 150, "tiny": 45, "wee": 75, None: 30}
SPACE = {
    "data": ROLES | {"id": "patient", "folds_by": "hospital"},
    "objectives": ["balanced_accuracy", "eo_max"],
    "seeds": 1,
    "methods": {"trees": {}, "postprocess": {"gap": 0.02}},
}

pytestmark = pytest.mark.xdist_group("sites")


@pytest.fixture(scope="module")
def frame():
    """One site has one sex, one has three negatives, two are small, and a tenth of the rows repeat a person."""
    frame, rng = table(sum(SIZES.values())), np.random.default_rng(0)
    frame["hospital"] = rng.permutation(np.repeat(list(SIZES), list(SIZES.values())))
    frame.loc[frame["hospital"] == "womens", "sex"] = "Female"
    frame.loc[frame["hospital"] == "hospice", "outcome"] = ["no"] * 3 + ["yes"] * 147
    return frame.assign(patient=np.r_[np.arange(1620), rng.integers(0, 1620, 180)])


@pytest.fixture(scope="module")
def run(frame, tmp_path_factory):
    return sweep_without_ray(SPACE, tmp_path_factory.mktemp("sites"), frame)


@pytest.fixture(scope="module")
def study(run):
    return study_of(run)


@pytest.fixture(scope="module")
def tables(study):
    return {table.name.removesuffix("_a_data_frame"): table for table in all_tables(study)}


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1), st.sampled_from([(4, 1), (3, 1, 1)]))
def test_a_site_is_tested_whole_and_its_people_do_nothing_else(rows, fractions):
    person, tests = map(np.array, zip(*rows, strict=True))
    split, part = site_split(person, tests, fractions, 0)
    assert ((split == TEST) == tests).all()
    assert ((split == UNLABELLED) == (np.isin(person, person[tests]) & ~tests)).all()
    assert (part[np.isin(person, person[tests])] == NO_PART).all()


def test_every_row_with_a_site_is_tested_once_by_models_that_saw_neither_it_nor_its_people(frame, run):
    tested = []
    for fold in run.folds:
        val, test = (frame.iloc[fold.split(f"{fold.info.prefix}trees-0000", name).rows] for name in ("val", "test"))
        assert set(test["hospital"]) == set(fold.info.sites) and not set(val["hospital"]) & {*fold.info.sites, None}
        assert not set(val["patient"]) & set(test["patient"])
        assert "hospital" not in fold.fitted("recipe.json").read_text().partition('"notations"')[0]
        tested += list(test.index)
    assert sorted(tested) == list(frame.dropna(subset="hospital").index)
    assert [info.site for info in run.infos] == ["tiny + wee", "hospice", "womens", "=1+1", "r&d_50% <b>"]
    assert run.info.data.left_out["rows without a site"] == 30


def test_nothing_of_a_site_reaches_its_own_folds_training(frame):
    def arrays(frame):
        data = setup.load(load_space(SPACE, {"path": None}), frame)[1][2].data
        return [array[data.split != TEST] for array in (data.world.x, data.y, data.part)]

    at_site = frame["hospital"] == "womens"
    of_its_people = frame["patient"].isin(frame["patient"][at_site])
    changed = frame.assign(outcome=frame["outcome"].mask(of_its_people, "no"), lab=frame["lab"] + 9 * at_site)
    assert all(np.array_equal(a, b) for a, b in zip(arrays(frame), arrays(changed), strict=True))


def test_the_table_and_the_pooled_auroc_equal_those_of_the_predictions(study, tables):
    shown = pd.read_csv(io.StringIO(tables["sites"].csv()), na_values="–").set_index(["Site", "Model"])
    aurocs, sizes = [], []
    for fold in study.folds:
        test = fold.split(fold.leader, "test")
        aurocs.append(roc_auc_score(test.panel.y, test.shipped.score[:, 0]))
        sizes.append(len(test.rows))
        if fold.info.site == "=1+1":
            row = shown.loc["'=1+1", "postprocess"]
            assert row["AUROC"] == pytest.approx(aurocs[-1], abs=5e-4) and row["AUROC lo"] < row["AUROC"]
            assert row["Sensitivity"] == pytest.approx(recall_score(test.panel.y, test.shipped.decision), abs=0.0126)
    (analysis,) = study.datasets
    assert analysis.value(analysis.leader, "auroc") == pytest.approx(np.average(aurocs, weights=sizes))
    assert all(np.isfinite(analysis.changes[name].interval).all() for name in ("auroc", "eo_max"))


def test_what_a_site_lacks_is_said_and_its_small_counts_stay_hidden(study, tables):
    table = tables["sites"]
    first = {row[0]: dict(zip(table.header, row, strict=True)) for row in reversed(table.rows)}
    hospice, womens = first["hospice"], first["womens"]
    assert [hospice[head] for head in ("AUROC ↑", "Specificity ↑", "Note")] == ["–", "–", "too few rows of a class"]
    assert (womens["Largest EO gap ↓"], womens["Note"]) == ("–", "gaps leave out sex=male")
    for site in first.values():
        assert site["Positives"].startswith("about") and isinstance(site["Sensitivity ↑"].value, Rounded)
    assert r"r\&d\_50\%" in table.latex() and "<b>" not in table.markdown()
    assert sum(row[3].value for row in tables["counts"].rows) == 1770
    assert_is_short_and_explained(study)
    said = said_of(study)
    assert "tested on tiny + wee and never saw it" in said and "From site to site" in said and "hospice" not in said


def test_a_person_at_two_sites_is_resampled_as_one(study):
    person = np.concatenate([fold.split(fold.leader, "test").person for fold in study.folds])
    draws = pd.DataFrame(study.datasets[0].pool.bootstrap.draws).groupby(person)
    assert draws.size().max() > 1 and draws.nunique().to_numpy().max() == 1


def test_pick_ships_a_folds_model_and_names_the_site_that_it_never_saw(frame, run, tmp_path):
    model = pick.run(run.path, "eo_max<=0.2", site="Womens", out=tmp_path / "model")
    assert "-fold2-" in model.trial and model.verdicts["eo_max<=0.2"].startswith("not measured")
    assert "those of womens, from which it learned nothing" in (tmp_path / "model/CARD.md").read_text("utf-8")
    assert len(predict.run(tmp_path / "model", frame.drop(columns="hospital"))) == len(frame)
    for site, words in (("hospice", "fewer than 10 rows at hospice"), ("women", "Did you mean 'womens'")):
        with pytest.raises(BadInput, match=words):
            pick.run(run.path, site=site, out=tmp_path / "other")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("admitted:year", [["2022"], ["2021"], ["2020"]]),
        ("age:40,65", [[">=65"], ["40-65"], ["<40"]]),
        ("year", [["2022"], ["2021"], ["2020"]]),
    ],
)
def test_periods_are_tested_from_the_latest(text, names):
    frame = table().astype({"admitted": str})
    assert cohort_of(frame.assign(year=frame["admitted"].str[:4].astype(int)), folds_by=text).sites.names == names


def test_a_short_period_joins_its_neighbours_and_a_series_has_its_persons_site():
    months = cohort_of(table(), folds_by="admitted:month").sites
    assert np.bincount(months.fold).min() >= 100
    assert all(list(pd.period_range(own[0], own[-1], freq="M").astype(str)) == own for own in months.names)
    series = long_table().assign(unit=lambda rows: rows["patient"].str[-1] < "4")
    assert describe(series, id="patient", time="hour", folds_by="unit", **ROLES)["splits"]["test"] == 200


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        ({"folds_by": "admitted"}, "the limit is 50.*admitted:year"),
        ({"folds_by": "admitted:week"}, "'week' is not a period"),
        ({"folds_by": "age:year"}, "holds numbers"),
        ({"folds_by": "age:19"}, "at least two sites"),
        ({"folds_by": "sex"}, "already the sensitive column"),
        ({"folds_by": "town"}, "--folds-by: unknown column"),
        ({"folds_by": "city", "keep": ["city"]}, "cannot be a feature"),
        ({"folds_by": "city", "split": "age"}, "split column"),
    ],
)
def test_a_column_that_cannot_make_folds_is_refused(roles, words):
    with pytest.raises(BadInput, match=words):
        cohort_of(table(), **roles)


def test_a_fold_that_cannot_be_trained_is_named():
    frame = table()
    frame.loc[frame["city"] != "Paris", "sex"] = "Male"
    with pytest.raises(BadInput, match=r"without paris: .*too small to measure 'sex'"):
        setup.load(load_space(SPACE | {"data": ROLES | {"folds_by": "city"}}, {"path": None}), frame)
