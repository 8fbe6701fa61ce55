"""Folders that released versions wrote. They hold built-in data only, and must open in every later release."""

import shutil

import numpy as np
import pandas as pd
import pytest

from platform import evaluate, pick, predict, report, sweep
from platform.store.folder import Run
from tests.helpers import ROOT
from trainables.data.catalog import data_spec
from trainables.data.source import open_source


@pytest.mark.parametrize("fixture", sorted(path.name for path in (ROOT / "tests/fixtures").glob("format*")))
def test_a_stored_run_and_model_open_whole(fixture, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures" / fixture, tmp_path / "copy")
    run = Run.open(folder / "run")
    assert not run.damaged
    results = pd.read_parquet(folder / "run/results.parquet")
    pd.testing.assert_frame_equal(run.results()[results.columns], results)
    assert set(report.run(run.path)["method"]) == {"constant", *run.info.methods}

    source = open_source(data_spec(run.info.space["data"]))
    nodes = pd.DataFrame({name: source.table.numbers(name).values for name in source.table.names})
    pd.DataFrame(source.edges.T, columns=["from", "to"]).to_csv(tmp_path / "edges.csv", index=False)
    models = {name: tmp_path / name for name, trial in run.trials.items() if trial.method != "constant"}
    for name, model in models.items():
        pick.run(run.path, trial=name, out=model)
    for name, model in [*models.items(), ("cicfm-0000", folder / "model")]:
        stored = pd.read_parquet(run.folder(name) / "predictions.parquet")
        stored = stored.groupby("row")["score"].mean()[stored.groupby("row").size() == stored["seed"].nunique()]
        assert len(stored) >= 40  # the rows that every seed scored
        assert np.allclose(
            predict.run(model, nodes, edges=tmp_path / "edges.csv")["score"][stored.index], stored, atol=1e-4
        )
    on_its_own_data = evaluate.run(folder / "model", nodes, edges=tmp_path / "edges.csv")
    assert ("include training rows" if fixture == "format1" else "only its test rows") in on_its_own_data.sentences[1]


def test_an_unfinished_run_of_format_1_ends_as_it_would_have(tmp_path):
    """The command is the one that began it, though the shipped space and many defaults have changed since."""
    folder = shutil.copytree(ROOT / "tests/fixtures/unfinished_format1", tmp_path / "copy")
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
