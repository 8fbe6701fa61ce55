"""The model that a fair one is compared with: as far as the run has it, the same model without the penalty."""

from collections.abc import Sequence
from typing import Any

from platform.store.records import RunInfo, Trial
from trainables.methods.registry import METHODS, MethodRef
from trainables.settings import Settings

ARCHITECTURE = ("encoder", "backbone")  # compared even when the space leaves them at their defaults
OF_BACKBONE = "backbone_"


def unlike_settings(trial: Trial, other: Trial, named: Sequence[str]) -> list[str]:
    """The settings in which two methods' trials differ.

    Only the architecture counts, and what both methods have and the space has `named`: a method's own default for
    `steps` or `lr` is part of that method.
    """
    if "base" in trial.settings:  # it adjusts another method's scores, and only that method is like it
        return [] if trial.starts_from(other) else ["the model that they start from"]
    own, others = _of_the_network(trial), _of_the_network(other)
    shared = [key for key in (name.removeprefix(OF_BACKBONE) for name in named) if key in own and key in others]
    return [key for key in dict.fromkeys([*ARCHITECTURE, *shared]) if own.get(key) != others.get(key)]


def _of_the_network(trial: Trial) -> dict[str, Any]:
    """For a method on top of a backbone, `steps` and the like are the backbone's, and not those of its own training."""
    backbone = {key.removeprefix(OF_BACKBONE): v for key, v in trial.settings.items() if key.startswith(OF_BACKBONE)}
    if not backbone:
        return trial.settings
    return {key: value for key, value in trial.settings.items() if key not in Settings.model_fields} | backbone


def penalty_settings(info: RunInfo, trial: Trial) -> tuple[str, ...]:
    """The weights of the trial's fairness penalty. A user's own method has none, since a report runs no user code."""
    name = info.methods[trial.method].method
    return MethodRef(name).settings_class.fairer_when_higher if name in METHODS else ()


def is_twin(info: RunInfo, trial: Trial, other: Trial) -> bool:
    """Whether `other` is `trial` with its penalty switched off, and nothing else changed."""
    weights = penalty_settings(info, trial)
    switched_off = trial.settings | dict.fromkeys(weights, 0)
    alike = other.method == trial.method and other.bound is None and not other.dropped
    return alike and bool(weights) and other.settings == switched_off
