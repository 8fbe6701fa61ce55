import sys

import pandas as pd
import pytest
import yaml
from ray import tune

from platform.store.folder import Run
from tests.helpers import isolated, journal, needs_namespaces, sweep_without_ray


@needs_namespaces
@pytest.mark.parametrize(
    ("kills", "trials"),
    [pytest.param(3, 12, marks=pytest.mark.several_nodes), pytest.param(30, 150, marks=pytest.mark.slow)],
)
def test_kills_during_a_study_lose_nothing_and_change_no_figure(kills, trials, tmp_path):
    cicfm = {
        "encoder": "summary",
        "end_to_end": True,
        "steps": 500,
        "width": {"int": [4, 33]},
        "lam": {"log": [0.1, 10]},
    }
    space = {"data": {"rows": 600}, "sampler": "grid", "trials": trials // 2, "folds": 2, "seeds": 2, "audit": False}
    space |= {"methods": {"cicfm": cicfm}}
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space, sort_keys=False))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        "HOME": tmp_path,
        "RAY_TMPDIR": "/dev/shm",
        "RAY_AUTH_MODE": "disabled",
        "RAY_USAGE_STATS_ENABLED": 0,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "RAY_health_check_period_ms": 500,
        "FAIRSWEEP_CHECKPOINT_SECONDS": 0.5,
    }
    settings = [f"{key}={value}" for key, value in environment.items()]
    script = 'mount -t tmpfs none /dev/shm && env "$@"'
    print(
        isolated(
            "bash",
            "-c",
            script,
            "-",
            *settings,
            sys.executable,
            "-m",
            "tests.cluster.chaos",
            tmp_path,
            kills,
            seconds=1800,
        )
    )

    disturbed, calm = Run.open(tmp_path / "run"), sweep_without_ray(space, tmp_path / "calm")
    assert [trial.status for trial in disturbed.trials.values()] == ["ok"] * (trials + 2)
    stored = pd.read_parquet(tmp_path / "run/results.parquet")
    pd.testing.assert_frame_equal(
        stored.drop(columns="seconds"), calm.results().drop(columns="seconds"), check_exact=True
    )
    journals = [journal(disturbed, f"{info.prefix}cicfm") for info in disturbed.infos]
    told = {name: trial.values[0] for of_fold in journals for name, trial in of_fold.items()}
    assert told == {name: trial.mean("val", "auroc") for name, trial in disturbed.trials.items() if trial.worker}
    assert all(name.endswith(f"-{own.number:04}") for of_fold in journals for name, own in of_fold.items())
    *killed, last = sorted(disturbed.path.glob("tune/sweep_*"))  # one for each start
    assert killed
    logged = tune.ExperimentAnalysis(last).dataframe()
    assert logged["trial"].is_unique and logged["auroc"].tolist() == [told[name] for name in logged["trial"]]
    assert not list((tmp_path / "run/checkpoints").iterdir())
