"""What the tables of a report have in common: their metrics, headers, decimals, marks and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from platform.fronts.comparison import Change
from platform.fronts.privacy import Sharing
from platform.reporting.table import BOLD, UNDERLINED, Cell, Number, ReportTable, digits_for
from platform.store.records import RunInfo
from search_spaces.schema import CONSTANT
from trainables.base.arrays import Array
from trainables.metrics.names import as_cost, metric, title

FLOOR = "noise floor"  # the label of its row
MARKS = {
    "*": "* Reads the attribute at prediction time, and is ranked only among such methods.",
    "†": "† Useless on validation: no better than a constant prediction.",
    "‡": "‡ Moves its threshold at a cost that these mixed objectives cannot show, so it is not ranked.",
}


def headline_metrics(info: RunInfo) -> list[str]:
    """The columns of the two papers' tables, the accuracy of decisions, and the objectives."""
    usual = ["auroc", "auprc", "f1", "accuracy", "balanced_accuracy", "eo", "eddi"]
    if info.shape.graph:
        usual = ["auroc", "accuracy", "macro_f1", "snd", "cpd", "sakl"]
    elif info.shape.task == "regression":
        usual = ["rmse", "mae", "eddi_cont", "partial_corr", "hsic"]
    usual += ["cost"] if info.shape.classes and info.rule.cost_ratio else []
    return sorted(dict.fromkeys([*usual, *info.own_metrics, *info.objectives]), key=lambda name: metric(name).is_gap)


def heads(names: Sequence[str]) -> list[str]:
    """Each metric's title, with an arrow towards the better. One that has a target has no arrow."""
    return [title(name) + ("" if metric(name).target else " ↑" if metric(name).maximise else " ↓") for name in names]


def make_table(name: str, heading: str, caption: str, header: list[str], rows: list[list[Cell]]) -> ReportTable:
    """A table with the same decimals down each column, whose caption explains the marks on its methods."""
    labels = "".join(cell[-3:] for row in rows for cell in row[:3] if isinstance(cell, str))
    caption = " ".join([caption, *(note for mark, note in MARKS.items() if mark in labels)])
    digits = [digits_for([c.value for c in column if isinstance(c, Number)]) for column in zip(*rows, strict=True)]

    def aligned(cell: Cell, decimals: int) -> Cell:
        return replace(cell, digits=decimals) if isinstance(cell, Number) and cell.digits == 3 else cell

    return ReportTable(name, heading, caption, header, [list(map(aligned, row, digits)) for row in rows])


def ranks(costs: Array, reads_attribute: Sequence[bool]) -> Array:
    """[methods, columns]: each method's rank from 1, where equals share theirs. A NaN cost has no rank.

    Methods that read the attribute are ranked among themselves, and so are those that do not.
    """
    reads = np.array(reads_attribute)
    rivals = (reads[:, None] == reads)[..., None]
    better, equal = ((costs[:, None] > costs) & rivals).sum(1), ((costs[:, None] == costs) & rivals).sum(1)
    return np.where(np.isnan(costs), np.nan, better + (equal + 1) / 2)


def with_best_marked(table: ReportTable, names: Sequence[str]) -> ReportTable:
    """A table of methods, with the best of each column in bold and the second underlined, if they beat somebody.

    `names` are the metrics of the columns after the first. Figures are compared as shown, so equals look alike.
    """
    rows = [list(row) for row in table.rows]
    ranked = [row for row in rows if row[0] not in (CONSTANT, FLOOR) and "‡" not in str(row[0])]
    for (column, name), reads in product(enumerate(names, 1), (False, True)):
        cells = [(row, row[column]) for row in ranked if str(row[0]).endswith("*") == reads]
        shown = [(row, c, as_cost(name, c.rounded(c.value))) for row, c in cells if isinstance(c, Number)]
        levels = sorted({round(cost, 9) for _, _, cost in shown if not np.isnan(cost)})
        places = dict(zip(levels[:-1], (BOLD, UNDERLINED), strict=False))
        for row, cell, cost in shown:
            row[column] = replace(cell, place=places.get(round(cost, 9), 0))
    return replace(table, rows=rows)


def change_cell(change: Change, sharing: Sharing, of_group: bool = False, digits: int = 3) -> Number:
    """A paired difference, in bold if it is beyond noise."""
    value, low, high = sharing.interval(change.metric, change.interval, of_group)
    return Number(value, low, high, digits, signed=True, place=BOLD if change.real else 0)


@dataclass(frozen=True)
class PValue(Number):
    """A p-value, which is never shown as zero."""

    digits: int = 4

    @property
    def text(self) -> str:
        """Four decimals, or a ceiling."""
        return "<0.0001" if self.value < 0.0001 else super().text
