"""What a column costs and buys: an ablation that drops it, and runs that differ in it."""

import numpy as np
import pandas as pd
import pytest

from platform import pick, predict
from platform.fronts.pairing import paired_folds
from platform.reporting.study_tables import all_tables
from tests.helpers import ROLES, cohort_of, long_table, sweep_without_ray, table
from tests.report.made_up import said_of, study_of
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare

# Alone, on a parent, on the shared trees, and on a shared encoder.
METHODS = {"trees": {}, "postprocess": {"gap": 0.1}, "plain": {"steps": 5}, "mmd": {"encoder": "mlp", "steps": 5}}
SPACE = {"data": ROLES, "objectives": ["balanced_accuracy", "eo_max"], "seeds": 1, "audit": False, "methods": METHODS}
ABLATED = SPACE | {"ablations": {name: {"no proxy": {"drop": "Height"}} for name in METHODS}}

pytestmark = pytest.mark.xdist_group("features")


@pytest.fixture(scope="module")
def frame():
    frame = table(2000)
    return frame.assign(height=frame["height"] + 20 * (frame["sex"] == "Male"))


@pytest.fixture(scope="module")
def runs(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    without = sweep_without_ray(SPACE, folder / "b", frame, {"drop": ["height"]})
    return sweep_without_ray(ABLATED, folder / "a", frame), without


def scores(run, trial):
    return run.split(trial, "test").shipped.score[:, 0]


@pytest.mark.parametrize("method", METHODS)
def test_an_ablation_that_drops_a_column_is_the_model_of_data_without_it(runs, method):
    ablated = scores(runs[0], f"{method}-0000-no_proxy")
    assert np.array_equal(ablated, scores(runs[1], f"{method}-0000"))
    assert not np.allclose(ablated, scores(runs[0], f"{method}-0000"), atol=0.01)


def test_its_model_is_picked_and_needs_no_such_column(frame, runs, tmp_path):
    pick.run(runs[0].path, trial="plain-0000-no_proxy", out=tmp_path)
    scored = predict.run(tmp_path, frame.drop(columns="height"))["score"].to_numpy()
    test = runs[0].split("plain-0000-no_proxy", "test")
    assert np.allclose(scored[test.rows], test.shipped.score[:, 0], atol=1e-5)


def test_a_variant_is_trained_again_only_if_its_columns_change(frame, tmp_path):
    def variant(columns):
        space = SPACE | {"methods": {"trees": {}}, "ablations": {"trees": {"v": {"drop": columns}}}}
        (trial,) = [trial for trial in sweep_without_ray(space, tmp_path, frame).trials.values() if trial.variant]
        return trial.name, trial.dropped, trial.clock

    first, second = variant(["lab"]), variant(["age", "city"])
    assert second[:2] == ("trees-0000-v_", ("age", "city")) and variant(["lab"]) == first


def test_series_are_dropped_with_their_summaries():
    frame, roles = long_table(200), {"id": "patient", "time": "hour", "min_group": 2}
    ablated, without = cohort_of(frame, **roles).without(["pulse"]), cohort_of(frame, drop=["pulse"], **roles)
    a, b = prepare(ablated)[0].world, prepare(without)[0].world
    assert np.array_equal(a.x, b.x) and np.array_equal(a.series, b.series, equal_nan=True)
    whole = load_cohort(data_spec({"name": "simulation", "rows": 400, "min_group": 3}))
    data, recipe = prepare(whole.without(whole.source.hourly.channels[:1]))
    assert [channel.name for channel in recipe.channels] == whole.source.hourly.channels[1:]
    assert np.array_equal(data.world.series, prepare(whole)[0].world.series[..., 1:], equal_nan=True)


@pytest.mark.parametrize(
    ("columns", "roles", "words"),
    [
        (["hieght"], {}, "ablation 'v' on a data frame: drop: unknown feature 'hieght'. Did you mean 'height'"),
        (["sex"], {}, "unknown feature 'sex'"),
        (["age", "lab", "height", "income", "weight", "city", "admitted"], {}, "no feature is left"),
        (["height"], {"scores": "lab"}, "your own model may have read"),
    ],
)
def test_what_cannot_be_dropped_is_refused_before_training(frame, columns, roles, words, tmp_path):
    with pytest.raises(BadInput, match=words):
        sweep_without_ray(SPACE | {"ablations": {"trees": {"v": {"drop": columns}}}}, tmp_path / "run", frame, roles)
    assert not (tmp_path / "run").exists()


def test_a_report_of_two_runs_says_what_the_column_cost_as_the_ablation_does(runs):
    study = study_of(*runs)
    tables, (analysis,) = {table.name: table for table in all_tables(study)}, study.datasets
    cost = runs[0].trials["trees-0000"].mean("test", "auroc") - runs[1].trials["trees-0000"].mean("test", "auroc")
    said = said_of(study).partition(
        "Compared with run a, run b lacks height. Against trees (a) on test rows, trees (b) "
    )[2]
    assert f"at a cost of {cost:.3f} in AUROC" in said
    _, (name, inputs, *changes, verdict), *_ = tables["runs"].rows
    assert (name, inputs) == ("trees (b)", "lacks height") and "worse in AUROC" in verdict
    assert changes == tables["ablation_trees_a"].rows[1][1 : 1 + len(changes)]
    assert "“no proxy” lacks Height" in tables["ablation_trees_a"].caption
    assert {"trees-0000 (a)", "trees-0000 (b)"} <= {row[1] for row in tables["front"].rows}
    for method in analysis.ranking:  # the cost of a penalty is taken beside a model with the same features
        assert analysis.folds[0].reference(method.knee[0]).entry.run is method.entries[0].run


def test_runs_on_other_rows_are_not_paired(frame, tmp_path):
    def run(name, frame, **roles):
        return sweep_without_ray(SPACE | {"methods": {"trees": {}}}, tmp_path / name, frame, roles)

    frame = frame[:600].assign(use=["train", "train", "val", "test"] * 150, who=np.arange(600))
    first, one_row = run("first", frame, split="use"), frame.index == 2
    assert len(paired_folds([first, run("recoded", frame.assign(lab=frame["lab"].round()), split="use")])) == 1
    flipped = {"yes": "no", "no": "yes", "Male": "Female", "Female": "Male"}
    for what, other, roles in (
        ("labels", frame.assign(outcome=frame["outcome"].mask(one_row, frame["outcome"].map(flipped))), {}),
        ("groups", frame.assign(sex=frame["sex"].mask(one_row, frame["sex"].map(flipped))), {}),
        ("people", frame.assign(who=frame["who"].mask(one_row, 6)), {"id": "who"}),
    ):
        with pytest.raises(BadInput, match=f"different {what}"):
            paired_folds([first, run(what, other, split="use", **roles)])
    a, b = (pd.concat([frame, frame.assign(lab=0.1)]).sort_values(["outcome", "sex", by]) for by in ("lab", "age"))
    with pytest.raises(BadInput, match="sorted by label and group"):
        paired_folds([run("a", a.drop(columns="who")), run("b", b.drop(columns="who"))])
