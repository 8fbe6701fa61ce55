"""A user's estimator or network gets the columns as the file has them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from platform import pick, predict
from tests.helpers import ROLES, cohort_of, long_table, sweep_without_ray, table
from trainables.base.user_code import UserCode, provide_networks
from trainables.data.prepare import prepare
from trainables.encoders.backbones import graph_network
from trainables.encoders.user import UserEncoder
from trainables.trees.user_estimator import estimator_inputs

ECHO = """
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.inputs, self.width = inputs, width

    def forward(self, x, edge_index=None):
        self.seen = x
        return x.new_zeros(len(x), self.width)
"""


def test_numbers_come_in_the_files_order_and_then_indicators_and_flags():
    frame = table(300)[["weight", "sex", "city", "lab", "outcome", "age"]].rename(columns={"lab": "Lab"})
    frame.insert(1, "ward", 7)
    frame.insert(0, "site", "north")
    data = prepare(cohort_of(frame))[0]
    given = estimator_inputs(data.world.x, data.shape.input_order)
    cities = ["city=new york", "city=paris", "city=são paulo", "city=zürich"]
    assert list(given) == ["weight", "ward", "Lab", "age", "site", *cities, "weight_missing"]
    for name in ("weight", "Lab", "age"):
        assert given[name].corr(frame[name], method="spearman") == pytest.approx(1)
    assert (given["ward"] == 0).all() and (given["city=paris"] == (frame["city"] == "Paris")).all()
    assert (given["weight_missing"] == frame["weight"].isna()).all()
    np.testing.assert_array_equal(prepare(cohort_of(frame.iloc[:, ::-1]))[0].world.x, data.world.x)


@pytest.mark.parametrize("place", ["trees", "boosted"])
def test_a_monotone_constraint_lands_on_its_column(place, tmp_path):
    """Sorted by name, the first column would be the last. LightGBM would refuse the raw names."""
    frame = table(1000)[["lab", "height", "age", "income", "sex", "outcome"]]
    frame.columns = ['z "lab" [mg/dl]', "a b", "a_b", "b:{<,}", "sex", "outcome"]
    settings = {"n_estimators": 20, "n_jobs": 1, "verbose": -1, "monotone_constraints": [1, 0, 0, 0]}
    estimator = {"estimator": "lightgbm:LGBMClassifier", "estimator_settings": settings}
    keys = {"methods": {"trees": estimator}}
    if place == "boosted":
        keys = {"boosted": estimator, "methods": {"plain": {"steps": 1, "lr": 1e-9}}}
    run = sweep_without_ray({"data": ROLES, "seeds": 1} | keys, tmp_path / "run", frame)
    pick.run(run.path, trial=f"{next(iter(keys['methods']))}-0000", out=tmp_path / "model")
    model = predict.load(tmp_path / "model", trust_code=True)
    scores = model.predict(frame)["score"]
    rises = model.predict(frame.assign(**{frame.columns[0]: frame.iloc[:, 0] + 0.1}))["score"] - scores
    assert rises.min() > -1e-6 and rises.mean() > 0.01
    pd.testing.assert_series_equal(model.predict(frame.iloc[:, ::-1])["score"], scores)


def test_a_network_gets_an_image_unscrambled():
    provide_networks([UserCode("echo:Net", ECHO)])
    pixels = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 12))).add_prefix("px").assign(px0=0)
    data = prepare(cohort_of(pixels.join(table(300)[["sex", "outcome"]])))[0]
    x, links = torch.tensor(data.world.x), type("Links", (), {"edge_index": None})
    encoder, backbone = UserEncoder("echo:Net", 11, 4, data.shape), graph_network("echo:Net", 12, 4, 1, 0, data.shape)
    encoder(x), backbone(torch.cat([x, torch.ones(300, 1)], 1), links)
    seen = encoder.network.seen
    assert encoder.network.inputs == 12 and not seen[:, 0].any()
    np.testing.assert_array_equal(seen[:, 1:].argsort(0), pixels.to_numpy()[:, 1:].argsort(0))
    assert torch.equal(backbone.network.seen, torch.cat([seen, torch.ones(300, 1)], 1))

    stored_earlier = UserEncoder("echo:Net", 11, 4, replace(data.shape, input_order=None))
    stored_earlier(x)
    assert torch.equal(stored_earlier.network.seen, x) and not stored_earlier.state_dict()


def test_series_come_in_the_files_order():
    provide_networks([UserCode("echo:Net", ECHO)])
    frame = long_table(400)[["patient", "hour", "rhythm", "pulse", "height", "sex", "outcome"]]
    data = prepare(cohort_of(frame, id="patient", time="hour"))[0]
    given = estimator_inputs(data.world.x, data.shape.input_order)
    assert [given.columns[place] for place in (0, 1, -1)] == ["height", "rhythm=fibrillation_first", "pulse_count"]
    assert given["pulse_max"].corr(frame.groupby("patient")["pulse"].max().reset_index(drop=True)) > 0.95
    encoder = UserEncoder("echo:Net", 6, 4, data.shape)
    encoder(torch.arange(6.0).expand(1, 1, 6))  # pulse, the two rhythms, and then their masks
    assert encoder.network.seen.ravel().tolist() == [1, 2, 0, 4, 5, 3]
