"""The `--scores` column: the output of a model that the user already has."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, within
from trainables.data.labels import Label
from trainables.data.reading.table import Table
from trainables.data.spec import DataSpec
from trainables.data.split import Assignment, random_split, with_parts
from trainables.shape import NO_PART, TEST, TRAIN, UNLABELLED, VAL

SMALLEST_PROBABILITY = 1e-6
FEWEST_ROWS = 100


class GivenScores(BaseModel):
    """Where the scores are, and whether they are probabilities. Any number that rises with the risk serves."""

    column: str
    probabilities: bool
    limits: tuple[float, float]  # between which nearly all of them lay in the sweep

    @classmethod
    def infer(cls, table: Table, name: str, label: Label) -> "GivenScores":
        """From the column's values."""
        with within("--scores"):
            if label.task != "binary":
                raise BadInput(f"it needs a label with two classes, and this label is {label.task}. See --positive")
            column = table.numbers(table.key(name))
            values = column.values[~column.missing]
            if not len(values) or not np.isfinite(values).all() or values.min() == values.max():
                raise BadInput(f"column '{name}' must hold finite numbers that differ")
        low, high = np.quantile(values, [0.01, 0.99])
        return cls(column=table.key(name), probabilities=0 <= values.min() <= values.max() <= 1, limits=(low, high))

    def read(self, table: Table) -> Array:
        """For each row its score, or the logit of its probability. NaN where it is blank."""
        values = table.numbers(self.column).values.astype(np.float64)
        if not self.probabilities:
            return values
        if (outside := (values < 0) | (values > 1)).any():
            raise BadInput(
                f"column '{self.column}' held probabilities in the sweep, and now holds {values[outside][0]:g}"
            )
        values = values.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.log(values / (1 - values))

    def read_for_prediction(self, table: Table) -> Array:
        """As `read`, but a blank, or a column on plainly another scale, is `BadInput`."""
        scores = self.read(table)
        if not (finite := np.isfinite(scores)).all():
            raise BadInput(f"column '{self.column}' has no score in row {table.positions[finite.argmin()] + 1}")
        values, (low, high) = table.numbers(self.column).values, self.limits
        now_probabilities = 0 <= values.min() <= values.max() <= 1 and len(values) >= 20 and np.ptp(values) > 0
        if not self.probabilities and high - low > 2 and now_probabilities:
            raise BadInput(
                f"column '{self.column}' ran from {low:g} to {high:g} in the sweep, and now holds probabilities"
            )
        return scores

    def require_rising(self, scores: Array, y: Array, label: Label) -> None:
        """Raise `BadInput` if these rows' scores fall as the label rises."""
        if 0 < y.sum() < len(y) and scores[y == 1].mean() < scores[y == 0].mean():
            raise BadInput(
                f"--scores: column '{self.column}' is lower where the label is '{label.classes[1]}'. "
                "Give the scores of that class, or name the other one with --positive"
            )


def without_learned_rows(stated: Assignment, person: Array, spec: DataSpec) -> Assignment:
    """The split once the rows that the user's model learned from are left out, since their scores flatter it.

    Stated validation rows then choose, and the stated test rows report. Without any, the test rows are split anew.
    """
    held_out = stated.split != TRAIN
    if held_out.sum() < FEWEST_ROWS:
        raise BadInput(
            f"--scores: only {held_out.sum():,} rows remain beside those that '{spec.split}' calls train, which your "
            "model learned from. Give more rows that it has not seen, or out-of-fold scores and no --split"
        )
    kept = stated.split[held_out]
    if (kept == VAL).any() and (kept == TEST).any():
        assignment = with_parts(np.where(kept == VAL, TRAIN, TEST), person[held_out], spec.split_seed)
    else:
        assignment = random_split(person[held_out], spec.fractions, spec.split_seed)
    split, part = np.full(len(person), UNLABELLED), np.full(len(person), NO_PART)
    split[held_out], part[held_out] = assignment
    return Assignment(split, part)
