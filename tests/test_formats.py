"""Folders that released versions wrote. Every later release must open them, and give the same scores and decisions.

`fixtures/make.py` made them, with release 0.1.0, 0.2.0 or 0.3.0 (formats 1 to 3) on the path. It swept the made-up
`cohort.csv` or the built-in `gaussian_graph`, picked each `model*` folder, and wrote in a CSV file beside it what
that release's `predict` gave for `records.csv`. A graph's model scored nodes instead.
Ctrl-C ended `unfinished_format2`. `format1`, `format2` and `unfinished_format1` came from those releases by hand.
Reports and logs were deleted, and nothing was edited. If a test here fails, mend the code: never make a fixture again.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from platform import evaluate, pick, predict, report, sweep
from platform.store import migration
from platform.store.folder import Run
from tests.fixtures import make
from tests.helpers import ROOT
from trainables.data.catalog import data_spec
from trainables.data.source import open_source
from trainables.methods.registry import METHODS

FIXTURES = ROOT / "tests/fixtures"
RUNS = sorted(path.parent.name for path in FIXTURES.glob("*/run"))
MODELS = sorted(f"{path.parent.parent.name}/{path.parent.name}" for path in FIXTURES.glob("*/model*/model.json"))
HNSW_MODEL = "format2_hnsw/model_smoothed"


def copy_of(fixture, tmp_path):
    return shutil.copytree(FIXTURES / fixture, tmp_path / "copy")


def swept_data(fixture):
    """The records of a fixture's run, and their edges if they have any."""
    block = Run.open(FIXTURES / fixture / "run").info.space.data
    if block.get("name") != "gaussian_graph":
        return pd.read_csv(FIXTURES / "cohort.csv"), None
    source = open_source(data_spec(block))
    return pd.DataFrame({name: source.table.numbers(name).values for name in source.table.names}), source.edges


@pytest.mark.parametrize("fixture", RUNS)
def test_a_stored_run_opens_whole_and_reports(fixture, tmp_path):
    folder = copy_of(fixture, tmp_path) / "run"
    run, stored = Run.open(folder), pd.read_parquet(folder / "results.parquet")
    assert not run.damaged
    pd.testing.assert_frame_equal(run.results()[stored.columns].convert_dtypes(), stored.convert_dtypes())
    useful = {trial.method for trial in run.trials.values() if trial.searched and not trial.useless}
    assert set(report.run(folder)["method"]) == useful


@pytest.mark.parametrize("model", [model for model in MODELS if model != HNSW_MODEL])
def test_a_stored_model_gives_its_releases_scores_and_decisions(model):
    expected = pd.read_csv(FIXTURES / f"{model}.csv")
    fixture = model.split("/")[0]
    records = swept_data(fixture)[0] if fixture in ("format1", "format2") else FIXTURES / "records.csv"
    found = predict.run(FIXTURES / model, records, interval=0.9 if "low" in expected else None, trust_code=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-5, atol=1e-5)


def test_a_stored_graph_model_keeps_its_search_for_neighbours():
    expected = pd.read_csv(FIXTURES / f"{HNSW_MODEL}.csv")
    found = predict.run(FIXTURES / HNSW_MODEL, make.many_nodes(), edges="none").head(len(expected))
    # Another processor may round a distance otherwise, and so find another neighbour for a few nodes.
    assert np.isclose(found["score"], expected["score"], atol=1e-4).mean() > 0.9
    assert (found["decision"] == expected["decision"]).mean() > 0.99


@pytest.mark.parametrize("fixture", RUNS)
def test_each_stored_trial_can_be_picked_and_scores_its_test_rows_as_its_first_seed_did(fixture, tmp_path):
    run = Run.open(copy_of(fixture, tmp_path) / "run")
    records, edges = swept_data(fixture)
    trials = sorted(path.parent for path in run.path.glob("trials/*/weights.safetensors"))
    assert len(trials) == pd.read_parquet(run.path / "results.parquet").query("method != 'constant'")["trial"].nunique()
    for trial in trials:
        pick.run(run.path, trial=trial.name, out=tmp_path / trial.name)
        found = predict.run(tmp_path / trial.name, records, edges=edges, trust_code=True)
        tested = pd.read_parquet(trial / "predictions.parquet").query("split == 'test'")
        member = tested.query("seed == 0").set_index("row")["score"]
        assert len(member) >= 40
        # Format 2 leaves a tie between two neighbours to the processor. This graph has one, which a few nodes feel.
        share, furthest = (0.05, 0.02) if fixture == "format2_backbones" else (0, 1e-4)
        moved = (found["score"][member.index] - member).abs().to_numpy()
        assert (moved > 1e-4).mean() <= share and moved.max() <= furthest, trial.name


@pytest.mark.parametrize(("fixture", "said"), [("format1", "include training rows"), ("format2", "only its test rows")])
def test_a_stored_model_recognises_the_data_of_its_sweep(fixture, said):
    nodes, edges = swept_data(fixture)
    assert said in evaluate.run(FIXTURES / fixture / "model", nodes, edges=edges).sentences[1]


@pytest.mark.parametrize("fixture", ["format1", "format2"])
def test_the_card_of_an_older_trial_says_that_it_trained_no_density_flow(fixture, tmp_path):
    pick.run(copy_of(fixture, tmp_path) / "run", trial="cicfm-0000", out=tmp_path / "model")
    assert (tmp_path / "model/CARD.md").read_text().count("no density flow was trained") == 1


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("platform.reporting.build.build_report", lambda *_: None)


def go_on_with_format_2(folder, **settings):
    space = make.DEFAULTS | make.FIXTURES["unfinished_format2"][0]
    block = {key: value for key, value in (space["methods"]["cicfm"] | settings).items() if value is not None}
    space |= {"methods": {"cicfm": block}}
    return sweep.run(space, swept_data("unfinished_format2")[0], out=folder, executor="local").results


def test_an_unfinished_run_of_format_2_keeps_its_trial_though_the_defaults_have_changed(
    tmp_path, monkeypatch, no_report
):
    class Changed(METHODS["cicfm"][1]):
        warmup: float = 0.4
        added: int = 1

        def departures(self, shape):
            return []

    monkeypatch.setitem(METHODS, "cicfm", (METHODS["cicfm"][0], Changed))
    monkeypatch.setitem(
        migration.ABSENT_SETTINGS, 2, {"cicfm": migration.ABSENT_SETTINGS[2].get("cicfm", {}) | {"added": 0}}
    )
    folder = copy_of("unfinished_format2", tmp_path) / "run"
    weights = folder / "trials/cicfm-0000/weights.safetensors"
    written, stored = weights.stat().st_mtime_ns, pd.read_parquet(folder / "results.parquet")
    for _ in range(2):  # the second time, the folder has today's format
        results = go_on_with_format_2(folder)
        kept = results[results["trial"].isin(stored["trial"])].reset_index(drop=True)
        pd.testing.assert_frame_equal(kept[stored.columns], stored)
        trials = [trial.settings for trial in Run.open(folder).trials.values() if trial.method == "cicfm"]
        found = sorted((own["lam"], own["warmup"], own["added"]) for own in trials)
        assert found == [(0.1, 0.4, 1), (1, 0.2, 0), (10, 0.4, 1)]
    assert weights.stat().st_mtime_ns == written


@pytest.mark.parametrize("change", [{"width": 6}, {"lr": None}, {"dropout": 0.1}])
def test_an_old_trial_is_left_out_while_the_user_asks_for_other_settings(change, tmp_path, no_report):
    folder = copy_of("unfinished_format2", tmp_path) / "run"
    assert "cicfm-0000" not in set(go_on_with_format_2(folder, lam=1, **change)["trial"])
    assert "cicfm-0000" in set(go_on_with_format_2(folder)["trial"])


def test_an_unfinished_run_of_format_1_keeps_its_trials_and_split_and_goes_on(tmp_path, no_report):
    """The command is the one that began it, though the shipped space and many defaults have changed since."""
    folder = copy_of("unfinished_format1", tmp_path) / "run"
    before, stored = Run.open(folder).info, pd.read_parquet(folder / "results.parquet")
    weights = (folder / "trials/cicfm-0000/weights.safetensors").read_bytes()
    small = {"cicfm.width": 4, "cicfm.steps": 10, "plain.width": 4, "plain.steps": 10, "audit": False}
    graph = {"nodes": 200, "degree": 6, "min_group": 2}
    for _ in range(2):
        done = sweep.run("cicfm_pareto", "gaussian_graph", trials=3, set=small, out=folder, executor="local", **graph)
        kept = done.results[done.results["trial"].isin(stored["trial"])].reset_index(drop=True)
        pd.testing.assert_frame_equal(kept[stored.columns].convert_dtypes(), stored.convert_dtypes())
        run = Run.open(folder)
        assert [t.format for t in run.trials.values() if t.searched and t.method == "cicfm"] == [1, 3, 3]
        assert run.info.data.split_fingerprint == before.data.split_fingerprint
    assert (folder / "trials/cicfm-0000/weights.safetensors").read_bytes() == weights


@pytest.mark.parametrize(("fixture", "search"), [("format2_hnsw", "hnsw"), ("format2_backbones", "trees")])
def test_a_graph_run_goes_on_with_its_search_for_neighbours(fixture, search, tmp_path, no_report):
    folder = copy_of(fixture, tmp_path) / "run"
    space = make.DEFAULTS | make.FIXTURES[fixture][0]
    records = None if "name" in space["data"] else swept_data(fixture)[0]
    space["data"] = {key: value for key, value in space["data"].items() if key != "neighbour_search"}
    for _ in range(2):
        (folder / "fitted/recipe.json").unlink()
        sweep.run(space, records, out=folder, executor="local")
        assert json.loads((folder / "fitted/recipe.json").read_bytes())["neighbour_search"] == search


def test_a_stored_space_may_name_retired_settings(tmp_path):
    folder = copy_of("format2_thresholds", tmp_path) / "run"
    stored, expected = json.loads((folder / "run.json").read_bytes()), Run.open(folder).results()
    stored["space"]["methods"]["lottery"] |= {"fit_unknown": False, "format": 1}
    stored["methods"]["lottery"]["keys"].append("fit_unknown")
    (folder / "run.json").write_text(json.dumps(stored))
    run = Run.open(folder)
    pd.testing.assert_frame_equal(run.results(), expected)
    assert run.info.space.methods == make.FIXTURES["format2_thresholds"][0]["methods"]


def test_old_settings_are_filled_in_and_renamed_in_a_base_too(monkeypatch):
    monkeypatch.setitem(migration.ABSENT_SETTINGS, 2, {"ffvae": {"gamma": 7}})
    monkeypatch.setitem(migration.RETIRED_SETTINGS, "ffvae", {"steady": None, "a": "alpha"})
    stored = {"base": "ffvae", "base_settings": {"a": 3, "steady": False}}
    assert migration.migrated_settings("postprocess", stored, 2)["base_settings"] == {"gamma": 7, "alpha": 3}
    of_user = migration.migrated_settings("mine:Net", {"narrow": True, "steady": 1, "format": 1}, 2)
    assert of_user == {"narrow": True, "steady": 1, "group_trees": False}
