"""The `--weight` column."""

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, within
from trainables.base.weights import checked_weights
from trainables.data.reading.table import Table
from trainables.data.series import People

WEIGHTLESS = "rows of weight 0"


def read_weights(table: Table, name: str | None, people: People | None, y: Array) -> tuple[Array | None, Array]:
    """Each record's weight, and a mask of those that have a label and weigh 0. They stand for nobody."""
    if not name:
        return None, np.zeros(len(y), bool)
    with within(f"--weight '{name}'"):
        column = table.numbers(name)
        if column.kind != "number":
            raise BadInput(f"the column holds {column.kind}s, and not numbers")
        given, labelled = (people.static(name, column) if people else column).values, ~np.isnan(y)
        rows = table.positions[people.rows] if people else table.positions
        return checked_weights(given, labelled, rows), labelled & (given == 0)


def weighting_sentence(name: str | None) -> str:
    """What a reader is told of the weights; empty without any."""
    return f"All figures are weighted by the column '{name}'. Counts are of rows." if name else ""
