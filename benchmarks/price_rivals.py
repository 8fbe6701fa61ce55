"""OxonFair and FairGBM as a careful user would run them. Nothing of fairsweep is imported.

`python -m benchmarks.price_rivals TABLE.csv FRONT.csv` is OxonFair's whole process, for timing. The table has the
columns `label` and `group`, and the rest are features.
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from numpy.typing import NDArray

Array = NDArray[Any]


def integer_codes(frame: pd.DataFrame) -> tuple[Array, Array, Array]:
    """The features, with categories as integer codes; the labels; and the groups."""
    columns = {
        name: column if pd.api.types.is_numeric_dtype(column) else pd.factorize(column, sort=True)[0]
        for name, column in frame.items()
    }
    y, group = np.asarray(columns.pop("label")), np.asarray(columns.pop("group"))
    return np.column_stack(list(columns.values())).astype(np.float32), y, group


def tree_sizes(rows: int) -> dict[str, Any]:
    """LightGBM's defaults, or smaller trees for a small table."""
    return {"num_leaves": 8, "learning_rate": 0.07} if rows < 10_000 else {}


def tree_probabilities(x: Array, target: Array, train: Array, threads: int) -> Array:
    """[rows, classes] for every row, from one model and one prediction."""
    trees = LGBMClassifier(**tree_sizes(len(x)), n_jobs=threads, force_col_wise=True, verbose=-1)
    trees.fit(x[train], target[train])
    found = np.full((len(x), target.max() + 1), np.nan)
    found[~train] = trees.predict_proba(x[~train])
    return found


def oxonfair_decisions(risk: Array, inferred: Array, y: Array, group: Array, val: Array) -> Array:
    """[points, rows]: OxonFair's group-blind frontier, chosen on the rows of `val`."""
    from oxonfair import FairPredictor, group_metrics

    all_inferred = len(np.unique(inferred[val].argmax(1))) == inferred.shape[1]  # or else its hybrid search fails
    predictor = FairPredictor(
        lambda rows: risk[rows],
        {"data": np.flatnonzero(val), "target": y[val], "groups": group[val]},
        inferred_groups=lambda rows: inferred[rows],
        use_fast="hybrid" if all_inferred else False,
    )
    predictor.compute_frontier(group_metrics.accuracy, group_metrics.equalized_odds_max, True, False)
    offsets = predictor.frontier[1]  # [groups, classes, points]
    return (offsets[:, 1] - offsets[:, 0]).T @ inferred.T + risk[:, 1] - risk[:, 0] > 0


def fairgbm_decisions(x: Array, y: Array, group: Array, train: Array) -> Array:
    """[points, rows]: twelve settings of FairGBM's multiplier rate and slack."""
    import fairgbm

    decisions = []
    for rate, slack in product((0.01, 0.1, 1.0, 10.0), (0.0, 0.02, 0.05)):
        settings = tree_sizes(len(x)) | {
            "objective": "constrained_cross_entropy",
            "constraint_type": "FPR,FNR",
            "multiplier_learning_rate": rate,
            "constraint_fpr_threshold": slack,
            "constraint_fnr_threshold": slack,
            "num_threads": 1,
            "verbose": -1,
        }
        rows = fairgbm.Dataset(x[train], y[train].astype(np.float32), constraint_group=group[train].astype(np.int32))
        decisions.append(fairgbm.train(settings, rows).predict(x) > 0.5)
    return np.array(decisions)


def flagged_counts(decisions: Array, y: Array, group: Array, groups: int) -> Array:
    """[points, label, group]: how many rows each point flags."""
    counts = [np.bincount(y * groups + group, flagged, 2 * groups) for flagged in decisions]
    return np.reshape(counts, (-1, 2, groups))


def accuracy_and_gap(flagged: Array, totals: Array) -> tuple[Array, Array]:
    """Each point's accuracy and `eo_max`, from its counts and the [label, group] totals."""
    right = flagged[:, 1].sum(1) + totals[0].sum() - flagged[:, 0].sum(1)
    return right / totals.sum(), np.ptp(flagged / totals, axis=2).max(1)


def main(table: str, out: str) -> None:
    """Train on three fifths, choose on one, test on one, and write the front."""
    x, y, group = integer_codes(pd.read_csv(table))
    fold = np.random.default_rng(0).permutation(len(y)) % 5
    risk, inferred = (tree_probabilities(x, target, fold > 1, threads=-1)[fold <= 1] for target in (y, group))
    y, group, val = y[fold <= 1], group[fold <= 1], fold[fold <= 1] == 1
    decisions, front = oxonfair_decisions(risk, inferred, y, group, val), {}
    for split, rows in (("val", val), ("test", ~val)):
        everyone = np.ones((1, rows.sum()))
        counts = flagged_counts(np.vstack([everyone, decisions[:, rows]]), y[rows], group[rows], inferred.shape[1])
        front[f"{split}_accuracy"], front[f"{split}_eo_max"] = accuracy_and_gap(counts[1:], counts[0])
    pd.DataFrame(front).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
