"""A model's card, and the words for a model that it shares with the page of `evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from platform.models.assessment import OPEN_TABLES
from platform.models.saved import SavedModel
from platform.models.verdicts import Verdict
from platform.picking.choosing import Choice
from platform.reporting.data_tables import shared_warnings
from platform.reporting.table import ReportTable, markdown_text, setting_text
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.base.errors import listing
from trainables.base.user_code import is_user_class
from trainables.data.attributes import Attribute
from trainables.data.labels import Label
from trainables.metrics.names import metric
from trainables.scoring.thresholds import Decider
from trainables.settings import FROZEN


def code_name(value: Any) -> str:
    """A setting or a method's name. A user's `file:Class` loses the file's folder."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={code_name(own)}" for key, own in value.items()) + "}"
    return PurePath(value).name if is_user_class(value) else setting_text(value)


def predicted_text(label: Label) -> str:
    """What a model of this label predicts."""
    if label.task == "binary":
        return f"whether {label.column} is {label.classes[1]} (a positive) or {label.classes[0]} (a negative)"
    if label.classes:
        return f"the class of {label.column}: {listing(label.classes)}. Rates are means over the classes"
    return f"the value of {label.column}"


def attributes_text(model: SavedModel) -> str:
    """The attributes of training, and whether the model needs them."""
    names = ", ".join(attribute.name for attribute in model.recipe.attributes)
    return f"{names} ({'' if model.reads_attribute else 'not '}read at prediction time)"


def threshold_text(decider: Decider, attributes: Sequence[Attribute]) -> str:
    """How a score becomes a decision."""
    if decider.threshold is None:
        return "the predicted value" if decider.regression else "the likeliest class"
    if not decider.mixtures:
        return f"flagged if score ≥ {decider.threshold:.6g}"
    each = []
    for mixture in decider.mixtures:
        names = [f"{own.name}={own.groups[code]}" for own, code in zip(attributes, mixture.group or (), strict=False)]
        thresholds = " or ".join(f"{threshold:.4g}" for threshold in mixture.thresholds)
        each.append(f"{thresholds} for {' with '.join(names) or 'a small or unknown group'}")
    randomised = any(len(mixture.thresholds) > 1 for mixture in decider.mixtures)
    kind = "RANDOMISED among several thresholds" if randomised else "one threshold"
    return f"{kind} for each group ({'; '.join(each)})"


def decision_text(run: Run, choice: Choice, attributes: Sequence[Attribute]) -> str:
    """`threshold_text`, with how the threshold was set."""
    decider, rule = choice.candidate.decider, run.info.rule
    text = threshold_text(decider, attributes)
    if decider.threshold is None:
        return text
    if decider.mixtures:
        return f"{text}, set by the rule {rule}"
    how = f"set by the rule {rule}"
    if choice.candidate.trial.is_randomised:
        how = "and the score is a RANDOMISED decision"
    elif choice.candidate.moved:
        how = "moved to meet the constraints"
    elif bound := choice.candidate.bound:
        own = f"a gap of at most {bound.gap:.3g}"
        if metric(bound.metric).maximise:
            own = f"{bound.metric}>={1 - bound.gap:.3g}"
        bounds = dict.fromkeys([own if bound.gap < 1 else None, choice.candidate.trial.settings.get("where")])
        how += f" for {' and '.join(filter(None, bounds)) or own}"
    return f"{text}, {how}"


def _encoder_text(trial: Trial) -> str:
    """How a network that encodes the records was trained, unless the departures say so."""
    settings = trial.settings.get("base_settings") or trial.settings
    if settings.get("encoder", "boosted") == "boosted" or FROZEN in trial.departures:
        return ""
    shared = "trained once and shared among trials, so this one only adjusts its frozen score"
    return f"{code_name(settings['encoder'])}, {'trained end to end' if settings.get('end_to_end') else shared}"


def card_facts(model: SavedModel, run: Run, choice: Choice, rows: str, notes: Sequence[str]) -> list[tuple[str, str]]:
    """What the model is, as names and texts. `rows` says which rows it learned from."""
    trial = choice.candidate.trial
    inputs = [feature.name for feature in model.recipe.features + model.recipe.channels]
    if model.recipe.given:
        inputs.append(f"and {model.recipe.given.column} if the method starts from your own model's scores")
    settings = [f"{key}={code_name(value)}" for key, value in run.config(trial).items()]
    if model.boosted_estimator:
        settings.append(f"{code_name(model.boosted_estimator)} in place of the boosted encoder's trees")
    facts = {
        "Predicts": predicted_text(model.recipe.label),
        "Method": code_name(model.method),
        "Settings": ", ".join(settings) or "the defaults",
        "Encoder": _encoder_text(trial),
        "Differs from its paper": "; ".join(trial.departures),
        "Chosen on validation": choice.reason,
        "Decision": model.decision,
        "Data": f"{model.data_name}, fingerprint {model.fingerprint}",
        "Rows": rows,
        "Inputs": ", ".join(inputs),
        "Sensitive attributes": attributes_text(model),
        "Exported by": f"fairsweep {version('fairsweep')}",
        "Limits": "Validation chose this model, so its figures there flatter it: quote the test figures. They "
        "hold for people like these. Check a new cohort with python -m platform.evaluate",
    }
    return [*facts.items(), *(("Note", note) for note in [*notes, *shared_warnings(run.info.data)])]


def model_card(
    name: str,
    opening: str,
    verdicts: Sequence[Verdict],
    served_worse: Sequence[str],
    facts: Sequence[tuple[str, str]],
    tables: Sequence[ReportTable],
) -> str:
    """`CARD.md`, of which `opening` is Markdown already. The card may be shared, so it has no small count."""
    lists = {
        "Verdicts on test rows": [
            f"**{own.outcome.capitalize()}.** {markdown_text(f'{own.requirement}. {own.grounds}')}" for own in verdicts
        ],
        "Whom it serves worse on test rows": list(map(markdown_text, served_worse)),
        "The model": [f"**{key}:** {markdown_text(text)}" for key, text in facts if text],
    }
    parts = [f"# Model {markdown_text(name)}", opening]
    parts += [f"## {key}\n\n" + "\n".join(f"- {line}" for line in lines) for key, lines in lists.items() if lines]
    tables = [replace(table, note="") for table in tables]  # the facts have it
    parts += ["## Figures", *(table.markdown() for table in tables if table.name in OPEN_TABLES)]
    folded = [table for table in tables if table.name not in OPEN_TABLES]
    parts += [f"<details><summary>{table.title}</summary>\n\n{table.markdown()}\n</details>" for table in folded]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"
