"""Each fair baseline narrows a planted gap, against itself with its penalty switched off."""

import numpy as np
import pandas as pd
import pytest
import torch

from tests.helpers import cohort_of
from trainables.data.prepare import prepare
from trainables.methods.registry import MethodRef
from trainables.training.loop import build, scoring_batch
from trainables.trial import Runner


def planted(proxy_strength):
    """The label depends on the group, so a model gains by reading it, or by reading a proxy of it."""
    rng = np.random.default_rng(0)
    group, lab, noise = rng.integers(0, 2, 4000), *rng.normal(size=(2, 4000))
    outcome = rng.logistic(size=4000) < 2 * lab + 2 * group - 1
    frame = pd.DataFrame({"lab": lab, "proxy": proxy_strength * group + noise, "sex": group, "outcome": outcome})
    return Runner(prepare(cohort_of(frame, fractions=[5, 4, 1]))[0], "cpu")


@pytest.mark.parametrize(
    ("method", "gap", "proxy_strength", "off", "on"),
    [
        ("ffvae", "dp", 2.5, {"gamma": 0}, {"gamma": 100}),
        ("hsic", "eo_ks", 4, {"lam": 0}, {"lam": 3}),
        ("adversarial", "eo_ks", 4, {"lam": 0}, {"lam": 3}),
        ("reweighing", "dp", 2.5, {"strength": 0}, {"strength": 1}),
        # These three read the group, and are to ignore it. None of them is meant to undo a proxy.
        ("farconvae", "eo_ks", 0, {"alpha": 0}, {"alpha": 1}),
        ("fairehr_clp", "eo_ks", 0, {"alpha": 0}, {"alpha": 0.9}),
        ("flmd", "eo_ks", 0, {"lam": 0}, {"lam": 1}),
    ],
)
def test_a_baseline_narrows_a_planted_gap(method, gap, proxy_strength, off, on):
    runner = planted(proxy_strength)
    training = {"encoder": "mlp", "end_to_end": True, "width": 16, "steps": 150, "lr": 0.01, "checks": 1}
    free, fair = (runner.train(method, 3, **training, **penalty).results for penalty in (off, on))
    assert free.mean("val", gap) > 0.2
    assert fair.mean("val", gap) < 0.75 * free.mean("val", gap)
    assert fair.mean("val", "auroc") > 0.8


def untrained(method):
    rows = planted(1).rows
    return build(MethodRef(method), {}, rows.shape, rows.device, 0), rows


def test_hsic_is_the_trace_of_the_centred_kernels_within_each_label():
    model, rows = untrained("hsic")
    batch = scoring_batch(rows, rows.train[:300], 0)
    score, group, y = batch.x[:, 1].numpy(), batch.groups[:, 0].numpy(), batch.y.numpy()
    traces = []
    for own in (y == 0, y == 1):
        gaps, centring = score[own, None] - score[own], np.eye(own.sum()) - 1 / own.sum()
        kernel = np.mean([np.exp(-(gaps**2) / (2 * width**2)) for width in (0.5, 1, 2)], 0)
        traces.append(np.trace(kernel @ centring @ (group[own, None] == group[own]) @ centring) / own.sum() ** 2)
    assert float(model.dependence(batch.x[:, 1:2], batch)) == pytest.approx(np.mean(traces), rel=0.01)


def test_under_reweighing_the_label_is_independent_of_the_group():
    model, rows = untrained("reweighing")
    batch = scoring_batch(rows, rows.train, 0)
    weights, group = model.row_weights(batch), batch.groups[:, 0]
    before = [batch.y[group == own].float().mean() for own in (0, 1)]
    after = [(weights * batch.y)[group == own].sum() / weights[group == own].sum() for own in (0, 1)]
    assert before[1] - before[0] > 0.2
    torch.testing.assert_close(torch.stack(after), batch.y.float().mean().expand(2))
