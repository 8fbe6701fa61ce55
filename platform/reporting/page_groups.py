"""Each group's own figures under any model on the page, beside those of its reference."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import GROUP_HARMS, changes
from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import Bootstrap
from platform.fronts.methods import Choice
from platform.fronts.privacy import DECIMALS, Sharing
from platform.reporting.table import Number, digits_for
from trainables.base.arrays import Array
from trainables.metrics.names import metric, title

MOST_VALIDATION_ROWS = 200_000  # a bootstrap takes 800 bytes a row

GroupSamples = dict[GroupFigure, Array]


@dataclass(frozen=True)
class GroupCell:
    """One figure of one group, as text. Rates are rounded, so that they do not give their counts away."""

    value: str
    change: str = ""  # from the reference, with its 95% interval
    worse: str = ""  # the verdict, if the change is a loss


@dataclass(frozen=True)
class GroupRow:
    """One group's figures. One that would rest on too few rows is None."""

    attribute: str
    group: str
    cells: list[GroupCell | None]


@dataclass(frozen=True)
class GroupTable:
    """One model's figures on one split."""

    columns: list[str]
    rows: list[GroupRow]


class GroupTables:
    """Makes the tables of one data set, and reads each trial's scores once."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._samples = analysis, cache(self._measure)
        self._validation: tuple[Array, Bootstrap] | None = None  # the rows, and their bootstrap

    def of(self, choice: Choice, reference: Choice) -> dict[str, GroupTable]:
        """A table for `test`; and one for `val`, except with folds, whose validation rows overlap."""
        before, sharing = self._samples(reference) if choice != reference else {}, self._analysis.sharing
        return {split: _table(own, before.get(split, {}), sharing) for split, own in self._samples(choice).items()}

    def _measure(self, choice: Choice) -> dict[str, GroupSamples]:
        info, found = self._analysis.info, {"test": self._analysis.group_samples(choice)}
        if (
            info.space.folds
            or len((val := self._analysis.folds[0].split(choice[0], "val")).rows) > MOST_VALIDATION_ROWS
        ):
            return found
        rows, bootstrap = self._validation = self._validation or (val.rows, Bootstrap(val.panel, val.person))
        if np.array_equal(val.rows, rows):  # a run with fewer seeds validates on fewer rows
            found["val"] = group_samples(bootstrap, list(val.seeds.values()), info.data.attributes)
        return found


def _table(own: GroupSamples, reference: GroupSamples, sharing: Sharing) -> GroupTable:
    own = {figure: samples for figure, samples in own.items() if figure.metric in GROUP_HARMS}
    changed = changes(reference, own)

    def cell(figure: GroupFigure) -> GroupCell | None:
        if figure not in own:
            return None
        value = sharing.figure(figure.metric, float(own[figure][:, 0].mean()), of_group=True)
        digits = DECIMALS if metric(figure.metric).bounded else digits_for([value])
        if (change := changed.get(figure)) is None:
            return GroupCell(Number(value, digits=digits).text)
        moved = Number(*sharing.interval(figure.metric, change.interval, of_group=True), digits=digits, signed=True)
        return GroupCell(Number(value, digits=digits).text, str(moved), change.verdict if change.is_loss else "")

    names = [name for name in GROUP_HARMS if any(figure.metric == name for figure in own)]
    groups = dict.fromkeys((figure.attribute, figure.group) for figure in own)
    rows = [GroupRow(*group, [cell(GroupFigure(*group, name)) for name in names]) for group in groups]
    return GroupTable([title(name) for name in names], rows)
