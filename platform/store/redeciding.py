"""A stored trial's decisions under another threshold rule. They are fitted on its stored scores, as a sweep would."""

from platform.store.records import FORMAT, RunInfo, Trial
from search_spaces.schema import CONSTANT
from trainables.base.errors import BadInput
from trainables.methods.postprocess.settings import AdjusterSettings, BoundedSettings
from trainables.methods.registry import METHODS, MethodRef
from trainables.scoring.decision import Policy
from trainables.scoring.results import Results
from trainables.scoring.rule import Rule
from trainables.scoring.splits import Splits, decided, fit_decisions, measure
from trainables.settings import MethodSettings
from trainables.training.adjusting import Adjusters


def _settings_class(trial: Trial) -> type[MethodSettings]:
    """A user's own method is not loaded for this."""
    return METHODS[trial.implementation][1] if trial.implementation in METHODS else MethodSettings


def needs_deciding(trial: Trial, info: RunInfo) -> bool:
    """Whether its stored decisions follow another rule than the run's. A method with a rule of its own keeps that."""
    if trial.method == CONSTANT or Rule.parse(trial.threshold) == info.rule:
        return False
    entry = info.space.methods.get(trial.method) or {}
    return not (issubclass(_settings_class(trial), BoundedSettings) and "threshold" in entry)


def rule_for(trial: Trial, info: RunInfo) -> Rule:
    """The run's rule, on the scale of this trial's scores."""
    return info.rule if trial.shows_own_scores else info.rule.for_risks(info.shape)


def decided_again(trial: Trial, info: RunInfo, stored: Splits, adjusters: Adjusters) -> Trial:
    """The trial with the decisions and results of the run's rule. Raises `BadInput` if that takes another sweep."""
    if cause := _why_not(trial, info):
        raise BadInput(
            f"{trial.name} cannot be decided again under the rule {info.rule}, since {cause}. "
            f"Sweep again with --set threshold={info.rule}"
        )
    kind, settings = _settings_class(trial), trial.settings
    earlier: Results | None = trial.results  # whose figures of scores still hold, unless the scores are adjusted
    policy = Policy(rule_for(trial, info), trial.bound)
    if issubclass(kind, AdjusterSettings):
        settings, earlier = settings | {"threshold": str(info.rule)}, None
        policy = adjusters.policy(MethodRef(trial.implementation), kind(**settings), info.shape, trial.reads_attribute)
    decisions = fit_decisions(stored["val"], policy, tests_members=not stored["test"].seeds_share_a_model)
    results = measure({name: decided(split, decisions) for name, split in stored.items()}, earlier)
    return trial.with_changes(settings=settings, decisions=decisions, bound=decisions[0].bound, results=results)


def _why_not(trial: Trial, info: RunInfo) -> str | None:
    kind = _settings_class(trial)
    if issubclass(kind, AdjusterSettings) and info.shape.graph:
        return "its gaps on the graph need the model"
    if issubclass(kind, BoundedSettings) and not issubclass(kind, AdjusterSettings):
        return "it was trained for its own rule"
    needs_more = issubclass(kind, AdjusterSettings) or (info.shape.given_scores and info.rule.cutoff is not None)
    return "an earlier release did not store what that needs" if needs_more and trial.format < FORMAT else None
