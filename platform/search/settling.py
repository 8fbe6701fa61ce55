"""What a space leaves to the data: the rule `auto`, and how many parts of a large table validate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from search_spaces.schema import Space
from trainables.base.weights import at, effective_rows
from trainables.data.dataset import Dataset
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.scoring.calibration import Calibration
from trainables.scoring.rule import AUTO, DEFAULT_RULE, automatic_rule
from trainables.trees.label import LARGE_ROWS, LabelTrees

COMMON_LABEL = 1 / 3  # from this share of cases on, no trial model is needed to tell that accuracy finds some
ROWS_TO_TELL = 12_000
ENOUGH_IN_A_CELL = 2000  # validation rows of each group and label: their rates are then known to about 0.01


def settled(space: Space, folds: Sequence[Dataset]) -> tuple[Space, list[str]]:
    """The space with those keys stated, and what the user should be told of that. No test row is read."""
    keys: dict[str, Any] = {}
    notes = [note for data in folds if space.stated.get("threshold") == AUTO and (note := _why_not_accuracy(data))]
    if notes:
        objectives = [DEFAULT_RULE.metric if name == "accuracy" else name for name in space.file.objectives or []]
        keys |= {"threshold": str(DEFAULT_RULE), "objectives": list(dict.fromkeys(objectives)) or None}
        notes = [f"{notes[0]}. For accuracy, pass --set threshold=accuracy"]
    if "seeds" not in space.stated and _only_refits(space, folds[0]) and all(map(_one_part_is_enough, folds)):
        keys["seeds"] = 1
    return space.stating(keys) if keys else space, notes


def _why_not_accuracy(data: Dataset) -> str | None:
    """By the user's own scores, or else by quick trees on a sample."""
    counts = data.shape.class_counts
    if len(counts) != 2 or counts[1] >= COMMON_LABEL * sum(counts):
        return None
    if data.world.given is not None:
        val = data.index("val")
        return automatic_rule(data.world.given[val], data.y[val], at(data.weights, val))[1]
    train, val = (rows[:: 1 + len(data.y) // ROWS_TO_TELL] for rows in (data.index("train", 0), data.index("val", 0)))
    x, y = data.world.x, data.y
    if not y[train].any() or not y[val].any():
        return "the label is very rare, so balanced accuracy is used"
    quick = replace(data.shape, train_rows=LARGE_ROWS + 1)
    weights = at(data.weights, val)
    raw = LabelTrees.fit((x[train], y[train], at(data.weights, train)), (x[val], y[val], weights), quick).logits(x[val])
    return automatic_rule(Calibration.of_classes(raw, y[val], weights).logit(raw), y[val], weights)[1]


def _only_refits(space: Space, data: Dataset) -> bool:
    """Whether every method is trees, an estimator or given scores, or adjusts those. Seeds are then only parts."""
    each = [settings for entry in space.methods.values() for settings in entry.corners(data.shape)]
    return all((own.checked_base if isinstance(own, AdjusterSettings) else own).refits for own in each)


def _one_part_is_enough(data: Dataset) -> bool:
    if not data.shape.cross_fitted or not data.shape.classes:
        return False
    rows = data.index("val", 0)
    classes, weights = data.shape.classes, at(data.weights, rows)
    cells = [
        effective_rows((codes + 1) * classes + data.y[rows], weights, (size + 1) * classes)[classes:]
        for codes, size in zip(data.world.groups[rows].T, data.shape.groups, strict=True)
    ]
    return bool(np.concatenate(cells).min() >= ENOUGH_IN_A_CELL)
