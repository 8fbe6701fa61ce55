"""The manual's page on Ray Tune, run from its own text on a private Ray."""

import os
import subprocess
import sys

import pytest

from tests.test_install import blocks

ON_LOOPBACK = """
from platform.execute.ray.connection import connected
names, grids = {{}}, []
with connected(None, 2, False):
    for block in {blocks!r}:
        exec(block, names)
        grids.append(names["results"])
    cicfm, sifair, asha = grids
    assert not any(grid.errors for grid in grids), [grid.errors for grid in grids]
    assert [result.metrics["training_iteration"] for result in cicfm] == [4] * 16
    assert {{"auroc", "eo_ks", "xi", "lam"}} <= set(cicfm[0].metrics) and "cpd" in sifair[0].metrics
    steps = [result.metrics["training_iteration"] for result in asha]
    assert min(steps) < 4 == max(steps), steps

    from ray import tune

    class Pausing(tune.schedulers.FIFOScheduler):
        def on_trial_result(self, controller, trial, result):
            return self.PAUSE

    (paused,) = tune.Tuner(
        tune.with_parameters(names["CicfmTrainable"], data=names["data"]),
        param_space=cicfm[0].config,
        tune_config=tune.TuneConfig(scheduler=Pausing(), reuse_actors=True),
    ).fit()
    assert paused.metrics["iterations_since_restore"] == 1 and paused.metrics["training_iteration"] == 4
    assert all(paused.metrics[name] == cicfm[0].metrics[name] for name in ("auroc", "eo_ks", "xi"))

import platform.pick
platform.pick.run("runs/tuned", out="model")
"""


@pytest.mark.several_nodes
@pytest.mark.skipif("FAIRSWEEP_DATA" not in os.environ, reason="needs the data set adult in FAIRSWEEP_DATA")
def test_the_manuals_tuners_run_stop_early_pause_and_end_in_a_model(tmp_path):
    script = ON_LOOPBACK.format(blocks=blocks("tune.md", "python"))
    home = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=home, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    assert "cicfm clearly cuts the gap between" in " ".join(done.stdout.split())
    assert (tmp_path / "model/CARD.md").exists() and len(list(tmp_path.glob("runs/tuned/trials/cicfm-*"))) == 16
