"""Accuracy under a bound on a ratio, and under a floor for the worst group, beside OxonFair.

Every row is tested once, in five folds. In each, both contenders get the same out-of-fold risks and inferred groups,
and one try: their most accurate group-blind rule that meets the bound on the rows that do not test. Figures are of
the pooled test rows. The interval of the paired difference is Nadeau and Bengio's, over the folds.

SHUFFLE and SETS choose the rows.
"""

import os
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.common import scratch
from benchmarks.price_tables import table
from trainables.base.arrays import Array
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS
from trainables.methods.registry import MethodRef
from trainables.metrics.panel import Panel
from trainables.scoring.decision import Adjustment
from trainables.scoring.predictions import read_split
from trainables.scoring.rule import Rule
from trainables.scoring.splits import Split
from trainables.trial import Runner

SHUFFLE = int(os.environ.get("SHUFFLE", "0"))  # develop on 100 and up
SETS = os.environ.get("SETS", "adult compas dutch").split()
FOLDS, CONTENDERS = 5, ("postprocess", "oxonfair")
BOUNDS = {"dp_ratio": 0.8, "pass_ratio": 0.9, "min_sensitivity": 0.8}


def held_out(frame: pd.DataFrame) -> Iterator[tuple[Split, Split]]:
    """Each fold's validation and test rows, with the trees' risks and inferred groups."""
    fold = np.random.default_rng(SHUFFLE).permutation(len(frame)) % FOLDS
    spec = data_spec({"label": "label", "sensitive": "group", "split": "split", "group_copies": False})
    for number in range(FOLDS):
        data = prepare(load_cohort(spec, frame.assign(split=np.where(fold == number, "test", "train"))))[0]
        with scratch() as folder:
            (file := folder / PREDICTIONS).write_bytes(Runner(data).train("postprocess", 4, share=1).files[PREDICTIONS])
            stored = (range(4), data.shape, data.attributes, data.min_group, True)
            yield read_split(file, "val", *stored), read_split(file, "test", *stored)


def decisions(name: str, metric: str, val: Split, test: Split) -> Array:
    """One contender's on the test rows."""
    method = MethodRef(name)
    adjuster = method.load()(method.settings({"metric": metric}), val.evidence[0], val.panel, Rule("accuracy"))
    adjustment = Adjustment(form=adjuster.form, weights=adjuster.weights(1 - BOUNDS[metric]).ravel().tolist())
    return (adjustment.margin(test.evidence[0], test.panel.groups) > 0).astype(int)


def main() -> None:
    """Print a row for each data set and bound: accuracy, with the bounded metric in brackets."""
    print("| Data | Bound | No bound | postprocess | OxonFair | Difference in accuracy, in points |")
    for name in SETS:
        folds = list(held_out(table(name)))
        tests = [test for _, test in folds]
        pooled, plain = Panel.joined([test.panel for test in tests]), [test.evidence[0].logit > 0 for test in tests]
        for metric, bound in BOUNDS.items():
            ours, theirs = ([decisions(own, metric, *fold) for fold in folds] for own in CONTENDERS)
            measured = [pooled.decision_metrics(np.concatenate(own)) for own in (plain, ours, theirs)]
            cells = " | ".join(f"{found['accuracy'][0]:.4f} ({found[metric][0]:.3f})" for found in measured)
            pairs = zip(ours, theirs, (test.panel.y for test in tests), strict=True)
            lead = 100 * np.array([np.mean(a == y) - np.mean(b == y) for a, b, y in pairs])
            reach = stats.t.ppf(0.975, FOLDS - 1) * lead.std(ddof=1) * np.sqrt(1 / FOLDS + 1 / (FOLDS - 1))
            difference = f"{lead.mean():+.2f} ({lead.mean() - reach:+.2f}, {lead.mean() + reach:+.2f})"
            print(f"| {name} | {metric}>={bound} | {cells} | {difference} |", flush=True)
