"""The rival's own process: `fairlearn_rival METHOD DATA SPLIT OUT` writes its decisions on every record."""

import sys
from typing import Any

import numpy as np
from fairlearn.reductions import EqualizedOdds, ExponentiatedGradient, GridSearch
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier

from trainables.base.arrays import Array
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.shape import TRAIN

BOUNDS = np.geomspace(0.002, 0.1, 16)


def trees(threads: int = 1) -> Any:
    return LGBMClassifier(n_jobs=threads, verbose=-1)


def reduce(x: Array, y: Array, group: Array, train: Array, bound: float) -> Array:
    model = ExponentiatedGradient(trees(), EqualizedOdds(difference_bound=bound))
    return model.fit(x[train], y[train], sensitive_features=group[train]).predict(x, random_state=0)


def main(method: str, name: str, split: str, out: str) -> None:
    cohort = load_cohort(data_spec({"name": name, "split_seed": int(split)}))
    x = np.stack([column.values for column in cohort.features.values()], 1)  # categories as integer codes
    y, group, train = cohort.y.astype(int), cohort.groups[:, 0], cohort.split == TRAIN
    if method == "exponentiated":
        decisions = Parallel(-1)(delayed(reduce)(x, y, group, train, bound) for bound in BOUNDS)
    else:
        grid = GridSearch(trees(-1), EqualizedOdds(), grid_size=32, grid_limit=0.5)
        grid.fit(x[train], y[train], sensitive_features=group[train])
        decisions = [model.predict(x) for model in grid.predictors_]
    np.save(out, np.array(decisions))


if __name__ == "__main__":
    main(*sys.argv[1:])
