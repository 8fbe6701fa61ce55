import shutil

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from sklearn.metrics import roc_auc_score

from platform import evaluate, pick, predict
from tests.helpers import ROLES, ROOT, awkward_table, command, long_table, sweep_without_ray, table
from tests.test_layout import loaded_by
from trainables.base.errors import BadInput
from trainables.methods.registry import METHODS, MethodRef

pytestmark = pytest.mark.xdist_group("table_run")


def stored(run, trial, column="score"):
    """The shipped model's scores on the test rows."""
    tested = pd.read_parquet(run.folder(trial) / "predictions.parquet").query("split == 'test' and seed == 0")
    return tested.set_index("row")[column]


def reproduces(run, trial, frame, folder, column="score", **options):
    pick.run(run.path, trial=trial, out=folder)
    expected = stored(run, trial, column=column)
    found = predict.run(folder, frame.iloc[:, ::-1], **options).set_index("row").loc[expected.index]
    return np.allclose(found.filter(like=column[:6]).iloc[:, 0], expected, atol=2e-5)


@pytest.fixture(scope="module")
def model(table_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return folder, pick.run(table_run.path, "eo_max.sex<=0.15", method="cicfm", out=folder)


def test_predict_reproduces_the_stored_scores_of_every_method(tmp_path):
    frame, edges = table(), tmp_path / "edges.csv"
    pd.DataFrame(np.random.default_rng(0).integers(0, 1200, (4000, 2)), columns=["a", "b"]).to_csv(edges, index=False)
    methods = {name: {"steps": 4, "checks": 1} for name in METHODS if MethodRef(name).is_network}
    methods["sampled"] = {"method": "cicfm", "prediction": "sample", "steps": 4}
    for name in ("sifair", "bridge"):
        methods[name]["backbone_steps"] = 4
    run = sweep_without_ray(
        {"data": ROLES | {"edges": str(edges)}, "seeds": 2, "audit": False, "methods": methods}, tmp_path / "run", frame
    )
    frame = frame.drop(columns="outcome")
    assert [name for name in methods if not reproduces(run, f"{name}-0000", frame, tmp_path / name, edges=edges)] == []

    unseen = table(300, seed=5)
    with pytest.raises(BadInput, match="--edges"):
        predict.run(tmp_path / "sifair", unseen)
    scores = predict.run(tmp_path / "sifair", unseen, edges="knn", representations=tmp_path / "fair.parquet")
    assert scores["score"].between(0, 1).all() and len(pd.read_parquet(tmp_path / "fair.parquet")) == 300


def test_series_in_long_form(tmp_path):
    frame = long_table()
    methods = {"plain": {"encoder": {"choice": ["boosted", "lstm"]}, "steps": 60, "lr": 0.02}}
    data = ROLES | {"id": "patient", "time": "hour"}
    run = sweep_without_ray({"data": data, "seeds": 1, "audit": False, "methods": methods}, tmp_path / "run", frame)
    assert all(reproduces(run, name, frame, tmp_path / name) for name in ("plain-0000", "plain-0001"))
    fresh = long_table(400, seed=9)
    assert predict.run(tmp_path / "plain-0000", fresh)["id"].nunique() == 400
    assert evaluate.run(tmp_path / "plain-0000", fresh).metrics.loc["auroc", "value"] > 0.75


def test_numbers_get_intervals_and_classes_get_names(tmp_path):
    frame = table(3000)
    frame["city"] = frame["city"].mask(frame["lab"] > 0.5, "Paris")  # or else no model of it would be of use
    for label in ("height", "city"):
        space = {
            "data": ROLES | {"label": label},
            "seeds": 2,
            "audit": False,
            "methods": {"cicfm": {"lam": 0, "steps": 40}},
        }
        run = sweep_without_ray(space, tmp_path / f"{label} run", frame)
        where = "partial_corr<=0.99" if label == "height" else "eo_max<=0.99"
        assert pick.run(run.path, where, upper_bound=True, out=tmp_path / label).verdicts == {where: "met"}
    fresh = table(3000, seed=4)
    numbers = predict.run(tmp_path / "height", fresh, interval=0.9)
    assert fresh["height"].between(numbers["low"], numbers["high"]).mean() == pytest.approx(0.9, abs=0.04)
    classes = predict.run(tmp_path / "city", fresh, tmp_path / "classes.csv")
    assert np.allclose(classes.filter(like="score.").sum(axis=1), 1)
    assert set(pd.read_csv(tmp_path / "classes.csv")["decision"]) <= set(fresh["city"].str.lower())


def test_the_card_is_about_the_very_model(model, table_run):
    folder, saved = model
    rows = stored(table_run, saved.trial).index
    test, decided = awkward_table().iloc[rows], predict.run(folder, awkward_table()).iloc[rows]
    gap = equalized_odds_difference(test["outcome"] == "yes", decided["decision"], sensitive_features=test["sex"])
    assert (
        gap == pytest.approx(saved.metrics["test"]["eo_max.sex"][0]) and saved.metrics["val"]["eo_max.sex"][0] <= 0.15
    )
    card = (folder / "CARD.md").read_text("utf-8")
    assert "Noise floor" in card and saved.verdicts["eo_max.sex<=0.15"] in card and "the other 500 rows" in card
    assert {path.suffix for path in folder.glob("[!.]*")} == {".json", ".md", ".safetensors"}


def test_a_miss_says_how_near_and_writes_nothing(table_run, tmp_path):
    done = command("pick", table_run.path, "--where", "auroc>=0.999", "--out", tmp_path / "c")
    assert done.returncode == 2 and "The nearest is" in done.stderr and not (tmp_path / "c").exists()


def test_pick_takes_another_rule_and_replaces_only_the_same_model(table_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BadInput, match="holds something else"):
        pick.run(table_run.path, out=tmp_path)
    pick.run(table_run.path, trial="cicfm-0000", out=tmp_path, overwrite=True)
    options = {"objectives": "specificity, tpr_gap", "threshold": "sensitivity:0.9"}
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for other in (options, {"trial": "cicfm-0001"}, {"trial": "cicfm-0000", "threshold": "sensitivity:0.9"}):
        with pytest.raises(BadInput, match=r"holds another model \(cicfm-0000\).*--overwrite"):
            pick.run(table_run.path, out=tmp_path, **other)
    pick.run(table_run.path, trial="cicfm-0000", out=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    again = pick.run(table_run.path, out=tmp_path, overwrite=True, **options)
    assert again.metrics["val"]["sensitivity"][0] == pytest.approx(0.9, abs=0.003) and not again.reads_attribute
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert "the knee of specificity and tpr" in (tmp_path / "CARD.md").read_text("utf-8")


LEAST_SQUARES = """
import numpy as np
from trainables.array_method import ArrayMethod

class Line(ArrayMethod):
    def fit(self, train, validation):
        self.slopes = np.linalg.lstsq(train.x.astype(float), train.y - 0.5)[0]
    def score(self, examples):
        return examples.x @ self.slopes
    def save(self):
        return self.slopes.tobytes()
    def load(self, saved):
        self.slopes = np.frombuffer(saved)
"""


def test_a_model_of_a_study_is_one_folds_and_needs_no_torch(tmp_path):
    frames = {name: table(800, seed).assign(site=name) for seed, name in enumerate(["north", "south"])}
    frames["south"].loc[7, "sex"] = "Nonbinary"
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    data = [ROLES | {"path": str(tmp_path / f"{name}.csv")} for name in frames]
    (tmp_path / "line.py").write_text(LEAST_SQUARES)
    methods = {"line": {"method": f"{tmp_path}/line.py:Line"}}
    run = sweep_without_ray({"data": data, "folds": 2, "methods": methods}, tmp_path / "run")
    with pytest.raises(BadInput, match="--dataset"):
        pick.run(run.path, out=tmp_path / "model")
    for fold in (0, 1):
        saved = pick.run(run.path, dataset=list(run.datasets)[1], fold=fold, out=tmp_path / "model", overwrite=True)
        found = evaluate.run(tmp_path / "model", frames["south"], tmp_path / "audit", trust_code=True)
        assert found.metrics.loc["auroc", "value"] == pytest.approx(saved.metrics["test"]["auroc"][0], abs=1e-4)
        card, groups = (tmp_path / "model/CARD.md").read_text("utf-8"), pd.read_csv(tmp_path / "audit/groups.csv")
        assert f"(fold {fold} of 2" in card and "| nonbinary | 1 |" not in card
        assert not groups["Rows"].astype(str).eq("1").any()
    code = f"import platform.predict as p; p.run({str(tmp_path / 'model')!r}, {data[1]['path']!r}, trust_code=True)"
    assert "torch" not in loaded_by(code)


def test_unseen_categories_and_missing_values_are_scored(model, tmp_path):
    frame = awkward_table().head(50).assign(extra=1).drop(columns=["sex", "outcome"])
    frame.loc[:2, ["city", "lab"]] = ["Oslo", np.nan]
    frame.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    done = command("predict", model[0], tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert done.returncode == 0 and "'oslo'" in done.stderr and "'lab' is blank in 3 of 50" in done.stderr
    found = pd.read_csv(tmp_path / "out.csv")
    assert list(found) == ["row", "score", "decision"]
    assert np.allclose(found["score"], predict.run(model[0], frame)["score"])
    with pytest.raises(BadInput, match=r"lacks these columns.*height"):
        predict.run(model[0], frame.drop(columns="height"))
    with pytest.raises(BadInput, match="already used"):
        predict.run(model[0], tmp_path / "new.csv", tmp_path / "new.csv")


def test_scores_join_back_by_row_and_by_id(model, tmp_path):
    ids = ["PT-0001", "pt-0001", "3.1", "3.10", "007", "NA", "-12a", " x, y", "=cmd()"]
    lines = awkward_table().head(len(ids)).assign(Record=ids).to_csv(index=False).splitlines(keepends=True)
    (tmp_path / "new.csv").write_text("".join([*lines[:3], "," * lines[0].count(",") + "\n", "\n", *lines[3:]]))
    given = pd.read_csv(tmp_path / "new.csv", dtype=str, keep_default_na=False)["Record"]
    for name in ("out.csv", "out.parquet"):
        predict.run(model[0], tmp_path / "new.csv", tmp_path / name, id="record")
    exact, text = (
        pd.read_parquet(tmp_path / "out.parquet"),
        pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False),
    )
    assert list(exact["id"]) == list(given[exact["row"]]) == ids
    assert list(text["id"]) == [*ids[:-1], "'=cmd()"]


def test_a_records_score_depends_on_that_record_alone(model, tmp_path):
    loaded, frame = predict.load(model[0]), awkward_table().head(4).assign(lab=[1.081, 0.5, -1, 2], wards="2,5")
    frame.head(1).to_csv(tmp_path / "one.csv", index=False)
    together = loaded.predict(frame)["score"]
    assert loaded.predict(tmp_path / "one.csv")["score"][0] == pytest.approx(together[0], abs=1e-6)
    assert loaded.predict(frame.tail(1))["score"][0] == pytest.approx(together[3], abs=1e-6)
    with pytest.warns(UserWarning, match="'height' is outside the training range"):
        loaded.predict(frame.head(1).assign(height=999))


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_predict_replaces_only_its_own_output(model, tmp_path, name):
    frame, path = awkward_table().head(5), tmp_path / name
    predict.run(model[0], frame, path)
    annotated = predict.run(model[0], frame, path).assign(reviewed=True)
    annotated.to_csv(path, index=False) if name.endswith("csv") else annotated.to_parquet(path)
    before = path.read_bytes()
    with pytest.raises(BadInput, match="--overwrite"):
        predict.run(model[0], frame, path)
    assert path.read_bytes() == before
    predict.run(model[0], frame, path, overwrite=True)
    assert path.read_bytes() != before


def test_evaluate_uses_the_test_rows_of_the_sweeps_own_data_and_keeps_its_input(model, tmp_path):
    awkward_table().sample(frac=1, random_state=0).to_csv(tmp_path / "groups.csv", index=False)
    with pytest.raises(BadInput, match="never replaced"):
        evaluate.run(model[0], tmp_path / "groups.csv", tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["groups.csv"]
    found = evaluate.run(model[0], tmp_path / "groups.csv", tmp_path / "audit")
    assert found.metrics.loc["auroc", "value"] == pytest.approx(model[1].metrics["test"]["auroc"][0], abs=1e-4)
    assert "only its test rows" in (tmp_path / "audit/report.html").read_text("utf-8")


def test_a_damaged_model_is_named(model, tmp_path):
    copy = shutil.copytree(model[0], tmp_path / "copy")
    (copy / "weights.safetensors").write_bytes(b"x")
    with pytest.raises(BadInput, match="is damaged"):
        predict.run(copy, awkward_table())


def test_evaluate_a_model_or_anyones_scores(model, tmp_path):
    frame = table(2500, seed=3).assign(unit=awkward_table()["unit"])
    scored = frame.assign(risk=predict.run(model[0], frame)["score"])
    scored.to_csv(tmp_path / "new.csv", index=False)
    ours = evaluate.run(model[0], frame, tmp_path / "ours")
    assert ours.metrics.loc["auroc", "value"] == pytest.approx(roc_auc_score(frame["outcome"] == "yes", scored["risk"]))
    women = scored[scored["sex"] == "Female"]
    assert ours.groups.set_index("group").loc["female", "auroc"] == pytest.approx(
        roc_auc_score(women["outcome"] == "yes", women["risk"])
    )
    line = ["--scores", "risk", "--threshold", model[1].decider.threshold, "--label", "outcome", "--sensitive", "sex"]
    assert command("evaluate", tmp_path / "new.csv", *line, "--out", tmp_path / "theirs").returncode == 0
    theirs = pd.read_csv(tmp_path / "theirs/metrics.csv").set_index("Metric")
    assert theirs.loc["EO gap", "Value"] == pytest.approx(ours.metrics.loc["eo.sex", "value"])


def test_a_strangers_code_runs_only_when_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "cache"))
    run = sweep_without_ray(
        ROOT / "examples/my_space.yaml", tmp_path / "run", table(), ROLES, {"trials": 1, "audit": False}
    )
    assert reproduces(run, "mean_gap-0000", table(), tmp_path / "model", trust_code=True)
    with pytest.raises(BadInput, match="--trust-code"):
        predict.run(tmp_path / "model", table())
