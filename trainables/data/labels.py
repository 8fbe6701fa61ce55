"""The label: its task, its classes, and which of two is the positive one."""

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, listing, unknown, within
from trainables.data.reading.limits import within_limit
from trainables.data.reading.table import Table, value_key
from trainables.data.spec import DataSpec
from trainables.shape import Task

MOST_NUMERIC_CLASSES = 10  # a numeric label with more values is a regression target
_OBVIOUS = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("negative", "positive")]


class Label(BaseModel):
    """The column to predict, and how its cells become class numbers or values."""

    column: str
    task: Task
    classes: list[str] = []  # with two, the negative one first
    negatives: list[str] = []  # the values that `--positive` merged into the negative class

    @classmethod
    def infer(cls, table: Table, spec: DataSpec) -> "Label":
        """Tell the task and the classes from the column and from `label`, `positive` and `task` of `spec`."""
        if spec.label is None:
            raise BadInput(f"say which column to predict with --label. The columns are: {listing(table.names)}")
        with within("--label"):
            column = table.key(spec.label)
        levels = list(table.folded(column).levels)
        if len(levels) < 2:
            raise BadInput(f"label '{column}' has only one class ({listing(levels) or 'all are missing'})")
        many = len(levels) > MOST_NUMERIC_CLASSES and spec.task is None and spec.positive is None
        if spec.task == "regression" or (many and table.parse(column).kind == "number"):
            return cls(column=column, task="regression")
        within_limit("classes", len(levels), f"Is '{column}' the label?")
        if spec.positive is not None:
            positive = value_key(spec.positive)
            if positive not in levels:
                raise unknown(f"--positive value of '{column}'", spec.positive, levels)
            rest = [level for level in levels if level != positive]
            negative = rest[0] if len(rest) == 1 else f"not {positive}"
            return cls(column=column, task="binary", classes=[negative, positive], negatives=rest)
        if len(levels) > 2 and spec.task != "binary":
            return cls(column=column, task="multiclass", classes=levels)
        for pair in _OBVIOUS:
            if set(pair) == set(levels):
                return cls(column=column, task="binary", classes=list(pair), negatives=[pair[0]])
        raise BadInput(f"say which value of '{column}' is the positive one with --positive: {listing(levels)}")

    def read(self, table: Table) -> Array:
        """Class numbers or values, as floats; NaN where the label is missing."""
        if self.task == "regression":
            return table.numbers(self.column).values
        known = [*self.negatives, self.classes[1]] if self.task == "binary" else self.classes
        column = table.folded(self.column)
        codes = column.codes(known, other=-2)
        if (codes == -2).any():
            row = int(np.argmax(codes == -2))
            raise unknown(
                f"label in '{self.column}', row {table.positions[row] + 1}:", column.levels[column.values[row]], known
            )
        return np.where(codes < 0, np.nan, codes == len(known) - 1 if self.task == "binary" else codes)
