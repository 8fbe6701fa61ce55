"""CI-CFM's test hypervolume for AUROC and `eo_ks`, against the baselines that do not read the group, over five folds.

TRIALS and SEEDS set each method's budget.
"""

import os

import numpy as np
from scipy import stats

from benchmarks.common import SPLITS, scratch
from benchmarks.quality import only, volume
from platform import sweep
from platform.store.folder import Run

TRIALS, SEEDS = int(os.environ.get("TRIALS", 6)), int(os.environ.get("SEEDS", 1))
RIVALS = ("mmd", "ffvae", "plain")


def print_comparison(folds: list[Run]) -> None:
    """Each method's mean over the folds, and CI-CFM's paired difference from it, as a share of that mean."""
    ours = np.array([volume(fold, "cicfm") for fold in folds])
    print(f"{folds[0].info.data_name}: cicfm {ours.mean():.3f}")
    for rival in RIVALS:
        theirs = np.array([volume(fold, rival) for fold in folds])
        low, high = np.array(stats.ttest_rel(ours, theirs).confidence_interval(0.95)) / theirs.mean()
        print(f"    {rival} {theirs.mean():.3f}: {ours.mean() / theirs.mean() - 1:+.1%} ({low:+.1%} to {high:+.1%})")


def main() -> None:
    overrides = {"methods": only("cicfm_study", "cicfm", *RIVALS), "data.split_seed": SPLITS[0]}
    with scratch() as folder:
        sweep.run("cicfm_study", trials=TRIALS, seeds=SEEDS, set=overrides, out=folder)
        run = Run.open(folder)
        for name in run.datasets:
            print_comparison(run.dataset(name))
