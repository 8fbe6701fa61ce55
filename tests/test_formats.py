"""Folders that released versions wrote. Every later release must open them, and give the same scores and decisions.

`fixtures/make.py` made them, with release 0.1.0 (format 1) or 0.2.0 (format 2) on the path. It swept the made-up
`cohort.csv` or the built-in `gaussian_graph`, picked each `model*` folder, and wrote in a CSV file beside it what
that release's `predict` gave for `records.csv`. A graph's model scored nodes instead.
Ctrl-C ended `unfinished_format2`. `format1`, `format2` and `unfinished_format1` came from those releases by hand.
Reports and logs were deleted, and nothing was edited. If a test here fails, mend the code: never make a fixture again.
"""

import shutil

import numpy as np
import pandas as pd
import pytest

from platform import evaluate, pick, predict, report, sweep
from platform.store.folder import Run
from tests.fixtures import make
from tests.helpers import ROOT
from trainables.data.catalog import data_spec
from trainables.data.source import open_source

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
    assert set(report.run(folder)["method"]) == set(stored["method"])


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
        assert np.allclose(found["score"][member.index], member, atol=1e-4), trial.name


@pytest.mark.parametrize(("fixture", "said"), [("format1", "include training rows"), ("format2", "only its test rows")])
def test_a_stored_model_recognises_the_data_of_its_sweep(fixture, said):
    nodes, edges = swept_data(fixture)
    assert said in evaluate.run(FIXTURES / fixture / "model", nodes, edges=edges).sentences[1]


def test_an_unfinished_run_of_format_2_keeps_its_trial_and_goes_on(tmp_path):
    folder = copy_of("unfinished_format2", tmp_path) / "run"
    weights = folder / "trials/cicfm-0000/weights.safetensors"
    written, stored = weights.stat().st_mtime_ns, pd.read_parquet(folder / "results.parquet")
    space = make.DEFAULTS | make.FIXTURES["unfinished_format2"][0]
    results = sweep.run(space, swept_data("unfinished_format2")[0], out=folder, executor="local").results
    assert sorted(set(results.query("method == 'cicfm' and status == 'ok'")["config.lam"])) == [0.1, 1, 10]
    kept = results[results["trial"].isin(stored["trial"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept[stored.columns], stored)
    assert weights.stat().st_mtime_ns == written


def test_an_unfinished_run_of_format_1_ends_as_it_would_have(tmp_path):
    """The command is the one that began it, though the shipped space and many defaults have changed since."""
    folder = copy_of("unfinished_format1", tmp_path)
    weights = (folder / "run/trials/cicfm-0000/weights.safetensors").read_bytes()
    small = {"cicfm.width": 4, "cicfm.steps": 10, "plain.width": 4, "plain.steps": 10, "audit": False}
    graph = {"nodes": 200, "degree": 6, "min_group": 2}
    for _ in range(2):  # the second time, the folder has today's format
        done = sweep.run(
            "cicfm_pareto", "gaussian_graph", trials=3, set=small, out=folder / "run", executor="local", **graph
        )
        expected = pd.read_parquet(folder / "finished_results.parquet").query("variant == ''").reset_index(drop=True)
        found = done.results.query("variant == ''").reset_index(drop=True)[expected.columns]
        pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert (folder / "run/trials/cicfm-0000/weights.safetensors").read_bytes() == weights
