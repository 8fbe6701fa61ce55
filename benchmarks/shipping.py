"""The true gap and accuracy of the shipped model under eo_max<=0.05, beside its members' and their mean's.

Each cohort is 5,000 rows of a real table, or of simulated series for `lstm`. 20,000 other rows stand for the truth.
COHORTS, FIRST (the first cohort's seed; develop from 100 up) and BASES choose the size.
"""

import math
import os
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import dataset
from benchmarks.price_tables import table
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset
from trainables.data.prepare import prepare
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.scoring.scorer import Scorer
from trainables.scoring.splits import fit_decisions
from trainables.training.adjusting import Adjusters
from trainables.training.backends import Backends

whole_table = cache(table)
ROWS, POPULATION, TABLES = 5000, 20_000, ("adult", "dutch")
BASES: dict[str, tuple[str, dict[str, Any]]] = {
    "tree": ("trees", {"estimator": "sklearn.tree:DecisionTreeClassifier"}),
    "neighbours": ("trees", {"estimator": "sklearn.neighbors:KNeighborsClassifier"}),
    "forest": (
        "trees",
        {"estimator": "sklearn.ensemble:RandomForestClassifier", "estimator_settings": {"n_estimators": 10}},
    ),
    "trees": ("trees", {}),
    "mlp": ("plain", {"encoder": "mlp"}),
    "lstm": ("plain", {"encoder": "lstm", "width": 16, "steps": 150}),
}


def cohort(seed: int, series: bool) -> Dataset:
    """Its test rows are the population."""
    shares: dict[str, Any] = {"fractions": (ROWS, POPULATION), "split_seed": seed}
    if series:
        return dataset("simulation", rows=ROWS + POPULATION, seed=seed, **shares)
    frame = whole_table(TABLES[seed % len(TABLES)]).sample(ROWS + POPULATION, random_state=seed)
    roles = {"label": "label", "sensitive": "group", "group_copies": False}
    return prepare(load_cohort(data_spec(roles | shares), frame))[0]


def truths(base: str, data: Dataset) -> dict[str, float]:
    """The gap and the accuracy of each way to ship, under the decisions that validation fitted."""
    name, values = BASES[base]
    method, backends, scorer = MethodRef(name).with_networks([values]), Backends(data.shape, "cpu", data), Scorer(data)
    weights = backends.of(method).start(method, values, range(4), {}, None).work(math.inf).weights
    members, refits = backends.of(method).load(method, values, weights), backends.arrays.refits(method, values, weights)
    models = scorer.with_group_trees(scorer.calibrated(members, refits))
    settings = AdjusterSettings(gap=0.05, threshold="accuracy")
    policy = Adjusters().policy(MethodRef("postprocess"), settings, data.shape, reads_attribute=False)
    val, test = scorer.split(models, "val"), data.index("test")
    decision, decisions = fit_decisions(val, policy)[0], fit_decisions(val, policy, models.tests_members)
    each = [replace(models.validating[seed], decision=decisions[seed]).predict(data.world, test) for seed in range(4)]
    shipped = replace(models.testing[0], decision=decision).predict(data.world, test) if refits else each[0]
    mean = decision.decider(np.mean([own.score for own in each], 0), data.world.groups[test])
    found: dict[str, float] = {}
    for way, flagged in {
        "shipped": [shipped.decision],
        "member": [own.decision for own in each],
        "mean": [mean],
    }.items():
        measured = [scorer.panel(test).decision_metrics(own) for own in flagged]
        found |= {f"{way} {key}": float(np.mean([own[key] for own in measured])) for key in ("eo_max", "accuracy")}
    return found


def main() -> None:
    """Print the means over the cohorts, and the shipped model's excess over a member's gap with its standard error."""
    first = int(os.environ.get("FIRST", 0))
    seeds = range(first, first + int(os.environ.get("COHORTS", 20)))
    for base in os.environ.get("BASES", " ".join(BASES)).split():
        found = pd.DataFrame([truths(base, cohort(seed, base == "lstm")) for seed in seeds])
        excess = found["shipped eo_max"] - found["member eo_max"]
        means = ", ".join(f"{name} {value:.4f}" for name, value in found.mean().items())
        print(f"{base}: {means}; excess {excess.mean():+.4f} ± {excess.sem():.4f}", flush=True)
