"""All that one report covers. A run with one data set and no folds is the smallest study."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from platform.fronts.analysis import Analysis
from platform.fronts.fold import FoldFronts
from platform.store.folder import Run, with_config_first
from platform.store.records import Description


class StudyAnalysis:
    """Every fold of every data set, from `pairing.paired_folds`."""

    def __init__(self, folds: Sequence[Sequence[Run]]) -> None:
        self.folds = [FoldFronts(runs) for runs in folds]
        self.is_single = len(folds) == 1
        self.by_dataset: dict[str, list[FoldFronts]] = {}
        for fold in self.folds:
            self.by_dataset.setdefault(fold.info.data_name, []).append(fold)

    @cached_property
    def datasets(self) -> list[Analysis]:
        """Each data set's folds that have a useful trial, if some method has one in all of those."""
        useful = ([fold for fold in folds if fold.entries] for folds in self.by_dataset.values())
        return [analysis for analysis in map(Analysis, filter(None, useful)) if analysis.methods]

    def described(self, name: str) -> Description:
        """A data set. With folds, it counts all their test rows: one fold's counts would give small ones away."""
        infos = [fold.info for fold in self.by_dataset[name]]
        if not infos[0].space.folds:
            return infos[0].data
        each = sorted((info.data.counts for info in infos), key=len, reverse=True)  # some may have no unknown group
        counts = pd.concat(map(pd.DataFrame, each)).groupby(["attribute", "group", "label", "known"], sort=False)
        counts = counts["test"].sum().reset_index().assign(train=0, val=0)
        counts["measured"] = counts["known"] & (counts["test"] >= infos[0].min_group)
        return infos[0].data.model_copy(update={"counts": counts.to_dict("records")})

    def front_frame(self) -> pd.DataFrame:
        """A row for each point of each fold's fronts, as `front.csv` holds them."""
        if rows := [row for fold in self.folds for row in fold.front_rows()]:
            return with_config_first(pd.DataFrame(rows), after=4)
        names = dict.fromkeys(name for fold in self.folds for name in fold.objectives)
        figures = [f"{split}_{name}" for name in names for split in ("val", "test")]
        return pd.DataFrame(columns=["trial", "method", "dataset", "fold", "knee", *figures])
