"""Every method for tables, at the same budget: test hypervolumes over five folds of five data sets.

METHODS, TRIALS and SEEDS in the environment set its size. Finished trials are reused.
"""

import os
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.common import SPLITS
from benchmarks.quality import volume
from platform import sweep
from platform.store.folder import Run
from search_spaces.loading import load_space
from search_spaces.schema import CONSTANT

FOLDER = Path(os.environ.get("FOLDER", "runs/table_fronts"))
TRIALS, SEEDS = int(os.environ.get("TRIALS", 8)), int(os.environ.get("SEEDS", 1))
STUDY = load_space("cicfm_study")
# The printed loss, on the others' encoder, with shorter solves and smaller heads.
SMALL = {"encoder": "boosted", "width": 32, "steps": 120, "checks": 6, "ode_steps": 8, "head_width": 32, "lr": 0.01}
OTHERS = {
    "cicfm_paper": SMALL | {"batch_size": 256, "lam": {"log": [0.01, 1]}},
    "postprocess": {"share": {"uniform": [0.05, 0.9]}},
    "thresholds": {"gap": {"log": [0.005, 0.2]}},
    "oxonfair": {"optional": True, "share": {"uniform": [0.05, 0.9]}},
    "exponentiated_gradient": {"optional": True, "difference_bound": {"log": [0.002, 0.1]}},
}
OBJECTIVES = (["auroc", "eo_ks"], ["balanced_accuracy", "eo_max"])


def print_comparison(folds: list[Run], objectives: list[str]) -> None:
    """Each method's mean over the folds, and CI-CFM's paired lead over it, as a share of the larger mean."""
    print(f"{folds[0].info.data_name}: {' and '.join(objectives)}")
    methods = [method for method in folds[0].info.methods if method != CONSTANT]
    found = {method: np.array([volume(fold, method, objectives) for fold in folds]) for method in methods}
    ours = found.pop("cicfm")
    print(f"    {'cicfm':22} {ours.mean():.3f}")
    for method, theirs in found.items():
        lead = [ours.mean() - theirs.mean(), *stats.ttest_rel(ours, theirs).confidence_interval(0.95)]
        value, low, high = np.array(lead) / max(ours.mean(), theirs.mean())
        print(f"    {method:22} {theirs.mean():.3f}  {value:+.1%} ({low:+.1%} to {high:+.1%})", flush=True)


def main() -> None:
    every = STUDY.file.methods | OTHERS
    methods = {name: every[name] for name in ["cicfm", *(os.environ.get("METHODS", "").split() or every), "plain"]}
    for name, spec in STUDY.datasets.items():
        data = spec.model_dump(exclude_unset=True) | {"split_seed": SPLITS[0]}
        space = {"data": data, "folds": 5, "objectives": OBJECTIVES[0], "methods": methods}
        run = Run.open(sweep.run(space, trials=TRIALS, seeds=SEEDS, out=FOLDER / name, executor="local").folder)
        for objectives in OBJECTIVES:
            print_comparison(run.dataset(*run.datasets), objectives)
