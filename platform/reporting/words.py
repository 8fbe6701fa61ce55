"""The phrases that sentences and captions share."""

from collections.abc import Iterable, Sequence

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import Change
from platform.fronts.disparities import GroupContrast
from trainables.metrics.names import title

RATE_NAMES = {"tpr": "true-positive rate", "fpr": "false-positive rate", "alert_rate": "alert rate"}


def spoken(name: str) -> str:
    """A metric's title within a sentence."""
    text = title(name)
    return text[0].lower() + text[1:] if text[1:2].islower() and not text.startswith("Brier") else text


def and_list(items: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def measure_name(contrast: GroupContrast, classes: Sequence[str]) -> str:
    """What a contrast compares, as in "false-positive rate"."""
    name = RATE_NAMES.get(contrast.measure, contrast.measure)
    return name if contrast.label is None else f"{name} of class {classes[contrast.label]}"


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
