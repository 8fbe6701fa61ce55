"""The `--scores` column: the output of a model that the user already has."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, within
from trainables.base.weights import at
from trainables.data.checks.joint_leaks import ranks
from trainables.data.checks.profile import ColumnCells, ColumnFinding, NumberProfile
from trainables.data.dataset import World
from trainables.data.labels import Label
from trainables.data.reading.table import Column, Table
from trainables.data.score_scale import fit_scale, scaled_logits
from trainables.data.spec import DataSpec
from trainables.data.split import Assignment, random_split, with_parts
from trainables.metrics.accuracy import are_probabilities
from trainables.shape import NO_PART, TEST, TRAIN, UNLABELLED, VAL, ScoreScale

SMALLEST_PROBABILITY = 1e-6
FEWEST_ROWS = 100


class GivenScores(BaseModel):
    """Where the scores are, and what they were like in the sweep. Any number that rises with the risk serves."""

    column: str
    probabilities: bool
    profile: NumberProfile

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
        profile = NumberProfile.fit(ColumnCells.one_each(Column("number", values)))
        return cls(column=table.key(name), probabilities=are_probabilities(values), profile=profile)

    def read(self, table: Table) -> Array:
        """Each row's score, or NaN where it is blank."""
        return table.numbers(self.column).values.astype(np.float64)

    def compare(self, scores: Array) -> list[ColumnFinding]:
        """How new records' scores differ from those of the sweep."""
        if self.probabilities and not are_probabilities(scores):
            return [ColumnFinding(f"held probabilities in training, and now runs to {np.abs(scores).max():g}", True)]
        low, high = self.profile.limits or (0, 0)
        if high - low > 2 and len(scores) >= 20 and np.ptp(scores) > 0 and are_probabilities(scores):
            return [ColumnFinding(f"now holds probabilities, and ran from {low:.4g} to {high:.4g} in training", True)]
        return self.profile.compare(ColumnCells.one_each(Column("number", scores)))

    def logits(self, scores: Array, scale: ScoreScale | None) -> Array:
        """What methods read of the scores. Without a `scale`, probabilities become logits and other numbers stay."""
        if scale:
            return scaled_logits(scores, scale)
        if not self.probabilities:
            return scores
        scores = scores.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.log(scores / (1 - scores))

    def added_to(self, world: World, scores: Array, scale: ScoreScale | None, features: Collection[str]) -> World:
        """The world with these scores. If they are its one feature too, only their order is read there as well."""
        logits = self.logits(scores, scale)
        if scale and list(features) == [self.column]:
            world = replace(world, x=np.tile(logits[:, None], world.x.shape[1]).astype(np.float32))
        return replace(world, own_scores=scores, given=logits)


@dataclass(frozen=True)
class ScoredRows:
    """The records of a cohort with a `--scores` column, sorted by what they may be used for."""

    column: GivenScores
    scores: Array  # NaN for a blank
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
        return cls(column, scores, Assignment(split, part), np.where(learned, y, np.nan), left_out)

    def scale(self, y: Array, split: Array, weights: Array | None) -> ScoreScale:
        """Fitted on the labelled records that do not test under this split."""
        chooses = np.isin(split, (TRAIN, VAL))
        return fit_scale(self.scores[chooses], y[chooses], at(weights, chooses))

    def require_rising(self, y: Array, label: Label) -> None:
        """Raise `BadInput` if the validation rows' scores fall as the label rises."""
        chooses = self.assignment.part != NO_PART
        rank = ranks(self.scores[chooses])
        positive, negative = (rank[y[chooses] == value] for value in (1, 0))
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
