"""Each fair baseline narrows a planted gap, against itself with its penalty switched off."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import cohort_of
from trainables.data.prepare import prepare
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
