"""CI-CFM's predictive distributions: CRPS against Gaussian heads on the same encoder, and coverage by group."""

import io
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import SPLITS, dataset
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS
from trainables.trees.shared import with_trees
from trainables.trial import Runner

ROWS = 10_000
NO_PENALTY = {"lam": 0, "penalise_interval": False}
HEADS: dict[str, dict[str, Any]] = {
    "flow": {},
    "Gaussian": {"generator": "gaussian", "label_scale": "linear"},
    "Gaussian on the logarithm": {"generator": "gaussian", "label_scale": "log"},
    "Gaussian on the ranks": {"generator": "gaussian", "label_scale": "ranks"},
}


def made_up(kind: str, seed: int) -> Dataset:
    """Six features, of which the first runs higher in the smaller of two groups."""
    rng = np.random.default_rng(seed)
    group, x, noise = rng.random(ROWS) < 0.35, rng.normal(size=(ROWS, 6)), rng.normal(size=ROWS)
    x[:, 0] += group
    switch = rng.logistic(size=ROWS) < x[:, 1]
    labels = {
        "two modes": 0.5 * x[:, 0] + np.where(switch, 2, -2) + 0.4 * noise,
        "mass at zero": switch * np.exp(5 + 0.4 * x[:, 0] + 0.4 * noise),
        "skewed": np.exp(7 + 0.6 * x[:, 0] + 0.5 * x[:, 1] + (1 + 0.3 * np.tanh(x[:, 2])) * noise),
    }
    frame = pd.DataFrame(x).add_prefix("x").assign(group=group, y=labels[kind])
    spec = data_spec({"label": "y", "sensitive": ["group"], "split_seed": seed})
    return with_trees(prepare(load_cohort(spec, frame))[0])


def print_crps(name: str, datasets: list[Dataset]) -> None:
    """Test CRPS of one seed on each data set."""
    runners = [Runner(data, "cpu") for data in datasets]
    crps = {
        head: np.mean([runner.train("cicfm", **NO_PENALTY, **own).results.mean("test", "crps") for runner in runners])
        for head, own in HEADS.items()
    }
    print(
        f"{name}:", "; ".join(f"{head} {value:.4g} ({crps['flow'] / value - 1:+.1%})" for head, value in crps.items())
    )


def print_coverage(name: str, datasets: list[Dataset], settings: dict[str, Any]) -> None:
    """Of one seed's 90% intervals, on the test rows of all the data sets together."""
    files = [Runner(data, "cpu").train("cicfm", **settings).files[PREDICTIONS] for data in datasets]
    test = pd.concat([pd.read_parquet(io.BytesIO(file)) for file in files]).query("split == 'test'")
    inside = test["y"].between(test["quantile.0.05"], test["quantile.0.95"])
    by_group = inside.groupby(test.filter(like="group.").iloc[:, 0].to_numpy()).agg(["mean", "size"])
    shown = "; ".join(f"{group} {share:.1%} of {rows}" for group, share, rows in by_group.itertuples())
    print(f"{name}, λ {settings['lam']}: {shown}; lowest end {test['quantile.0.05'].min():.3g}")


def main() -> None:
    for kind in ("two modes", "mass at zero"):
        print_crps(kind, [made_up(kind, seed) for seed in SPLITS])
    skewed = [made_up("skewed", seed) for seed in SPLITS]
    communities = [dataset("communities", trees=True, split_seed=seed) for seed in SPLITS]
    for settings in (NO_PENALTY, {"lam": 1}):
        print_coverage("skewed", skewed, settings)
        print_coverage("communities", communities, settings)
