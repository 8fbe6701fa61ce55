"""The one model that a run recommends: the report's answer names it, and `pick` exports it."""

from platform.fronts.analysis import Analysis
from platform.fronts.disparities import find_disparities
from platform.store.folder import Run
from platform.store.records import Trial


def recommended(fold: Run) -> tuple[Trial, str]:
    """The leading method's knee; or the unconstrained model, if that has no disparity. Only validation has a say."""
    analysis, objectives = Analysis([fold]), fold.info.objectives
    reference = analysis.headline_reference
    found = find_disparities([fold.split(reference.trial.name, "val")], fold.info.data.attributes, objectives)
    if reference.entry.unconstrained and not found.real and not fold.info.shape.graph:
        return reference.trial, "the unconstrained model, which shows no disparity on validation"
    return analysis.leader.knee, f"the knee of {' and '.join(objectives)}"
