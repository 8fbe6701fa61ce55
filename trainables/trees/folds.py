"""The folds by which trees and shared encoders score each training row without having learned from it."""

import numpy as np

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset
from trainables.shape import Shape

FOLDS = 4  # of the training rows, when the split names its validation rows
NO_FOLD = -1


def row_folds(data: Dataset) -> Array:
    """Each record's fold. They go by person, so that an out-of-fold score has not seen that person's other rows."""
    fold, train = np.full(len(data.y), NO_FOLD), data.index("train")
    if data.shape.cross_fitted:
        fold[train] = data.part[train]
    else:
        people, index = np.unique(data.person[train], return_inverse=True)
        fold[train] = np.random.default_rng(0).permutation(len(people))[index] % FOLDS
    return fold


def unseen_folds(shape: Shape, part: int) -> dict[int, tuple[int, ...]]:
    """For each fold of a part's training rows, the folds that the model which scores it must not train on."""
    if shape.cross_fitted:
        return {fold: tuple(sorted((part, fold))) for fold in range(shape.parts) if fold != part}
    return {fold: (fold,) for fold in range(FOLDS)}
