"""CI-CFM's test hypervolume for AUROC and `eo_ks`, against its histogram form and `mmd`, over five folds.

TRIALS and SEEDS set each method's budget.
"""

import os

import numpy as np
from scipy import stats

from benchmarks.common import SPLITS, scratch
from benchmarks.quality import only, volume
from platform import sweep
from platform.store.folder import Run
from search_spaces.loading import load_space

TRIALS, SEEDS = int(os.environ.get("TRIALS", 6)), int(os.environ.get("SEEDS", 4))
RIVALS = ("cicfm_histogram", "mmd", "plain")


def print_comparison(folds: list[Run]) -> None:
    """Each method's mean over the folds, and CI-CFM's paired difference from it, as a share of that mean."""
    ours = np.array([volume(fold, "cicfm") for fold in folds])
    print(f"{folds[0].info.data_name}: cicfm {ours.mean():.3f}")
    for rival in RIVALS:
        theirs = np.array([volume(fold, rival) for fold in folds])
        low, high = np.array(stats.ttest_rel(ours, theirs).confidence_interval(0.95)) / theirs.mean()
        print(f"    {rival} {theirs.mean():.3f}: {ours.mean() / theirs.mean() - 1:+.1%} ({low:+.1%} to {high:+.1%})")


def main() -> None:
    overrides = {"methods": only("cicfm_study", "cicfm", *RIVALS)}
    for spec in load_space("cicfm_study").datasets.values():
        overrides["data"] = spec.model_dump(exclude_unset=True) | {"split_seed": SPLITS[0]}
        with scratch() as folder:
            sweep.run("cicfm_study", trials=TRIALS, seeds=SEEDS, set=overrides, out=folder, executor="local")
            run = Run.open(folder)
            print_comparison(run.dataset(*run.datasets))
