"""Embeddings: a column of vectors, or an array beside the table, from the reader to a picked model."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from platform import evaluate, pick, predict, sweep
from platform.data import describe
from platform.estimator import FairClassifier
from tests.helpers import ROLES, cohort_of, long_table
from trainables.base.errors import BadInput
from trainables.data.prepare import prepare
from trainables.shape import TRAIN


def people(rows=600, length=24, seed=0):
    """A table, and vectors that alone predict its label and show its groups. They are exact in 16 bits."""
    rng = np.random.default_rng(seed)
    male, risk = rng.random(rows) < 0.5, rng.normal(size=rows)
    ways = np.random.default_rng(length).normal(size=(3, length))
    vectors = 0.5 * ways[0] * risk[:, None] + ways[1] * male[:, None] + 3 * ways[2] + rng.normal(size=(rows, length))
    outcome = np.where(rng.logistic(size=rows) < 2 * risk, "yes", "no")
    frame = pd.DataFrame({"age": rng.integers(18, 90, rows), "sex": np.where(male, "m", "f"), "outcome": outcome})
    return frame, vectors.astype(np.float16).astype(np.float32)


FRAME, VECTORS = people()


def with_cells(cells, frame=FRAME):
    return frame.assign(vectors=pd.Series(list(cells), dtype=object))


def replaced(row, cell):
    return with_cells([cell if place == row else own for place, own in enumerate(VECTORS)])


def test_every_form_is_read_alike_and_as_one_column(tmp_path):
    gone = np.arange(len(FRAME)) % 50 == 0
    array = np.where(gone[:, None], np.nan, VECTORS)
    cells = [None if blank else own for own, blank in zip(VECTORS, gone, strict=True)]
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    np.save(tmp_path / "v.npy", np.asfortranarray(array.astype(np.float16)))
    forms = [
        (tmp_path / "t.csv", tmp_path / "v.npy"),
        (tmp_path / "t.csv", array.astype(np.float64)),
        (FRAME, {"Vectors": torch.tensor(array)}),
        (FRAME, [f"vectors={tmp_path / 'v.npy'}"]),
        (with_cells(cells), None),
        (with_cells([pd.NA if own is None else own.tolist() for own in cells]), None),
        (with_cells([[] if own is None else torch.tensor(own) for own in cells]), None),
        (pl.DataFrame(FRAME.to_dict("list")).with_columns(vectors=pl.Series(array)), None),
    ]
    for place, kind in enumerate([pa.list_(pa.float16()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 24)]):
        column = pa.array(list(array)).cast(kind) if place == 2 else pa.array(cells).cast(kind)
        pq.write_table(pa.table(FRAME).append_column("vectors", column), tmp_path / f"{place}.parquet", 100)
        forms.append((tmp_path / f"{place}.parquet", None))
    first, *others = [describe(data, vectors=vectors, **ROLES) for data, vectors in forms]
    assert all(other == first for other in others)
    assert first["columns"]["vectors"] == {"role": "feature", "type": "vector of 24", "missing": 12}
    assert first["proxies"]["sex"]["vectors"] > 0.9 and not first["warnings"]
    array[1, 23] += 1
    assert describe(FRAME, vectors=array, **ROLES)["fingerprint"] != first["fingerprint"]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0, 0.3))
def test_each_row_keeps_its_vector_scaled_by_the_training_rows(seed, share):
    rng = np.random.default_rng(seed)
    blank, order = rng.random(len(FRAME)) < share, rng.permutation(len(FRAME))
    frame = with_cells(np.where(blank[:, None], np.nan, VECTORS))
    frame.loc[rng.random(len(FRAME)) < share, "outcome"] = None
    data, _ = prepare(cohort_of(frame.iloc[order], drop=["age"]))
    own, present = VECTORS[order][data.rows], ~blank[order][data.rows]
    expected = StandardScaler().fit(own[present & (data.split == TRAIN)]).transform(own) * present[:, None]
    assert np.allclose(data.world.x[:, :24], expected, atol=1e-4)
    assert data.shape.input_order.names[:24] == [f"vectors_{place}" for place in range(24)]
    if blank[order][data.split == TRAIN].any():
        assert np.array_equal(data.world.x[:, 24], ~present)


def test_an_array_may_count_the_empty_rows_of_a_file_or_not(tmp_path):
    header, *lines = FRAME.to_csv(index=False).splitlines()
    (tmp_path / "t.csv").write_text("\n".join([header, *lines[:5], ",,", *lines[5:]]))
    expected = describe(FRAME, vectors=VECTORS, **ROLES)["fingerprint"]
    for array in (VECTORS, np.insert(VECTORS, 5, 7, 0)):
        assert describe(tmp_path / "t.csv", vectors=array, **ROLES)["fingerprint"] == expected


FAULTS = {
    r"column 'vectors', row 1: the vector has 5 numbers, and others have 24": (replaced(0, VECTORS[0, :5]), {}),
    r"row 8: the vector has an infinity": (replaced(7, np.full(24, np.inf)), {}),
    r"row 8: the vector has an infinity or a NaN": (replaced(7, np.r_[np.zeros(23), np.nan]), {}),
    r"has 599 rows, and the table has 600": (FRAME, {"vectors": VECTORS[1:]}),
    r"shape \[rows, length\], not float32 of \[600, 2, 12\]": (FRAME, {"vectors": VECTORS.reshape(600, 2, 12)}),
    r"has a column 'age' already": (FRAME, {"vectors": {"age": VECTORS}}),
    r"a name of its own": (FRAME, {"vectors": ["a.npy", "b.npy"]}),
    r"absent.npy: cannot be read": (FRAME, {"vectors": "absent.npy"}),
    r"not by an index": (FRAME, {"vectors": pd.DataFrame(VECTORS)}),
    r"holds vectors as text": (FRAME.assign(vectors=list(map(str, VECTORS))), {}),
    r"holds vectors, where one number": (with_cells(VECTORS), {"sensitive": ["vectors"]}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    frame, roles = FAULTS[message]
    with pytest.raises(BadInput, match=message):
        describe(frame, **ROLES | roles)


def test_a_dropped_column_is_not_examined():
    found = describe(replaced(0, VECTORS[0, :5]), drop="Vectors", **ROLES)
    assert found["columns"]["vectors"] == {"role": "dropped"}
    assert found["fingerprint"] == describe(FRAME, **ROLES)["fingerprint"]


def test_no_pickle_is_loaded(tmp_path):
    class Marks:
        def __reduce__(self):
            return Path.touch, (tmp_path / "loaded",)

    np.save(tmp_path / "v.npy", np.full((len(FRAME), 1), Marks()))
    with pytest.raises(BadInput, match=r"no whole \.npy file of numbers"):
        describe(FRAME, vectors=tmp_path / "v.npy", **ROLES)
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_leak_is_found_in_one_dimension_or_across_many_and_not_in_noise(task):
    rng = np.random.default_rng(0)
    y = rng.normal(size=600) if task == "regression" else rng.integers(0, 2 + (task == "multiclass"), 600)
    signal = y[:, None] if task == "regression" else np.eye(3)[y]
    noise, frame = rng.normal(size=(600, 1000)), FRAME.assign(outcome=y)
    spread = noise + signal @ rng.normal(size=(signal.shape[1], 1000))
    for vectors, leaks in ((noise, []), (spread, ["vectors"]), (np.hstack([noise, signal]), ["vectors"])):
        assert list(describe(frame, vectors=vectors, **ROLES)["leaks"]) == leaks
    assert not describe(frame, vectors=spread, keep="vectors", **ROLES)["leaks"]


def test_a_persons_repeated_vector_is_no_leak_and_copies_stay_together():
    rows, noise = np.tile(np.arange(100), 8), np.random.default_rng(0).normal(size=(100, 400))
    frame = with_cells(noise[rows], FRAME.iloc[rows].reset_index(drop=True).drop(columns="age"))
    assert pd.Series(cohort_of(frame).split).groupby(rows).nunique().max() == 1
    assert not describe(frame, **ROLES)["leaks"]


def test_in_a_long_table_a_person_has_one_vector():
    frame = long_table()
    person = pd.factorize(frame["patient"])[0]
    first = ~frame["patient"].duplicated().to_numpy()
    cohort = cohort_of(with_cells(np.where(first[:, None], VECTORS[person], np.nan), frame), id="patient", time="hour")
    assert np.array_equal(cohort.features["vectors"].vectors, VECTORS[: person.max() + 1])
    with pytest.raises(BadInput, match="vectors cannot be series"):
        cohort_of(with_cells(VECTORS[np.arange(len(frame)) % 600], frame), id="patient", time="hour")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a run on a space whose files lie beside it, and a model from that run."""
    folder = tmp_path_factory.mktemp("vectors")
    FRAME.to_csv(folder / "t.csv", index=False)
    np.save(folder / "v.npy", VECTORS)
    data = "data: {path: t.csv, vectors: v.npy, label: outcome, sensitive: sex}"
    (folder / "space.yaml").write_text(f"{data}\naudit: false\nmethods: {{trees: }}")
    sweep.run(folder / "space.yaml", out=folder / "run", executor="local")
    pick.run(folder / "run", out=folder / "model")
    return folder


def test_a_model_scores_new_vectors_in_either_form(folder):
    frame, vectors = people(seed=1)
    model = predict.load(folder / "model")
    scores = model.predict(frame, vectors=vectors)["score"]
    assert roc_auc_score(frame["outcome"] == "yes", scores) > 0.72
    assert np.array_equal(model.predict(with_cells(vectors, frame)[::-1])["score"], scores[::-1])
    with pytest.warns(UserWarning, match="blank"):
        assert len(model.predict(frame.head(1).assign(vectors=None))) == 1


def test_a_model_refuses_other_vectors(folder):
    model = predict.load(folder / "model")
    for message, vectors in {
        "lacks the vectors 'vectors'": None,
        "has vectors of 32 numbers, and had 24 in training": people(length=32)[1],
        "distance from the mean of training": VECTORS[:, ::-1],
    }.items():
        with pytest.raises(BadInput, match=message):
            model.predict(FRAME, vectors=vectors)


def test_evaluate_recognises_the_data_and_the_run_goes_on_with_an_array(folder):
    result = evaluate.run(folder / "model", folder / "t.csv", vectors=folder / "v.npy")
    assert any("only its test rows are used" in sentence for sentence in result.sentences)
    again = {"out": folder / "run", "executor": "local"}
    assert set(sweep.run(folder / "space.yaml", vectors=VECTORS, **again).front["trial"]) == {"trees-0000", "constant"}
    with pytest.raises(BadInput, match="differs in: the data"):
        sweep.run(folder / "space.yaml", vectors=VECTORS[::-1], **again)


def test_the_classifier_reads_a_column_of_vectors():
    model = FairClassifier(where="eo_max<=0.2")
    model.fit(with_cells(VECTORS)[["age", "vectors"]], FRAME["outcome"], sensitive_features=FRAME["sex"])
    frame, vectors = people(seed=1)
    risk = model.predict_risk(with_cells(vectors, frame)[["age", "vectors"]])
    assert roc_auc_score(frame["outcome"] == "yes", risk) > 0.72
    with pytest.raises(BadInput, match="had 24 in training"):
        model.predict(with_cells(vectors[:, :5], frame)[["age", "vectors"]])
