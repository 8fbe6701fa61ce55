"""Each group's own figures under any model on the page, beside those of its reference."""

from dataclasses import dataclass

import numpy as np

from platform.fronts.comparison import GROUP_HARMS, Comparison, changes
from platform.fronts.groups import GroupFigure, group_samples
from platform.fronts.intervals import Bootstrap
from platform.fronts.privacy import DECIMALS, Sharing
from platform.fronts.study import Choice, same_trials
from platform.reporting.fronts_view import FrontsView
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
    worse: bool = False  # beyond noise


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

    def __init__(self, view: FrontsView) -> None:
        self._view, self._attributes = view, view.info.data.attributes
        self._references: dict[tuple[int, ...], dict[str, GroupSamples]] = {}
        self._validation: tuple[Array, Bootstrap] | None = None  # the rows, and their bootstrap

    def of(self, choice: Choice, reference: Choice) -> dict[str, GroupTable]:
        """A table for `test`; and one for `val`, except in a study, where folds' validation rows overlap."""
        key = tuple(id(point.trial) for point in reference)
        if key not in self._references:
            self._references[key] = self._samples(reference)
        before, sharing = self._references[key], self._view.sharing
        if same_trials(choice, reference):
            return {split: _table(own, {}, sharing) for split, own in before.items()}
        return {split: _table(own, before.get(split, {}), sharing) for split, own in self._samples(choice).items()}

    def _samples(self, choice: Choice) -> dict[str, GroupSamples]:
        if dataset := self._view.pooled:
            return {"test": group_samples(dataset.pool.bootstrap, dataset.scores(choice), self._attributes)}
        ((entry, trial),), (analysis,) = choice, self._view.folds
        splits = {"val": entry.run.split(trial.name, "val"), "test": entry.run.split(trial.name, "test")}
        bootstraps, val = {"test": analysis.bootstrap(splits["test"])}, splits["val"]
        if len(val.rows) <= MOST_VALIDATION_ROWS:
            self._validation = self._validation or (val.rows, Bootstrap(val.panel, val.person))
            if np.array_equal(val.rows, self._validation[0]):  # a run with fewer seeds validates on fewer rows
                bootstraps["val"] = self._validation[1]
        return {
            name: group_samples(bootstraps[name], list(split.seeds.values()), self._attributes)
            for name, split in splits.items()
            if name in bootstraps
        }


def _table(own: GroupSamples, reference: GroupSamples, sharing: Sharing) -> GroupTable:
    own = {figure: samples for figure, samples in own.items() if figure.metric in GROUP_HARMS}
    changed = changes(reference, own)
    worse = {harm.figure for harm in Comparison({}, changed).harms([])}

    def cell(figure: GroupFigure) -> GroupCell | None:
        if figure not in own:
            return None
        value, change = sharing.figure(figure.metric, float(own[figure][:, 0].mean()), of_group=True), ""
        digits = DECIMALS if metric(figure.metric).bounded else digits_for([value])
        if figure in changed:
            moved, low, high = sharing.interval(figure.metric, changed[figure].difference.interval, of_group=True)
            change = str(Number(moved, low, high, digits, signed=True))
        return GroupCell(Number(value, digits=digits).text, change, figure in worse)

    names = [name for name in GROUP_HARMS if any(figure.metric == name for figure in own)]
    groups = dict.fromkeys((figure.attribute, figure.group) for figure in own)
    rows = [GroupRow(*group, [cell(GroupFigure(*group, name)) for name in names]) for group in groups]
    return GroupTable([title(name) for name in names], rows)
