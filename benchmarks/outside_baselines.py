"""Our baselines beside fairlearn's adversarial classifier and fairret: test hypervolume over five folds.

All train the same network end to end, for the same steps. DATA, TRIALS and SEEDS set the size.
"""

import os

import numpy as np
from scipy import stats

from benchmarks.common import SPLITS, scratch
from benchmarks.quality import volume
from platform import sweep
from platform.store.folder import Run

DATA = os.environ.get("DATA", "adult compas dutch").split()
TRIALS, SEEDS = int(os.environ.get("TRIALS", 6)), int(os.environ.get("SEEDS", 1))
NETWORK = {"encoder": "mlp", "end_to_end": True}
PENALISED = NETWORK | {"lam": {"log": [0.1, 30]}}
METHODS = {
    "adversarial": PENALISED,
    "fairlearn": {"method": "benchmarks.outside_methods:FairlearnAdversarial", "alpha": {"log": [0.1, 3]}},
    "hsic": PENALISED,
    "mmd": PENALISED,
    "fairret": NETWORK | {"method": "benchmarks.outside_methods:Fairret", "lam": {"log": [0.01, 1]}},
    "plain": NETWORK,
}
PAIRS = (("adversarial", "fairlearn"), ("hsic", "fairret"), ("mmd", "fairret"))


def main() -> None:
    for name in DATA:
        space = {"data": {"name": name, "split_seed": SPLITS[0]}, "folds": 5, "methods": METHODS}
        with scratch() as folder:
            sweep.run(space, trials=TRIALS, seeds=SEEDS, out=folder, executor="local")
            folds = Run.open(folder).folds
        for pair in PAIRS:
            ours, theirs = (np.array([volume(fold, method) for fold in folds]) for method in pair)
            low, high = stats.ttest_rel(ours, theirs).confidence_interval(0.95)
            print(f"{name}: {pair[0]} {ours.mean():.3f}, {pair[1]} {theirs.mean():.3f} ({low:+.3f} to {high:+.3f})")
