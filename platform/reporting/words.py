"""The phrases that sentences and captions share."""

from collections.abc import Iterable, Sequence

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import Change
from platform.fronts.disparities import GroupContrast
from platform.fronts.fold import Point
from platform.fronts.privacy import Sharing
from platform.fronts.reference import is_twin
from platform.reporting.table import Number, digits_for
from trainables.base.errors import and_list
from trainables.metrics.names import title

RATE_NAMES = {"tpr": "true-positive rate", "fpr": "false-positive rate", "alert_rate": "alert rate"}


def spoken(name: str) -> str:
    """A metric's title within a sentence."""
    text = title(name)
    return text[0].lower() + text[1:] if text[1:2].islower() and not text.startswith("Brier") else text


def measure_name(contrast: GroupContrast, classes: Sequence[str]) -> str:
    """What a contrast compares, as in "false-positive rate"."""
    name = RATE_NAMES.get(contrast.measure, contrast.measure)
    return name if contrast.label is None else f"{name} of class {classes[contrast.label]}"


def contrast_figures(contrast: GroupContrast, sharing: Sharing) -> list[Number]:
    """The higher and the lower group's figure. A mean percentile is rounded as an AUROC is."""
    like = {"tpr": "sensitivity", "fpr": "specificity", "alert_rate": "alert_rate"}.get(contrast.measure, "auroc")
    return [Number(sharing.figure(like, value, of_group=True)) for value in (contrast.high, contrast.low)]


def from_to(analysis: Analysis, change: Change, of_group: bool = False) -> str:
    """As in "0.10 to 0.04", rounded for sharing."""
    values = [analysis.sharing.figure(change.metric, value, of_group) for value in (change.before, change.after)]
    return " to ".join(Number(value, digits=digits_for(values)).text for value in values)


def model_names(analysis: Analysis) -> list[str]:
    """What the report calls the reference; and then the leader, if that is another model."""
    references = set(map(_reference_name, analysis.reference, analysis.leader))
    leaders = {entry.name for entry, _ in analysis.leader}
    names = [references.pop() if len(references) == 1 else "each fold's reference"]
    return [*names, leaders.pop() if len(leaders) == 1 else "each fold's leader"] if analysis.changes else names


def _reference_name(reference: Point, leader: Point) -> str:
    name = reference.entry.name
    if reference.entry is not leader.entry or reference == leader:
        return name
    twin = is_twin(leader.entry.run.info, leader.trial, reference.trial)
    return f"{name} without its penalty" if twin else f"{name}'s most accurate trial"


def repeats(analysis: Analysis) -> str:
    """What an overall change is tested across, besides the people."""
    return "folds" if analysis.has_folds else "seeds"


def verdict_text(changes: Iterable[Change]) -> str:
    """As in "worse in AUROC; better in EO gap and DP gap". A change within noise is not named."""
    verdicts: dict[str, list[str]] = {}
    for change in changes:
        if change.real or change.is_loss:
            verdicts.setdefault(change.verdict, []).append(spoken(change.metric))
    return "; ".join(f"{verdict} in {and_list(names)}" for verdict, names in verdicts.items())
