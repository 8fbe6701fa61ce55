"""Graphs that come as Python objects, and splits that leave nodes out."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data, HeteroData

from platform import pick, predict, sweep
from tests.helpers import ROOT, cohort_of, table
from trainables.base import user_code
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.graph.edge_objects import read_edge_object
from trainables.data.graph.geometric import with_graph_objects
from trainables.data.reading.table import Table
from trainables.shape import TEST, TRAIN, UNLABELLED, VAL

NODES = Table.from_frame(pd.DataFrame({"name": list("edcba")}))
INDEX = np.array([[0, 1, 4, 2, 0], [1, 0, 1, 2, 3]])  # with a repeat and a self-loop
MATRIX = sparse.coo_array(([1, 1, 2.5, 1, 1, 0], np.c_[INDEX, [2, 4]]), (5, 5))  # and a stored zero


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.tensor(INDEX),
        lambda: INDEX.T.astype(float),
        lambda: list(map(tuple, INDEX.T.tolist())),
        lambda: pd.DataFrame({"weight": 0.5, "target": INDEX[1], "source": INDEX[0]}),
        lambda: MATRIX,
        lambda: sparse.csr_matrix(MATRIX),
        lambda: MATRIX.toarray(),
        lambda: torch.tensor(MATRIX.toarray()).to_sparse(),
        lambda: torch.tensor(MATRIX.toarray()).to_sparse_csr(),
    ],
)
def test_every_form_gives_the_same_edges(make):
    assert read_edge_object(make(), NODES, None).T.tolist() == [[0, 1], [0, 3], [1, 4]]


def test_a_frame_names_nodes_by_id_and_two_pairs_are_not_an_edge_index():
    frame = pd.DataFrame({"from": ["e", "a"], "to": ["d", "d"]})
    for edges in (frame, [(0, 1), (4, 1)], torch.tensor([[0, 4], [1, 1]])):
        assert read_edge_object(edges, NODES, "name").T.tolist() == [[0, 1], [1, 4]]


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        (torch.tensor([[0, 1, 2], [1, 5, 0]]), "edge 2 names an unknown node"),
        (np.array([[0, -1, 2], [1, 2, 0]]), "edge 2 names an unknown node"),
        (np.array([[0, 0.5, 2], [1, 2, 0]]), "whole numbers"),
        ([("a", "b")], "pass a data frame"),
        (sparse.eye_array(4), r"\[4, 4\], and there are 5 nodes"),
        (torch.zeros(3, 7), r"not an array of \[3, 7\]"),
        ([(0, 1), (2,)], "two ends"),
    ],
)
def test_bad_edges_are_named(edges, cause):
    with pytest.raises(BadInput, match=cause):
        read_edge_object(edges, NODES, None)


def graph(nodes=500):
    """Column 3 of x is the attribute, rescaled. Nodes from 400 on are in no mask, and the last 20 have no label."""
    generator = torch.Generator().manual_seed(0)
    sens, x = torch.randint(2, (nodes,), generator=generator), torch.randn(nodes, 4, generator=generator)
    x[:, 3] = 2 * sens - 1
    y = (x[:, 0] + 0.5 * sens + 0.7 * torch.randn(nodes, generator=generator) > 0).long()
    y[-20:] = -1
    place, edge_index = torch.arange(nodes), torch.randint(nodes, (2, 3 * nodes), generator=generator)
    masks = {"train_mask": place < 200, "val_mask": place // 100 == 2, "test_mask": place[300:400]}
    return Data(x=x, y=y, edge_index=edge_index, sens=sens, pagerank=torch.rand(nodes, generator=generator), **masks)


def cohort_from(data, **roles):
    given, roles = with_graph_objects(data, roles)
    return load_cohort(data_spec(roles), given)


@pytest.mark.parametrize(
    ("form", "name"), [("name", "sens"), ("tensor", "sens"), ("column", "x3"), ("other", "sensitive")]
)
def test_a_data_object_keeps_its_masks_and_hides_the_attribute(form, name):
    data = graph()
    sensitive = {"name": "sens", "tensor": data.sens, "column": 3, "other": data.sens.numpy() + 5}[form]
    cohort = cohort_from(data, sensitive=sensitive)
    assert cohort.split.tolist() == [TRAIN] * 200 + [VAL] * 100 + [TEST] * 100 + [UNLABELLED] * 100
    assert list(cohort.features) == ["x0", "x1", "x2"] and len(cohort.label.classes) == 2
    assert cohort.attributes[0].name == name and cohort.groups[:, 0].tolist() == data.sens.tolist()
    assert cohort.y[:400].tolist() == data.y[:400].tolist() and np.isnan(cohort.y[400:]).all()


@pytest.mark.parametrize(
    ("changes", "roles", "cause"),
    [
        ({"val_mask": torch.arange(150, 250)}, {"sensitive": 3}, "node 150 is in both train_mask and val_mask"),
        ({"val_mask": torch.ones(7, dtype=torch.bool)}, {"sensitive": 3}, "a boolean for each of the 500"),
        ({"x": None}, {"sensitive": "sens"}, "no `x`"),
        ({"y": torch.zeros(500, 2)}, {"sensitive": 3}, "no `y` with one value"),
        ({}, {}, "say what is sensitive"),
        ({}, {"sensitive": 9}, "unknown column of x"),
        ({}, {"sensitive": torch.ones(3)}, "one value for each of the 500"),
    ],
)
def test_a_bad_data_object_is_explained(changes, roles, cause):
    with pytest.raises(BadInput, match=cause):
        cohort_from(Data(**graph().to_dict() | changes), **roles)


def test_a_graph_of_several_node_types_is_refused():
    with pytest.raises(BadInput, match="not a HeteroData"):
        cohort_from(HeteroData(), sensitive=0)


def test_only_a_graph_may_leave_nodes_out_of_its_split():
    frame = table().assign(part=np.resize(["train", "train", "val", "test", None, "unassigned"], 1200))
    assert ((cohort_of(frame, split="part", edges="knn").split == UNLABELLED) == (frame.index % 6 > 3)).all()
    with pytest.raises(BadInput, match="row 5"):
        cohort_of(frame, split="part")


def test_a_data_object_and_a_users_backbone_from_sweep_to_prediction(tmp_path, monkeypatch):
    """The model is SI-Fair on that backbone, with its scores post-processed."""
    data, trial = graph(), "postprocess-0000"
    (tmp_path / "my_backbone.py").write_text((ROOT / "examples/my_backbone.py").read_text() + "# of this test\n")
    (tmp_path / "space.yaml").write_text(
        "objectives: [accuracy, dp]\n"
        "methods:\n"
        "  sifair: {backbone: 'my_backbone:Net', backbone_steps: 10, backbone_width: 8, steps: 5}\n"
        "  postprocess: {base: sifair, gap: 0.05}\n"
    )
    options = {"seeds": 1, "executor": "local", "set": ["audit=false"], "out": tmp_path / "run"}
    sweep.run(tmp_path / "space.yaml", data, sensitive="sens", **options)
    pick.run(tmp_path / "run", trial=trial, out=tmp_path / "model")
    (tmp_path / "my_backbone.py").unlink()
    monkeypatch.setattr(user_code, "_networks", {})  # as in another process

    model = predict.load(tmp_path / "model")
    scores = model.predict(data)["score"]
    stored = pd.read_parquet(tmp_path / "run/trials" / trial / "predictions.parquet")
    assert np.allclose(scores[stored["row"]], stored["score"], atol=1e-5)
    nodes = pd.DataFrame(data.x.numpy()).add_prefix("x").assign(sens=data.sens.numpy())
    matrix = sparse.coo_array((np.ones(data.num_edges), data.edge_index.numpy()), (500, 500))
    assert model.predict(nodes, edges=matrix)["score"].equals(scores)

    (tmp_path / "empty.csv").write_text("source,target\n")
    (tmp_path / "blank.txt").touch()
    nothing = ["none", [], tmp_path / "blank.txt", tmp_path / "empty.csv", pd.DataFrame(columns=["source", "target"])]
    alone = {model.predict(nodes[:1], edges=edges)["score"].item() for edges in nothing}
    assert len(alone) == 1 and 0 < alone.pop() < 1

    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "another user"))
    with pytest.raises(BadInput, match=r"code of 'my_backbone:Net'.*--trust-code"):
        predict.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "counts", "attribute"), [("german", [100, 250, 250], "sex"), ("pokec", [251, 125, 126], "region")]
)
def test_the_literatures_split(name, counts, attribute, real_data):
    real_data(name)
    cohort, other = (load_cohort(data_spec({"name": name, "protocol": "literature", "split_seed": s})) for s in (0, 1))
    assert [(cohort.split == split).sum() for split in (TRAIN, VAL, TEST)] == counts
    assert cohort.attributes[0].name == attribute and (cohort.split != other.split).any()
    if name == "german":
        assert cohort.y[cohort.split == TRAIN].mean() == 0.5 and cohort.y[cohort.split == TEST].mean() == 0.7
