"""Edited code, edited tables, damaged files, a full disk and passing failures lose nothing and change no result."""

import errno
import gc
import os
import sys

import numpy as np
import pandas as pd
import pytest

from platform import pick, predict, report, sweep
from platform.store.folder import Run
from tests.helpers import ROLES, sweep_without_ray, table
from trainables.base import saving
from trainables.base.errors import BadInput, Failure
from trainables.data.dataset import Dataset
from trainables.methods.baselines.trees import TreesMethod
from trainables.shape import TEST
from trainables.trial import Runner

MODEL = """
import numpy as np
from sklearn.linear_model import LogisticRegression

class Model(LogisticRegression):
    def fit(self, X, y):
        {imported}
        super().fit(X, y).coef_ = 1.0 * (X.columns == COLUMN)[None]
        return self
"""
SPACE = {"data": ROLES, "seeds": 2, "audit": False, "methods": {"trees": {}, "postprocess": {}, "plain": {"steps": 2}}}


def swept(out, space=SPACE):
    return sweep.run(space, table(700), out=out, executor="local")


@pytest.mark.parametrize(
    ("name", "model", "imported", "helper"),
    [
        ("ours_a.model:Model", "ours_a/model.py", "from .choice import COLUMN", "ours_a/choice.py"),
        ("ours_b:Model", "ours_b.py", "from choice_b import COLUMN", "choice_b.py"),
        ("ours_c.model:Model", "ours_c/model.py", "pass", "ours_c/model.py"),
    ],
    ids=["a package's helper", "a file's helper", "a package's module"],
)
def test_an_edit_of_any_of_the_users_files_trains_again(tmp_path, monkeypatch, name, model, imported, helper):
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / model).parent.mkdir(exist_ok=True)
    found, space = [], {"data": ROLES, "methods": {"trees": {"estimator": name}}}
    for column in ("lab", "lab", "age"):
        (tmp_path / model).write_text(MODEL.format(imported=imported))
        with (tmp_path / helper).open("a" if helper == model else "w") as file:
            file.write(f"COLUMN = '{column}'\n")
        run = sweep_without_ray(space, tmp_path / "run", table(700))
        found += [trial for trial in run.trials.values() if trial.method == "trees"]
        if len(found) == 1:
            pick.run(run.path, trial=found[0].name, out=tmp_path / "model")
            predict.run(tmp_path / "model", table(20), trust_code=True)
    assert found[0] == found[1] and found[0].mean("test", "auroc") > 0.75 > 0.65 > found[2].mean("test", "auroc")
    with pytest.raises(BadInput, match="edited since"):
        predict.run(tmp_path / "model", table(20))


def test_an_edited_table_outlives_a_report_and_a_resumed_sweep(tmp_path):
    swept(tmp_path)
    edited = tmp_path / "tables/methods.tex"
    own = edited.read_text()
    edited.write_text("mine")
    report.run(tmp_path)
    swept(tmp_path)
    assert edited.read_text() == "mine" and (tmp_path / "tables/methods.new.tex").read_text() == own
    report.run(tmp_path, overwrite=True)
    assert edited.read_text() == own and not (tmp_path / "tables/methods.new.tex").exists()


def test_a_truncated_fitted_file_is_named_and_rebuilt(tmp_path, capsys):
    run = tmp_path / "run"
    swept(run)
    files = {path: path.read_bytes() for path in (run / "fitted").iterdir()}
    for path in (run / "fitted/recipe.json", run / "fitted/trees.json"):
        path.write_bytes(files[path][:300])
        with pytest.raises(BadInput, match=f"{path.name} is missing or damaged"):
            pick.run(run, trial="plain-0000", out=tmp_path / "model")
        path.write_bytes(files[path])
    assert not (tmp_path / "model").exists()
    for path, content in files.items():
        path.write_bytes(content[: len(content) // 2])
    swept(run, SPACE | {"methods": SPACE["methods"] | {"tight": {"method": "postprocess", "share": 0.1}}})
    said = capsys.readouterr().err
    assert len(files) == 3 and all(f"{path} is damaged" in said for path in files)
    assert {path: path.read_bytes() for path in files} == files
    (run / "fitted/trees.json").write_bytes(b"{")
    swept(run)  # with nothing left to train
    assert (run / "fitted/trees.json").read_bytes() == files[run / "fitted/trees.json"]


@pytest.mark.parametrize(
    ("error", "again"), [(MemoryError(), True), (OSError(errno.ENOSPC, "full"), True), (ValueError("mine"), False)]
)
def test_only_a_passing_failure_is_tried_again(tmp_path, monkeypatch, error, again):
    def fail(*_):
        raise error

    with monkeypatch.context() as patched:
        patched.setattr(TreesMethod, "fit", fail)
        first = sweep_without_ray(SPACE, tmp_path, table(700))
    second = sweep_without_ray(SPACE, tmp_path, table(700))
    for name in ("trees-0000", "postprocess-0000"):
        assert (first.trials[name].status, second.trials[name].status) == ("failed", "ok" if again else "failed")


def test_a_disk_that_fills_up_leaves_the_old_report_whole(tmp_path, monkeypatch):
    def contents():
        names = ["front.csv", "report.html", "tables/*", "figures/*"]
        return {path: path.read_bytes() for name in names for path in tmp_path.glob(name)}

    swept(tmp_path)
    old, fdopen = contents(), os.fdopen
    for room in (1, 2, len(old) // 2, len(old)):
        writes = iter(range(room))

        def limited(handle, mode, writes=writes):
            if next(writes, None) is None:
                os.close(handle)
                raise OSError(errno.ENOSPC, "No space left on device")
            return fdopen(handle, mode)

        with monkeypatch.context() as patched, pytest.raises((OSError, Failure)):
            patched.setattr(saving.os, "fdopen", limited)
            report.run(tmp_path, threshold="f1")
        assert contents() == old
    report.run(tmp_path, threshold="f1")
    assert contents().keys() == old.keys() and contents() != old
    assert Run.open(tmp_path).trials and len(pd.read_csv(tmp_path / "front.csv"))


def test_nothing_that_a_network_is_handed_holds_a_test_label(graph_data):
    found, waiting, seen = [], [Runner(graph_data).rows], set()
    while waiting:
        held = waiting.pop()
        if id(held) not in seen and (
            isinstance(held, dict | list | tuple) or type(held).__module__.startswith("trainables")
        ):
            seen.add(id(held))
            found += [held] if isinstance(held, Dataset) else []
            waiting += gc.get_referents(held)
    tests = graph_data.split == TEST
    assert found and graph_data.y[tests].any()
    for data in found:
        assert not data.y[tests].any() and np.array_equal(data.y[~tests], graph_data.y[~tests])
