"""The graph networks, against PyTorch Geometric's layers and under every graph method."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.nn import GATConv, GCNConv, GINConv, GraphSAGE, SAGEConv

from platform import pick, predict, sweep
from search_spaces.loading import load_space
from tests.helpers import ROOT, table
from trainables.base.errors import BadInput
from trainables.contract import Contract
from trainables.encoders.backbones import graph_network
from trainables.encoders.gat import SparseGATConv
from trainables.encoders.message_passing import GcnLayer, GinLayer, SageLayer
from trainables.jobs.job import PREDICTIONS, WEIGHTS
from trainables.methods.registry import METHODS, MethodRef
from trainables.methods.shared.graph_settings import BACKBONES
from trainables.tensors.links import Links
from trainables.trial import ParentFailed, Runner

PYG = "torch_geometric.nn:"


def gat_pair(width):
    ours, theirs = SparseGATConv(5, width), GATConv(5, width)
    theirs.load_state_dict(ours.state_dict())
    return ours, theirs, [(p, theirs.get_parameter(name)) for name, p in ours.named_parameters()]


def gcn_pair(width):
    ours, theirs = GcnLayer(5, width), GCNConv(5, width)
    return ours, theirs, [(ours.linear.weight, theirs.lin.weight), (ours.linear.bias, theirs.bias)]


def sage_pair(width):
    ours, theirs = SageLayer(5, width), SAGEConv(5, width)
    weights = [(ours.neighbours.weight, theirs.lin_l.weight), (ours.own.weight, theirs.lin_r.weight)]
    return ours, theirs, [*weights, (ours.neighbours.bias, theirs.lin_l.bias)]


def gin_pair(width):
    ours = GinLayer(5, width)
    theirs = GINConv(nn.Sequential(nn.Linear(5, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)))
    return ours, theirs, list(zip(ours.network.parameters(), theirs.nn.parameters(), strict=True))


@pytest.mark.parametrize("width", [3, 7])
@pytest.mark.parametrize("pair", [gat_pair, gcn_pair, sage_pair, gin_pair])
def test_each_layer_has_pygs_values_and_gradients(pair, width, device):
    torch.manual_seed(0)
    edges = torch.combinations(torch.arange(12))[torch.rand(66) < 0.3].T.to(device)
    ours, theirs, weights = pair(width)
    ours.to(device), theirs.to(device)
    for own, other in weights:
        other.data.copy_(own.data)
    x = torch.randn(13, 5, device=device, requires_grad=True)  # the last node has no edge
    links = Links(edges, 13)
    assert set(map(tuple, links.edge_index.T.tolist())) == set(
        map(tuple, [*edges.T.tolist(), *edges.flip(0).T.tolist()])
    )
    outputs = ours(x, links), theirs(x, links.edge_index)
    assert torch.allclose(*outputs, atol=1e-5)
    sides = zip(outputs, zip(*weights, strict=True), strict=True)
    gradients = [torch.autograd.grad(output.sin().sum(), [x, *parameters]) for output, parameters in sides]
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))


def test_kept_means_are_powers_of_the_averaging_matrix():
    torch.manual_seed(0)
    edges = torch.combinations(torch.arange(9))[torch.rand(36) < 0.3].T
    matrix = torch.eye(10).index_put(tuple(torch.cat([edges, edges.flip(0)], 1)), torch.tensor(1.0))
    matrix /= matrix.sum(1, keepdim=True)
    links, x = Links(edges, 10), torch.randn(10, 3)
    once = links.kept_means(x, 1)[1]
    means = links.kept_means(x, 3)
    assert means[1] is once
    assert all(torch.allclose(means[k], matrix.matrix_power(k) @ x, atol=1e-6) for k in range(4))
    assert torch.allclose(links.smooth(x, 3), means[3], atol=1e-6)


GRAPH_METHODS = [
    name for name in METHODS if METHODS[name][1].on_graphs and name not in ("backbone", "mlp", "sifair_paper")
]


@pytest.mark.parametrize("method", GRAPH_METHODS)
def test_every_graph_method_takes_every_backbone(method, graph_data, device, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    runner, short = Runner(graph_data, device), METHODS[method][1].shortened(2)
    outcomes = [runner.train(method, backbone=name, **short) for name in (*BACKBONES, "my_backbone:Net", PYG + "GIN")]
    assert not any(outcome.error for outcome in outcomes)
    assert len({outcome.files[PREDICTIONS] for outcome in outcomes}) == len(outcomes)


@pytest.mark.parametrize("method", ["nifty", "causalgnn"])
def test_training_on_batches_keeps_the_contract(method, graph_data):
    for check in Contract(MethodRef(method), {"backbone": "sign", "batch_size": 64, "steps": 60}, graph_data).checks:
        check()


@pytest.mark.parametrize("method", ["backbone", "fairgnn", "nifty", "causalgnn"])
def test_steps_on_batches_never_pass_over_the_graph(method, graph_data, monkeypatch):
    passes, product = [], Links.product
    monkeypatch.setattr(Links, "product", lambda *arguments: passes.append(1) or product(*arguments))
    counts = []
    for steps in (2, 12):
        passes.clear()
        assert not Runner(graph_data, "cpu").train(method, backbone="sign", batch_size=32, steps=steps).error
        counts.append(len(passes))
    assert counts[0] == counts[1] > 0


def test_a_large_graph_gets_the_backbone_on_batches_unless_one_is_named(graph_data):
    small = graph_data.shape
    assert (small.nodes, small.edges) == (500, graph_data.world.edges.shape[1])
    for shape, named, expected in [
        (small, {}, "gat"),
        (replace(small, nodes=10**6), {}, "sign"),
        (replace(small, edges=10**7), {}, "sign"),
        (replace(small, nodes=10**6), {"backbone": "gcn"}, "gcn"),
    ]:
        parents = [MethodRef(name).settings(named, shape).parent()[1] for name in ("gat", "sifair", "bridge")]
        assert parents[0] == parents[1] == parents[2]
        assert parents[0]["backbone"] == expected and (parents[0]["batch_size"] < 10**4) == (expected == "sign")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("Net = 3", "not a subclass of torch.nn.Module"),
        ("import nowhere", "cannot load 'net:Net'.*nowhere"),
        ("from torch.nn import Module as Net", r"Net\(inputs, width\)"),
        (
            "from torch import nn\nclass Net(nn.Linear):\n def forward(self, x, edges): return x[:, :1] + self.bias[0]",
            r"must return \[nodes, width\]",
        ),
    ],
)
def test_a_faulty_backbone_is_explained(source, cause, graph_data, tmp_path, monkeypatch):
    (tmp_path / "net.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    with pytest.raises((BadInput, ParentFailed), match=cause):
        Runner(graph_data, "cpu").job(MethodRef("gat"), {"backbone": "net:Net", "steps": 1}, [0])


def test_a_model_class_of_pygs_gets_our_sizes_and_its_own_settings():
    own = {"aggr": "max", "jk": "cat"}
    ours, theirs = graph_network("torch_geometric.nn.GraphSAGE", 5, 6, 3, 0, own=own), GraphSAGE(5, 6, 3, 6, **own)
    theirs.load_state_dict(ours.network.state_dict())
    links, x = Links(torch.tensor([[0, 0, 1], [1, 2, 3]]), 4), torch.randn(4, 5)
    assert torch.equal(ours(x, links), theirs(x, links.edge_index))


@pytest.mark.parametrize(
    ("name", "own"),
    [
        *((name, {}) for name in ("GCN", "EdgeCNN", "PMLP", "SGFormer", "Polynormer", "GATv2Conv")),
        ("GAT", {"heads": 2, "norm": "batch_norm"}),
        ("PNA", {"aggregators": ["mean"], "scalers": ["amplification"], "deg": [0, 3, 4]}),
    ],
)
def test_pygs_classes_train(name, own, graph_data):
    outcome = Runner(graph_data, "cpu").train("gat", backbone=PYG + name, network_settings=own, width=4, steps=2)
    assert outcome.error is None and np.isfinite(outcome.results.mean("val", "auroc"))


@pytest.mark.parametrize(
    ("backbone", "own", "cause"),
    [
        (PYG + "MLP", {}, r"forward\(x, edge_index\) 'MLP'"),
        (PYG + "GAT", {"hedas": 2}, "hedas"),
        (PYG + "GCN", {"cached": True}, "every new graph"),
        (PYG + "NeuralFingerprint", {}, "an embedding of"),
        ("gcn", {"heads": 2}, "the backbone is gcn"),
    ],
)
def test_a_class_of_pygs_that_cannot_run_is_refused_before_training(backbone, own, cause, graph_data):
    for method in ("gat", "sifair"):
        with pytest.raises(BadInput, match=cause):
            MethodRef(method).settings({"backbone": backbone, "network_settings": own}).check(graph_data.shape)


def test_another_user_scores_with_a_backbone_of_pygs_without_trusting_code(tmp_path, monkeypatch):
    gat = {"backbone": PYG + "GAT", "network_settings": {"heads": 2}, "width": 4, "steps": 30}
    data, records = {"label": "outcome", "sensitive": ["sex"], "edges": "knn", "min_group": 5}, table(300)
    run = sweep.run(
        {"data": data, "seeds": 1, "methods": {"gat": gat}}, records, out=tmp_path / "run", executor="local"
    )
    pick.run(run.folder, trial="gat-0000", out=tmp_path / "model")
    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "another cache"))  # where nothing is trusted
    assert predict.run(tmp_path / "model", records)["score"].std() > 0


def test_uncalibrated_scores_are_the_networks_own(graph_data):
    runner = Runner(graph_data, "cpu")
    own, calibrated = (runner.train("gat", steps=3, calibrate=flag) for flag in (False, True))
    assert own.files[WEIGHTS] == calibrated.files[WEIGHTS]
    logits = np.array([[-2.0], [0.0], [1.0]])
    assert np.allclose(own.calibrations[0](logits), 1 / (1 + np.exp(-logits)))
    assert own.results.mean("val", "brier") > calibrated.results.mean("val", "brier")


def test_a_backbone_for_every_method_passes_over_those_without_one():
    space = {"data": "compas", "methods": {"nifty": {}, "network": {"method": "plain"}}}
    studies = load_space(space, overrides={"*.backbone": "gin"}).methods
    assert (studies["nifty"].fixed, studies["network"].fixed) == ({"backbone": "gin"}, {})
    with pytest.raises(BadInput, match="Did you mean 'backbone'"):
        load_space(space, overrides={"*.backbon": "gin"})
    with pytest.raises(BadInput, match="unknown backbone 'gnc'"):
        load_space(space, overrides={"*.backbone": "gnc"})
