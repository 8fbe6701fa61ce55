"""CI-CFM's Table 1 from the printed method at a laptop's size, and from ours. SEEDS sets the number of seeds."""

import os
from pathlib import Path
from typing import Any

from benchmarks.common import SPLITS, scratch
from platform import sweep
from platform.store.folder import Run

SEEDS = int(os.environ.get("SEEDS", 1))
LAPTOP = {"*.channels": 8, "*.epochs": 10, "*.ode_steps": 8}
METRICS = ("rmse", "mae", "eddi_cont", "partial_corr", "hsic", "eddi_cont_bins")


def print_table(space: str, overrides: dict[str, Any], folder: Path) -> None:
    """Every trial's test figures."""
    sweep.run(space, seeds=SEEDS, set=overrides, out=folder / space, split_seed=SPLITS[0])
    for trial in Run.open(folder / space).trials.values():
        figures = trial.error or ", ".join(f"{name} {trial.mean('test', name):.4g}" for name in METRICS)
        print(f"{trial.method}, λ {trial.settings.get('lam')}: {figures}")


def main() -> None:
    with scratch() as folder:
        print_table("cicfm_paper", LAPTOP, folder)
        print_table("cicfm_simulation", {"cicfm.lam": {"choice": [0, 0.1, 3, 30]}}, folder)
