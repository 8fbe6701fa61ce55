"""The trees for the groups in `boosted`, and a user's own encoder."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional as F

from platform import pick, predict, sweep
from tests.helpers import ROLES, cohort_of, table
from trainables import shape as shapes
from trainables.data.prepare import prepare
from trainables.encoders.unet import Unet
from trainables.trees.shared import Trees, with_trees
from trainables.trial import Runner

OWN = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, inputs, width):
        super().__init__(nn.Linear(inputs, width), nn.Tanh())

class Last(Net):
    def forward(self, series):
        return super().forward(series[:, -1])
"""


@pytest.fixture
def hidden_group(monkeypatch):
    """The group is whether `a` is far from zero, which no linear probe sees. It also shifts a marker of risk."""
    monkeypatch.setattr(shapes, "GROUP_TREE_ROWS", 1000)
    rng = np.random.default_rng(0)
    a, b, risk = rng.normal(size=(3, 6000))
    group = (np.abs(a) > 0.7) ^ (rng.random(6000) < 0.05)
    outcome = rng.logistic(size=6000) < 2 * risk
    frame = pd.DataFrame({"a": a, "b": b, "marker": risk + 1.5 * group, "risk": risk + rng.normal(0, 3, 6000)})
    return prepare(cohort_of(frame.assign(sex=group.astype(int), outcome=(outcome | (group & (b > 0))).astype(int))))[0]


def test_group_probes_see_a_group_that_linear_probes_miss(hidden_group):
    data = with_trees(hidden_group)
    test, probes = data.index("test"), data.world.probes[0]
    assert probes.shape[1] == data.shape.probes + data.shape.group_probes == 4
    linear, _, *from_trees = (abs(np.corrcoef(p, data.world.groups[test, 0])[0, 1]) for p in probes[test].T)
    assert min(from_trees) > 0.85 and linear < 0.75
    runner = Runner(data, "cpu")
    with_them, without = (runner.train("plain", steps=5, group_trees=used).results for used in (True, False))
    assert with_them.mean("val", "brier") != without.mean("val", "brier")


def test_group_probes_have_not_seen_their_part_and_are_added_to_stored_trees(hidden_group, tmp_path):
    file, held = tmp_path / "trees.json", hidden_group.index("val", 0)
    before = with_trees(hidden_group, file, with_groups=False).world
    after = with_trees(hidden_group, file).world
    assert Trees.model_validate_json(file.read_bytes()).group_probes
    np.testing.assert_array_equal(after.probes[..., :2], before.probes)
    y, groups = hidden_group.y.copy(), hidden_group.world.groups.copy()
    y[held], groups[held] = 1 - y[held], 1 - groups[held]
    changed = with_trees(replace(hidden_group, y=y, world=replace(hidden_group.world, groups=groups))).world
    np.testing.assert_array_equal(changed.probes[0], after.probes[0])
    assert not np.array_equal(changed.probes[1], after.probes[1])


def test_a_users_encoder_sweeps_is_picked_and_predicts_without_its_file(tmp_path):
    (tmp_path / "own_encoder.py").write_text(OWN)
    (tmp_path / "space.yaml").write_text("seeds: 1\nmethods: {mmd: {encoder: 'own_encoder:Net', steps: 60, lr: 0.02}}")
    frame = table()
    sweep.run(tmp_path / "space.yaml", data=frame, out=tmp_path / "run", executor="local", **ROLES)
    (tmp_path / "own_encoder.py").unlink()
    pick.run(tmp_path / "run", out=tmp_path / "model")
    scores = predict.run(tmp_path / "model", frame, trust_code=True)["score"]
    assert np.corrcoef(scores, frame["outcome"] == "yes")[0, 1] > 0.4


def test_a_users_encoder_reads_series_and_is_told_what_to_return(series_data, tmp_path, monkeypatch):
    (tmp_path / "own_encoder.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    runner = Runner(series_data, "cpu")
    outcome = runner.train("cicfm", 2, encoder="own_encoder:Last", steps=3)
    assert outcome.error is None and outcome.unbatched_because is None
    assert "must return [rows, width]" in runner.train("cicfm", encoder="own_encoder:Net", steps=3).error


@pytest.mark.parametrize("hours", [5, 48])
def test_the_unet_is_torchs_own_layers_on_channels_first(hours):
    torch.manual_seed(0)
    network, series = Unet(6, 4, 8), torch.randn(16, hours, 6)

    def block(layers, x):
        for convolution, norm in (layers[:2], layers[3:5]):
            x = F.conv1d(x, convolution.weight, padding=1)
            x = F.batch_norm(x, None, None, norm.weight, norm.bias, training=True).relu()
        return x

    skips = [block(network.down[0], series.transpose(1, 2))]
    for layers in network.down[1:]:
        skips.append(block(layers, F.max_pool1d(skips[-1], 2, ceil_mode=True)))
    x = skips.pop()
    for grow, layers in zip(network.grow, network.up, strict=True):
        skip = skips.pop()
        doubled = F.conv_transpose1d(x, grow.weight, grow.bias, stride=2)
        x = block(layers, torch.cat([doubled[..., : skip.shape[2]], skip], 1))
    torch.testing.assert_close(network(series), network.out(x.mean(2)), atol=1e-5, rtol=1e-4)
