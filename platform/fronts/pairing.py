"""Whether runs are on the same rows, so that their figures can be paired. Their features may differ."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd

from platform.store.folder import DamagedTrial, Run
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.base.weights import or_ones
from trainables.scoring.results import HELD_OUT
from trainables.scoring.splits import Split

FEWEST_CHANGES = 50  # of label or group from one row to the next. Other rows do not have so many in the same places


def paired_folds(runs: Sequence[Run]) -> list[tuple[Run, ...]]:
    """For each data set and fold, every run's part. Raises `BadInput` unless the runs are on the same rows."""
    each = [run.folds for run in runs]
    for other in each[1:]:
        differences = chain.from_iterable(map(_differences, each[0], other))
        if what := "data or folds" if len(other) != len(each[0]) else next(differences, None):
            raise BadInput(f"{runs[0].path} and {other[0].path} cannot be paired, since they have different {what}")
    return list(zip(*each, strict=True))


def _differences(a: Run, b: Run) -> Iterator[str]:
    """Only the first is to be read: each check takes the earlier ones for granted."""
    ours, theirs = a.info, b.info
    same_values = ours.data.has_values_of(theirs.data)
    differences = {
        "labels": ours.data.classes != theirs.data.classes,
        "groups": list(ours.data.attributes.items()) != list(theirs.data.attributes.items()),
        "splits": ours.data.split_fingerprint != theirs.data.split_fingerprint,
        "min_group or edges": (ours.min_group, ours.shape.graph) != (theirs.min_group, theirs.shape.graph),
        "threshold rules": ours.rule != theirs.rule,
    }
    yield from (what for what, differs in differences.items() if differs)
    pairs = list(zip(_held_out(a), _held_out(b), strict=False))
    for pair in pairs:
        # With fewer seeds, a run validates on fewer of the rows.
        _, *places = np.intersect1d(pair[0].rows, pair[1].rows, return_indices=True)
        first, second = map(_of_rows, pair, places)
        yield from (what for what in first if not np.array_equal(first[what], second[what]))
    named_by_id = "id" in ours.space.data and "id" in theirs.space.data
    if pairs and not (same_values or named_by_id) and sum(_changes(own) for own, _ in pairs) < FEWEST_CHANGES:
        yield "features, and rows sorted by label and group, which other people's would match too. Sweep both with --id"


def _held_out(run: Run) -> list[Split]:
    """The validation and test rows of any trial that can be read."""
    for name in [name for name, trial in run.trials.items() if trial.status == "ok"]:
        with suppress(DamagedTrial):
            return [run.split(name, split) for split in HELD_OUT]
    return []


def _of_rows(split: Split, places: Array) -> dict[str, Array]:
    panel = split.panel.take(places)
    return {
        "labels": panel.y,
        "groups": np.c_[panel.groups, panel.covariates],
        "people": pd.factorize(split.person[places])[0],
        "weights": or_ones(panel.weights, len(places)),
    }


def _changes(split: Split) -> int:
    return int(np.diff(np.c_[split.panel.y, split.panel.groups], axis=0).any(1).sum())
