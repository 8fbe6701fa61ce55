"""Each group's own performance: a gap can also close by making everyone worse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from platform.fronts.intervals import Bootstrap, each_seed
from platform.fronts.privacy import panel_counts
from trainables.base.arrays import Array, mean_defined
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.unmeasured import GroupNames

RATES = ("sensitivity", "specificity", "precision", "alert_rate", "auroc", "ece")  # for a label with classes
UNKNOWN = "unknown"  # the rows whose attribute is missing


@dataclass(frozen=True)
class GroupFigure:
    """One metric of one group's own rows."""

    attribute: str
    group: str
    metric: str


@dataclass(frozen=True)
class _ShownGroup:
    attribute: str
    group: str
    place: tuple[int, int]  # of the attribute, and of the group, in `Panel.group_metrics`
    rows: int
    metrics: list[str]  # those that rest on enough rows, and give no small count away


def _metric_names(panel: Panel, measured: Mapping[str, Array]) -> list[str]:
    return list(RATES if panel.classes else measured)


def _shown_groups(panel: Panel, names: GroupNames, metrics: list[str]) -> Iterator[_ShownGroup]:
    for place, (attribute, counts) in enumerate(panel_counts(panel, names).items()):
        groups = names[attribute]
        unknown = "(left blank)" if UNKNOWN in groups else UNKNOWN
        for code, (group, own) in enumerate(zip([*groups, unknown], counts, strict=False)):
            enough = own >= max(panel.min_group, 1)
            if enough.all():
                shown = metrics
            elif panel.classes == 2:  # precision, the alert rate and calibration would give the small count away
                shown = [name for name, kept in zip(("specificity", "sensitivity"), enough, strict=True) if kept]
            else:
                shown = []
            row = code + 1 if code < len(groups) else 0
            yield _ShownGroup(attribute, group, (place, row), int(own.sum()), shown)


def group_performance(panel: Panel, seeds: Sequence[Scores], names: GroupNames) -> list[dict[str, Any]]:
    """A record for each group, "unknown" included, with its metrics averaged over `seeds`.

    A figure that would rest on too few rows is NaN.
    """
    found = each_seed(panel.group_metrics, seeds)
    metrics, records = _metric_names(panel, found[0][0]), []
    for shown in _shown_groups(panel, names, metrics):
        attribute, group = shown.place
        values = dict.fromkeys(metrics, np.nan)
        for name in shown.metrics:
            values[name] = float(mean_defined([each[attribute][name][group, 0] for each in found]))
        records.append({"attribute": shown.attribute, "group": shown.group, "rows": shown.rows} | values)
    return records


def group_samples(bootstrap: Bootstrap, seeds: Sequence[Scores], names: GroupNames) -> dict[GroupFigure, Array]:
    """[seeds, 1 + replicates] for each figure that `group_performance` shows, for intervals and differences."""
    exact = each_seed(bootstrap.panel.group_metrics, seeds)
    resampled = each_seed(bootstrap.resampled.group_metrics, seeds)
    samples = {}
    for shown in _shown_groups(bootstrap.panel, names, _metric_names(bootstrap.panel, exact[0][0])):
        attribute, group = shown.place
        for name in shown.metrics:
            value, rough = (np.array([each[attribute][name][group] for each in found]) for found in (exact, resampled))
            samples[GroupFigure(shown.attribute, shown.group, name)] = rough - rough[:, :1] + value
    return samples
