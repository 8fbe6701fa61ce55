import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # tests run side by side
    os.environ.setdefault(name, "1")

os.environ.setdefault("RAY_worker_niceness", "0")  # or a busy test beside them starves them

from pathlib import Path  # noqa: E402

import pytest  # noqa: E402
import torch  # noqa: E402
from hypothesis import settings  # noqa: E402

from trainables.contract import small_dataset  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FAIRSWEEP_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["cpu", *(["cuda"] if torch.cuda.is_available() else [])])
def device(request):
    return request.param


@pytest.fixture
def real_data(tmp_path, monkeypatch):
    """Call it with a data set's name to make that set available, or to skip."""
    root = os.environ.get("FAIRSWEEP_DATA")
    stand_ins = {"mimic3": "mimic3_demo", "mimic4": "mimic4_demo", "pokec": "pokec_z_head"}
    monkeypatch.setenv("FAIRSWEEP_DATA", str(tmp_path))

    def link(name):
        folder = stand_ins.get(name, name)
        if not root or not Path(root, folder).is_dir():
            pytest.skip(f"needs $FAIRSWEEP_DATA/{folder}")
        (tmp_path / name).symlink_to(Path(root, folder).resolve())
        return tmp_path / name

    return link


@pytest.fixture(scope="session")
def table_run(tmp_path_factory):
    """A finished run with awkward names, several attributes, ablations and a failed trial."""
    from tests.helpers import awkward_table, sweep_without_ray

    space = {
        "data": {"label": "outcome", "sensitive": ["sex", "age:55", "unit"]},
        "trials": 8,
        "seeds": 2,
        "methods": {
            "cicfm": {"lam": {"log": [0.1, 30]}, "ema_beta": {"choice": [0, 0.8]}},
            "R&D_50% <b>$x^$": {"method": "thresholds", "gap": {"choice": [0.02, 0.1]}},
            "=1+1": {"method": "plain", "lr": {"choice": [0.02, 1e30]}},
        },
        "ablations": {"cicfm": {"</script> λ=0 好": {"lam": 0}}},
    }
    return sweep_without_ray(space, tmp_path_factory.mktemp("a run"), awkward_table())


@pytest.fixture(scope="session")
def series_data():
    return small_dataset(graph=False)


@pytest.fixture(scope="session")
def graph_data():
    return small_dataset(graph=True)
