"""Seeds that are finished and scored in groups give what each gives alone."""

import numpy as np
import pytest
import torch

from trainables.contract import scores
from trainables.jobs.job import WEIGHTS
from trainables.methods.registry import MethodRef
from trainables.methods.sifair.endpoint import EndpointTransport
from trainables.tensors import seed_groups
from trainables.training.backend import weights_from_bytes
from trainables.training.loop import build
from trainables.trial import Runner


@pytest.fixture(scope="module")
def runner(graph_data):
    return Runner(graph_data, "cpu")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"smoothing": 0, "invariance": 3, "read_attribute": False, "eps0": 0.2, "paths": "single"},
        {"sampler": "jump", "sigma": "adaptive", "keep_features": True, "invariance": 1},
        {"transport": "target"},
    ],
    ids=str,
)
def test_a_group_changes_no_figure(runner, settings, monkeypatch):
    settings = {"steps": 6, "backbone_steps": 5} | settings
    alone = runner.train("sifair", 5, **settings)
    sizes, fair_states = [], EndpointTransport._fair_states
    monkeypatch.setattr(EndpointTransport, "_fair_states", lambda *a: sizes.append(len(a[1])) or fair_states(*a))
    finished_alone, finish = [], EndpointTransport.finish
    monkeypatch.setattr(EndpointTransport, "finish", lambda *a: finished_alone.append(finish(*a)))
    monkeypatch.setattr(seed_groups, "WORKS_ALONE", ())
    model = build(MethodRef("sifair"), settings, runner.data.shape, torch.device("cpu"), 0)
    monkeypatch.setattr(seed_groups, "GROUP_CELLS", 4 * len(runner.rows) * model.cells_per_node)
    grouped = runner.train("sifair", 5, **settings)

    assert grouped.error is None and set(sizes) == {4} and len(finished_alone) == 1
    for seed in range(5):
        ours, theirs = (weights_from_bytes(each.files[WEIGHTS])[seed] for each in (grouped, alone))
        assert np.allclose(ours["classifier.weight"], theirs["classifier.weight"], atol=1e-4)
        assert np.allclose(scores(grouped, seed), scores(alone, seed), atol=1e-5)
    for metric in ("snd", "cpd", "cpd_true"):
        assert grouped.results.mean("val", metric) == pytest.approx(alone.results.mean("val", metric), abs=1e-5)


def test_on_a_cpu_or_a_large_graph_each_seed_is_alone(graph_data):
    model, seeds = build(MethodRef("sifair"), {}, graph_data.shape, torch.device("cpu"), 0), [0, 1, 2]
    assert seed_groups.seed_groups(model, seeds, 5000, torch.device("cuda")) == [seeds]
    assert seed_groups.seed_groups(model, seeds, 1_000_000, torch.device("cuda")) == [[0], [1], [2]]
    assert seed_groups.seed_groups(model, seeds, 5000, torch.device("cpu")) == [[0], [1], [2]]
