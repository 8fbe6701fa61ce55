"""What was understood of the data, in a form that does not depend on how the file was saved."""

from typing import Any

import numpy as np

from trainables.base.arrays import ratio
from trainables.base.errors import BadInput, listing
from trainables.base.weights import at, effective_rows
from trainables.data.checks.census import count_rows, require_measurable_groups, small_groups
from trainables.data.checks.leaks import find_leaks, find_proxies
from trainables.data.cohort import Cohort
from trainables.metrics.group import pairwise_gap
from trainables.shape import SPLITS, TEST, UNLABELLED

NOMINAL_RATES = (0.1, 0.7)  # the FPR and TPR of the fair model whose noise floor is shown before training


def describe(cohort: Cohort, leaks_checked: bool = False) -> dict[str, Any]:
    """The cohort's roles, counts, leaks and warnings. `leaks_checked` says that `prepare` has found no leak."""
    unlabelled = int((cohort.split == UNLABELLED).sum())
    graph = cohort.edges is not None or cohort.spec.edges == "knn"  # there, unlabelled nodes pass messages
    leaks = [] if leaks_checked else find_leaks(cohort)
    warnings = [*cohort.warnings, *(leak.message() for leak in leaks)]
    try:
        require_measurable_groups(cohort)
    except BadInput as error:
        warnings.append(f"a sweep would refuse this: {error}")
    if small := small_groups(cohort):
        warnings.append(f"too small to measure, so left out of that rate: {listing(small)}")
    parsed = cohort.features | (cohort.events.channels if cohort.events else {})
    columns: dict[str, dict[str, Any]] = {name: {"role": role} for name, role in cohort.roles.items()}
    for name, column in parsed.items():
        columns[name] |= {"type": column.kind, "missing": int(column.missing.sum())}
        if column.vectors is not None:
            columns[name]["type"] = f"vector of {column.vectors.shape[1]}"
    for name in cohort.source.hourly.channels if cohort.source.hourly else ():
        columns.setdefault(name, {"role": "series", "type": "number"})
    columns[cohort.label.column]["type"] = "text" if cohort.label.classes else "number"
    for part in (part for attribute in cohort.attributes for part in attribute.parts):
        columns[part.column]["type"] = "number" if part.cuts else "text"
    left_out = cohort.left_out
    without_label = 0 if graph else unlabelled - sum(left_out.values())
    return {
        "rows": len(cohort.y) - (0 if graph else unlabelled),
        "fingerprint": cohort.fingerprint(),
        "exact_fingerprint": cohort.fingerprint(np.float64),
        "split_fingerprint": cohort.split_fingerprint(),
        "task": cohort.label.task,
        "label": cohort.label.column,
        "classes": cohort.label.classes,
        "attributes": {attribute.name: attribute.groups for attribute in cohort.attributes},
        "splits": {name: int((cohort.split == code).sum()) for name, code in SPLITS.items()},
        "parts": cohort.parts,
        "edges": "knn" if cohort.knn else None if cohort.edges is None else cohort.edges.shape[1],
        "unlabelled_nodes": unlabelled if graph else 0,
        "left_out": cohort.source.notes | left_out | ({"rows without a label": without_label} if without_label else {}),
        **({"weight": cohort.source.table.key(cohort.spec.weight)} if cohort.spec.weight else {}),
        "columns": columns,
        "counts": count_rows(cohort),
        "series": _series_by_split(cohort),
        "noise_floor": _nominal_floor(cohort),
        "leaks": {name: leak.skill for leak in leaks for name in leak.columns},
        "proxies": find_proxies(cohort),
        "warnings": warnings,
    }


def _series_by_split(cohort: Cohort) -> list[dict[str, Any]]:
    """For hourly series: each split's records, its share of hourly values that are missing, and its positives."""
    if cohort.source.hourly is None:
        return []
    missing = np.isnan(cohort.source.hourly.values).mean((1, 2))
    return [
        {
            "split": name,
            "records": int(inside.sum()),
            "missing_rate": round(float(missing[inside].mean()), 4),
            "positive": int((cohort.y[inside] == 1).sum()) if cohort.label.task == "binary" else None,
        }
        for name, code in SPLITS.items()
        if (inside := cohort.split == code).any()
    ]


def _nominal_floor(cohort: Cohort) -> dict[str, float]:
    """The mean `eo` on the test split of a model that has the same rates in every group."""
    test, rng, floors = cohort.split == TEST, np.random.default_rng(0), {}
    for attribute, groups in zip(cohort.attributes, cohort.groups[test].T, strict=True):
        gaps = []
        for label in range(len(cohort.label.classes))[cohort.label.task == "binary" :]:
            for positive, rate in enumerate(NOMINAL_RATES):
                rows = (groups >= 0) & ((cohort.y[test] == label) == positive)
                sizes = effective_rows(groups[rows], at(at(cohort.weights, test), rows)).round().astype(int)
                sizes = sizes[np.bincount(groups[rows]) >= cohort.spec.min_group, None]
                if len(sizes) > 1:
                    gaps.append(pairwise_gap(ratio(rng.binomial(sizes, rate, (len(sizes), 500)), sizes)).mean())
        if gaps:
            floors[f"eo.{attribute.name}"] = round(float(np.mean(gaps)), 4)
    return floors
