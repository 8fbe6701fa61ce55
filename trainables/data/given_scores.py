"""The `--scores` column: the output of a model that the user already has."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class ScoredRows:
    """The records of a cohort with a `--scores` column, sorted by what they may be used for."""

    column: GivenScores
    scores: Array  # 0 for a blank
    assignment: Assignment  # in which the records that are left out are unlabelled
    spare_y: Array  # the labels of those that the user's model learned from, and NaN for all others
    left_out: dict[str, int]  # how many labelled records, by cause

    @classmethod
    def sort(
        cls, column: GivenScores, scores: Array, y: Array, stated: Assignment, person: Array, spec: DataSpec
    ) -> "ScoredRows":
        """Leave out the records without a score, and those that the model learned from, whose scores flatter it.

        Stated validation rows then choose, and the stated test rows report. Without any, the rest are split anew.
        """
        learned = (stated.split == TRAIN) & bool(spec.split)
        blank = (stated.split != UNLABELLED) & ~learned & np.isnan(scores)
        usable = (stated.split != UNLABELLED) & ~learned & ~blank
        if usable.sum() < FEWEST_ROWS:
            raise BadInput(
                f"--scores: only {usable.sum():,} rows remain that have a score and that your model did not learn "
                "from. Give more rows that it has not seen, or out-of-fold scores and no --split"
            )
        kept = stated.split[usable]
        split, part = np.full(len(y), UNLABELLED, np.int8), np.full(len(y), NO_PART, np.int8)
        if spec.split and (kept == VAL).any() and (kept == TEST).any():
            split[usable], part[usable] = with_parts(
                np.where(kept == VAL, TRAIN, TEST), person[usable], spec.split_seed
            )
        else:
            split[usable], part[usable] = random_split(person[usable], spec.fractions, spec.split_seed)
        counts = {"rows that your model learned from": int(learned.sum()), "rows without a score": int(blank.sum())}
        left_out = {cause: count for cause, count in counts.items() if count}
        return cls(column, np.nan_to_num(scores), Assignment(split, part), np.where(learned, y, np.nan), left_out)

    def require_rising(self, y: Array, label: Label) -> None:
        """Raise `BadInput` if the validation rows' scores fall as the label rises."""
        chooses = self.assignment.part != NO_PART
        positive, negative = (self.scores[chooses & (y == value)] for value in (1, 0))
        if len(positive) and len(negative) and positive.mean() < negative.mean():
            raise BadInput(
                f"--scores: column '{self.column.column}' is lower where the label is '{label.classes[1]}'. "
                "Give the scores of that class, or name the other one with --positive"
            )

    def warnings(self, spec: DataSpec) -> list[str]:
        """What was left out, or what is taken on trust."""
        found = [f"left out {count:,} {cause}" for cause, count in self.left_out.items()]
        if not spec.split:
            found.append(
                f"the scores in '{self.column.column}' are taken to be from a model that has not seen these rows. "
                "If it learned from some, name its train/test column with --split"
            )
        elif not np.isnan(self.spare_y).all():
            found[0] += ". Their scores are never read; they only help postprocess to infer groups from the features"
        return found
