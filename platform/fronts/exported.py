"""The analysis of one exported model, so that its card says what a report would."""

from dataclasses import replace

from platform.fronts.analysis import Analysis
from platform.fronts.disparities import find_disparities
from platform.fronts.fold import FoldFronts, Point
from platform.fronts.privacy import Sharing
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.scoring.results import HELD_OUT
from trainables.scoring.splits import Splits, measure
from trainables.scoring.thresholds import Decider


class ExportedAnalysis(Analysis):
    """The run's one fold, with this model in the leader's place."""

    def __init__(self, run: Run, trial: Trial, decider: Decider, sharing: Sharing) -> None:
        fold = FoldFronts([run])
        super().__init__([fold])
        point = Point(next(own for own in [*fold.finished, *fold.constants] if own.knee.method == trial.method), trial)
        reference = point if point.entry.unconstrained else fold.reference(point)
        self.disparities = find_disparities([fold.split(reference, "val")], run.info.data.attributes, self.objectives)
        test = fold.split(point, "test")
        if test.panel.classes and (decider(test.shipped.score, test.panel.groups) != test.shipped.decision).any():
            reference = _first_seed(fold, reference, reference.entry.name)  # only that seed has the moved threshold
            point = _first_seed(fold, point, f"{point.entry.name} with its threshold moved", decider)
        self.leader, self.reference, self.sharing = (point,), (reference,), sharing
        if self.leader != self.reference:  # whoever chose it is told what it costs, also where nothing needed a cure
            self.curable_gaps = self.curable_gaps or self.gaps


def _first_seed(fold: FoldFronts, point: Point, name: str, decider: Decider | None = None) -> Point:
    """A point with only the seed that is shipped, and perhaps other decisions."""
    splits = Splits()
    for rows in HELD_OUT:
        split = fold.split(point, rows)
        decision = decider(split.shipped.score, split.panel.groups) if decider else split.shipped.decision
        splits[rows] = replace(split, seeds={0: replace(split.shipped, decision=decision)})
    trial = point.trial.with_changes(results=measure(splits, point.trial.results))
    return Point(replace(point.entry, name=name, splits=splits), trial)
