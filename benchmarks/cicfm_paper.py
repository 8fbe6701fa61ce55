"""CI-CFM's Table 1 from the printed method at the paper's size, and from ours. A seed takes about an hour on one core.

SEEDS sets the number of seeds. The runs stay in runs/table1, so the command goes on where it stopped.
"""

import os
from pathlib import Path

from benchmarks.common import SPLITS
from platform import sweep
from platform.store.folder import Run

SEEDS = int(os.environ.get("SEEDS", 1))
METRICS = ("rmse", "mae", "eddi_cont", "partial_corr", "hsic", "eddi_cont_bins")


def main() -> None:
    for space in ("cicfm_paper", "cicfm_simulation"):
        folder = Path("runs/table1", space)
        sweep.run(space, seeds=SEEDS, out=folder, split_seed=SPLITS[0])
        for trial in Run.open(folder).trials.values():
            figures = trial.error or ", ".join(f"{name} {trial.mean('test', name):.4g}" for name in METRICS)
            print(f"{trial.method}, λ {trial.settings.get('lam')}: {figures}")
