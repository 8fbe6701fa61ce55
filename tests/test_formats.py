"""Folders that released versions wrote. They hold built-in data only, and must open in every later release."""

import shutil

import numpy as np
import pandas as pd
import pytest

from platform import evaluate, pick, predict, report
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
        stored = pd.read_parquet(run.folder(name) / "predictions.parquet").groupby("row")["score"].mean()
        assert np.allclose(
            predict.run(model, nodes, edges=tmp_path / "edges.csv")["score"][stored.index], stored, atol=1e-4
        )
    on_its_own_data = evaluate.run(folder / "model", nodes, edges=tmp_path / "edges.csv")
    assert ("include training rows" if fixture == "format1" else "only its test rows") in on_its_own_data.sentences[1]
