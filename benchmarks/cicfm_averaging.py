"""What β does: it must never undo the penalty, and it should pay with small batches and a small group."""

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.common import SPLITS, dataset
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.trees.shared import with_trees
from trainables.trial import Runner

BETAS, LAMBDAS = (0.0, 0.8, 0.9, 0.99), (0.3, 1, 5, 15)
SMALL_BATCHES = {"batch_size": 64, "steps": 300, "lr": 0.005, "lam": 1}
SEEDS, ROWS = 8, 30_000


def gap_against_lambda() -> None:
    """On the default simulation, with a short warm-up."""
    runner = Runner(dataset("simulation", trees=True, split_seed=SPLITS[0]), "cpu")
    print(f"Validation eo_ks at λ {LAMBDAS}")
    for beta in BETAS:
        trials = [runner.train("cicfm", 4, lam=lam, warmup=0.05, ema_beta=beta) for lam in LAMBDAS]
        print(f"    β {beta}:", *(f"{trial.results.mean('val', 'eo_ks'):.3f}" for trial in trials))


def small_group() -> None:
    """One row in twenty is of a group in which a risk factor runs higher."""
    rng = np.random.default_rng(SPLITS[0])
    small, x = rng.random(ROWS) < 0.05, rng.normal(size=(ROWS, 5))
    x[:, :2] += np.outer(small, [1.5, -1])
    y = rng.logistic(size=ROWS) < 1.2 * x[:, 0] + 1.2 * x[:, 2] + 0.6 * x[:, 3] * x[:, 4] - 0.5
    frame = pd.DataFrame(x).add_prefix("x").assign(group=small, y=y)
    spec = data_spec({"label": "y", "sensitive": ["group"], "split_seed": SPLITS[0]})
    runner = Runner(with_trees(prepare(load_cohort(spec, frame))[0]), "cpu")
    found = {beta: runner.train("cicfm", SEEDS, ema_beta=beta, **SMALL_BATCHES).results for beta in BETAS}
    chosen = min(BETAS, key=lambda beta: found[beta].mean("val", "eo_ks"))
    print(f"Batches of 64 and a 5% group: validation chooses β {chosen}. On test, over {SEEDS} paired seeds:")
    for name in ("eo_ks", "auroc"):
        with_it, without = (found[beta].values("test", name) for beta in (chosen, 0.0))
        p = stats.ttest_rel(with_it, without).pvalue
        print(f"    {name} {np.mean(with_it):.3f} against {np.mean(without):.3f} at β 0 (p = {p:.2g})")


def main() -> None:
    gap_against_lambda()
    small_group()
