"""Which groups and rates a metric leaves out. A bound on that metric says nothing about them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from trainables.base.arrays import Array, quantile_bins
from trainables.metrics.dependence import LABEL_BINS
from trainables.metrics.names import is_own, metric
from trainables.metrics.panel import Panel

GroupNames = Mapping[str, Sequence[str]]  # each attribute's groups, in the order of their codes

# The gaps that are taken within labels, with those labels. Other gaps are taken over all of a group's rows.
_WITHIN = {"tpr_gap": [1], "min_sensitivity": [1], "fpr_gap": [0], "min_specificity": [0]}
_WITHIN |= {name: [1, 0] for name in ("eo", "eo_max", "eo_joint", "eo_ks", "eo_ratio", "min_auroc", "calibration_gap")}


def judged_attributes(name: str, attributes: Sequence[str]) -> list[str]:
    """The attributes whose groups a metric compares. A metric of accuracy or of a graph compares none."""
    if metric(name).kind not in ("group", "dependence"):
        return []
    attribute = name.partition(".")[2]
    return [attribute] if attribute else list(attributes)


def unmeasured(name: str, panel: Panel, groups: GroupNames, classes: Sequence[str] = ()) -> list[str]:
    """A phrase for each group or rate that has too few rows to count in a metric. No phrase holds a count.

    Args:
        name: A metric, such as `eo_max` or `fpr_gap.age`.
        panel: The rows on which it is measured.
        groups: The groups of each of the panel's attributes, including any that have no row here.
        classes: The names of the classes, if there are more than two.

    Returns:
        Phrases such as "the positives of sex=f". The list is empty if the metric covers everyone.
    """
    base, found = name.partition(".")[0], []
    if panel.classes > 2 and metric(name).kind == "accuracy" and base != "accuracy":
        return [f"class {title}" for label, title in enumerate(classes) if label not in panel.y]
    for titles, codes in _partitions(name, panel, groups):
        small = _sizes(codes, len(titles)) < panel.min_group
        found += [titles[group] for group in np.flatnonzero(small)]
        for words, rows, fewest in _strata(base, panel, classes):
            short = _sizes(codes[rows], len(titles)) < fewest
            found += [f"{words} of {titles[group]}" for group in np.flatnonzero(short & ~small)]
    return list(dict.fromkeys(found))


def _sizes(codes: Array, groups: int) -> Array:
    return np.bincount(codes[codes >= 0], minlength=groups)


def _partitions(name: str, panel: Panel, groups: GroupNames) -> list[tuple[list[str], Array]]:
    """For each set of groups that the metric compares: their titles, and each row's code."""
    titles = {attribute: [f"{attribute}={group}" for group in groups[attribute]] for attribute in panel.attributes}
    if name == "eo_joint":
        joint = np.ravel_multi_index(tuple(panel.groups.T), [len(own) for own in titles.values()], mode="clip")
        combinations = [" with ".join(parts) for parts in product(*titles.values())]
        return [(combinations, np.where((panel.groups >= 0).all(1), joint, -1))]
    codes = dict(zip(panel.attributes, panel.groups.T, strict=True))
    return [(titles[attribute], codes[attribute]) for attribute in judged_attributes(name, panel.attributes)]


def _strata(base: str, panel: Panel, classes: Sequence[str]) -> Iterator[tuple[str, Array, int]]:
    """The rows within which a gap compares groups: words for them, their mask, and how many a group needs."""
    if base == "eddi_cont" and not panel.classes:
        bins = quantile_bins(panel.y, LABEL_BINS, panel.weights)
        yield from (("a range of the label", bins == own, 2) for own in np.unique(bins))
        return
    within = [1, 0] if is_own(base) else _WITHIN.get(base, [])
    sides, fewest = ([1, 0], 2) if base == "eddi_cont" else (within, panel.min_group)
    for side in sides:
        if panel.classes == 2:
            yield ("the negatives", "the positives")[side], panel.y == side, fewest
        for label, title in enumerate(classes if panel.classes > 2 else ()):
            yield f"{('all but ', '')[side]}class {title}", (panel.y == label) == side, fewest
