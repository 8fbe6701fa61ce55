"""Each group's own performance: a gap can also close by making everyone worse."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trainables.base.arrays import mean_defined
from trainables.metrics.panel import Panel, Scores

RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "alert_rate": "Alert rate",
    "auroc": "AUROC",
    "ece": "ECE",
}
ERRORS = {"rmse": "RMSE", "mae": "MAE"}


def group_performance(panel: Panel, seeds: Sequence[Scores], names: dict[str, list[str]]) -> list[dict[str, Any]]:
    """A record for each group, "unknown" included. A figure that would rest on too few rows is NaN."""
    records = []
    for place, (attribute, groups) in enumerate(names.items()):
        for code, group in [*enumerate(groups), (-1, "unknown")]:
            rows = np.flatnonzero(panel.groups[:, place] == code)
            if code < 0 and not len(rows):
                continue
            values = dict.fromkeys(RATES if panel.classes else ERRORS, np.nan)
            if len(rows) >= panel.min_group:
                own = Panel(panel.y[rows], panel.groups[rows, :0], [], panel.classes, panel.covariates[rows], 1)
                found = [own.measure(Scores(scores.score[rows], scores.decision[rows])) for scores in seeds]
                values = {name: float(mean_defined([each[name] for each in found])[0]) for name in values}
                if panel.classes == 2:
                    few = np.bincount(own.y, minlength=2) < panel.min_group
                    hidden = ["specificity", "auroc"] * int(few[0]) + ["sensitivity", "auroc"] * int(few[1])
                    values |= dict.fromkeys(hidden, np.nan)
            records.append({"attribute": attribute, "group": group, "rows": len(rows)} | values)
    return records
