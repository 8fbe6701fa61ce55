"""Who is in each split, and which groups are too small to measure."""

from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing
from trainables.data.cohort import Cohort
from trainables.shape import NO_PART, PARTS, SPLITS, TEST, TRAIN


def _counts(cohort: Cohort, place: int, rows: Array) -> Array:
    """[groups and then unknown, classes]."""
    classes = cohort.y[rows].astype(int) if cohort.label.classes else np.zeros(rows.sum(), int)
    counts = np.zeros((len(cohort.attributes[place].groups) + 1, len(cohort.label.classes) or 1), int)
    np.add.at(counts, (cohort.groups[rows, place], classes), 1)
    return counts


def count_rows(cohort: Cohort) -> list[dict[str, Any]]:
    """A record for each attribute, group and label, with its count in each split.

    Under cross-fitting `val` is 0, because the training rows themselves validate.
    """
    records = []
    for place, attribute in enumerate(cohort.attributes):
        counts = {split: _counts(cohort, place, cohort.split == code) for split, code in SPLITS.items()}
        validating = _counts(cohort, place, cohort.part != NO_PART)
        for g, group in enumerate([*attribute.groups, "unknown"]):
            known = g < len(attribute.groups)
            if known or any(table[g].any() for table in counts.values()):
                for c, label in enumerate(cohort.label.classes or ["all"]):
                    cell = {split: int(table[g, c]) for split, table in counts.items()}
                    fewest = int(validating[g, c] if cohort.sites else min(validating[g, c], cell["test"]))
                    measured = known and fewest >= cohort.spec.min_group
                    names = {"attribute": attribute.name, "group": group, "label": label}
                    records.append(names | cell | {"measured": measured, "known": known})
    return records


def small_groups(cohort: Cohort) -> list[str]:
    """A phrase for each group and label that has too few rows to be measured."""
    return [
        f"{r['attribute']}={r['group']} with label {r['label']} ({r['test']} test rows)"
        for r in count_rows(cohort)
        if r["known"] and not r["measured"]
    ]


def require_measurable_groups(cohort: Cohort, seeds: int = PARTS) -> None:
    """Raise `BadInput` unless every split has every class, and every attribute two groups to compare.

    With fewer `seeds` than parts, only their parts validate.
    """
    advice = "Use more rows, merge small groups or classes, or lower data.min_group"
    measured = {"val": (cohort.part != NO_PART) & (cohort.part < seeds), "test": cohort.split == TEST}
    if cohort.sites:  # a site is tested whatever it lacks, and the report says what that is
        del measured["test"]
    each_part = [("val", cohort.part == part) for part in range(cohort.parts)]
    for split, rows in [("train", cohort.split == TRAIN), *each_part, *measured.items()]:
        totals = _counts(cohort, 0, rows).sum(0)
        if not totals.all():
            which = f" with label '{cohort.label.classes[totals.argmin()]}'" if totals.any() else ""
            raise BadInput(f"the cohort is too small to measure: the {split} split has no rows{which}. {advice}")
    for place, attribute in enumerate(cohort.attributes):
        for split, rows in measured.items():
            counts = _counts(cohort, place, rows)[:-1]
            comparable = (counts >= cohort.spec.min_group).sum(0) >= 2
            if not (comparable.any() if cohort.label.task == "multiclass" else comparable.all()):
                c = int(comparable.argmin())
                which = f" with label '{cohort.label.classes[c]}'" if cohort.label.classes else ""
                sizes = listing(f"{group}: {n}" for group, n in zip(attribute.groups, counts[:, c], strict=True))
                raise BadInput(
                    f"the cohort is too small to measure '{attribute.name}': fewer than two groups have "
                    f"{cohort.spec.min_group} {split} rows{which} ({sizes}). {advice}"
                )
