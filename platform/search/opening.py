"""The first trials of a search, which need no results: they walk along the settings that buy fairness."""

from collections.abc import Sequence
from typing import Any

from platform.search.observation import Params
from search_spaces.schema import MethodSpace

LENGTH = 6
ALONG_ONE_AXIS = (0.5, 0.0, 1.0, 0.75, 0.25, 0.375)  # any first few of these shares cover a range evenly


def opening(entry: MethodSpace, objectives: Sequence[str]) -> list[Params]:
    """Up to `LENGTH` configurations. Other settings keep their defaults, or are left out if those are out of range.

    Each gap that has settings of its own gets trials in which those alone move, so that the search does not begin
    on the diagonal where all rise together.
    """
    settings, ranges = entry.method.settings_class, entry.ranges
    fairer = [key for key in (*settings.fairer_when_higher, *settings.fairer_when_lower) if key in ranges]
    if not fairer:
        return [{} for _ in range(LENGTH)]
    defaults = {key: settings.model_fields[key].default for key in ranges}
    defaults = {key: value for key, value in defaults.items() if ranges[key].holds(value)}

    def moved(axis: Sequence[str], share: float) -> Params:
        """The settings of `axis` this far towards fairness, and the other fair ones not at all."""
        shares = {key: share if key in axis else 0.0 for key in fairer}
        shares = {key: 1 - own if key in settings.fairer_when_lower else own for key, own in shares.items()}
        return defaults | {key: ranges[key].at(own) for key, own in shares.items()}

    own_settings = [settings.settings_for_gap.get(name.partition(".")[0], ()) for name in objectives]
    axes = [
        axis for axis in dict.fromkeys(tuple(key for key in keys if key in fairer) for keys in own_settings) if axis
    ]
    if len(axes) < 2:
        return [moved(fairer, share) for share in ALONG_ONE_AXIS]
    walk = [moved(fairer, 0.5), moved(fairer, 0.0), *(moved(axis, 0.8) for axis in axes), moved(fairer, 0.85)]
    return [*walk, *(moved(axis, 0.4) for axis in axes)][:LENGTH]


def beyond(configurations: Sequence[Params], earlier: Sequence[Params], entry: MethodSpace) -> list[Params]:
    """Those in which some setting goes where none of the `earlier` trials has been."""

    def is_new(key: str, value: Any) -> bool:
        tried = [params[key] for params in earlier]
        return value not in tried if entry.ranges[key].kind == "choice" else not min(tried) <= value <= max(tried)

    return [params for params in configurations if any(is_new(*item) for item in params.items())]
