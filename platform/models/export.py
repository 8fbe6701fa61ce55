"""Writes a chosen model as a folder that needs nothing else."""

import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from platform.fronts.intervals import Interval
from platform.fronts.privacy import Sharing, described_counts
from platform.fronts.sites import for_one_site
from platform.models.assessment import Assessment
from platform.models.card import card_facts, decision_text, model_card
from platform.models.saved import CARD, CODE, MODEL, MODEL_TREES, SavedMember, SavedModel
from platform.models.study import rows_sentence
from platform.models.verdicts import MeasuredRows
from platform.outputs import OutputFolder
from platform.picking.candidates import Candidate
from platform.picking.choosing import Choice
from platform.picking.request import Request
from platform.reporting.answer import Answer, model_answer
from platform.reporting.table import Number
from platform.store.fitted import RECIPE, TREES, parse_trees, read_recipe, read_whole
from platform.store.folder import DamagedTrial, Run
from platform.store.migration import migrated_members, migrated_weights
from platform.store.records import FORMAT, Trial
from platform.store.weights import stored_weights
from trainables.base.errors import BadInput, listing
from trainables.base.user_code import UserCode, network_names
from trainables.data.spec import DataSpec
from trainables.jobs.job import WEIGHTS
from trainables.methods.registry import METHODS, MethodRef
from trainables.metrics.names import title
from trainables.training.backend import Weights, weights_from_bytes, weights_to_bytes

IDENTITY = {"trial", "checksums", "members", "decider", "constraints"}  # the fields that tell two models apart
LOPSIDED = 0.95  # a model that gives this share of people one decision is said to
OF_ALL_SEEDS = "As in the report, those figures are means over seeds. The model is the first seed, whose own follow."


def model_folder(out: Path, run: Path, overwrite: bool) -> OutputFolder:
    """Where a model is to go. Raises `BadInput` unless the folder is new, empty or an earlier model's."""
    output = OutputFolder(out, "pick", [run], overwrite)
    if out.is_dir() and any(out.iterdir()) and not output.was_written and not overwrite:
        raise BadInput(f"{out} already exists and holds something else. Choose another --out, or pass --overwrite")
    output.check([MODEL, WEIGHTS, CARD])
    return output


def export(
    run: Run, choice: Choice, request: Request, sharing: Sharing, output: OutputFolder, overwrite: bool
) -> tuple[SavedModel, list[str]]:
    """Write the model and its card. Returns the model, and the lines that tell the user of it."""
    chosen, trial = choice.candidate, choice.candidate.trial
    whole, info = run, run.info.without(trial.dropped)
    run = replace(run, infos=[info])
    member, weights = _member(run, trial)
    parts = {WEIGHTS: weights_to_bytes(weights)} | _other_parts(run, trial)
    val, test = run.split(trial.name, "val"), run.split(trial.name, "test")
    judged = MeasuredRows(test.panel, info.data.attributes, info.data.classes, sharing)
    assessed = Assessment(trial.name, judged, test.person, chosen.scores(test))
    on_val, on_test = chosen.intervals(val), assessed.intervals
    verdicts = [judged.verdict(constraint, on_test, assessed.floor) for constraint in request.where]
    recipe = read_whole(run.fitted(RECIPE), read_recipe)
    model = SavedModel(
        trial=trial.name,
        method=info.methods[trial.method].method,
        settings=trial.settings,
        boosted_estimator=_boosted_estimator(run) if MODEL_TREES in parts else None,
        reads_attribute=trial.reads_attribute,
        data_name=info.data_name,
        fingerprint=info.data.fingerprint,
        set_options=_set_options(info.space.data),
        min_group=info.min_group,
        cost_ratio=info.rule.cost_ratio,
        own_metrics={own.name: own.code.source for own in run.own},
        shape=info.shape,
        recipe=recipe,
        members=[member],
        decider=chosen.decider,
        decision=decision_text(run, choice, recipe.attributes),
        objectives=list(dict.fromkeys([*info.objectives, *filter(None, [request.best])])),
        metrics={"val": on_val, "test": on_test},
        constraints=request.where,
        verdicts={str(verdict.constraint): verdict.text for verdict in verdicts},
        checksums={name: zlib.crc32(content) for name, content in parts.items()},
    )
    if not overwrite:
        _require_no_other_model(output.path, model)
    tables = assessed.tables(verdicts, model.objectives, {"Validation": on_val, "Test": on_test}, "test rows")
    rows = rows_sentence(info, test.seeds_share_a_model, len(val.rows), len(test.rows))
    notes = choice.notes + _lopsided(on_val)
    for constraint in request.where:
        if missing := replace(judged, panel=val.panel).unmeasured(constraint.metric):
            notes.append(f"on validation, {constraint} was checked without {listing(missing)}, with too few rows.")
    notes += judged.notes(info.data.left_out.get("rows without a label", 0))
    answer = _answer(whole, chosen, sharing)
    if len(test.seeds) > 1 and not test.seeds_share_a_model and not chosen.moved:
        answer = replace(answer, findings=[*answer.findings, OF_ALL_SEEDS])
    facts = card_facts(model, run, choice, rows, notes)
    card = model_card(trial.name, answer.markdown(), verdicts, assessed.served_worse, facts, tables)
    output.write({**parts, CARD: card, MODEL: _shared(model, sharing).model_dump_json(indent=1)})
    output.remove_outdated()

    reads = ", which reads the attribute" if model.reads_attribute else ""
    lines = [f"Picked {trial.name}{reads}: {choice.reason}.", answer.sentence, *answer.findings]
    lines += [f"Decision: {model.decision}.", rows]
    of_decisions = [info.rule.metric, "sensitivity", "specificity"] if info.shape.classes == 2 else []
    for name in dict.fromkeys([*info.objectives, *of_decisions, *request.metrics]):
        lines.append(f"  {title(name)}: {Number(on_val[name].value)} on validation, {Number(*on_test[name])} on test")
    lines += [f"On test rows, {verdict}." for verdict in verdicts]
    return model, [*lines, *(f"Note: {note}" for note in notes), f"Card: {output.path / CARD}"]


def _answer(run: Run, chosen: Candidate, sharing: Sharing) -> Answer:
    while True:  # a damaged trial is set aside, and the model is compared with another
        with suppress(DamagedTrial):
            return model_answer(run, chosen.trial, chosen.decider, sharing)


def sharing_of(chosen: Run, folds: list[Run]) -> Sharing:
    """For a model of one of these folds. The cards of the others must not give its small counts away either."""
    tables = [counts for fold in folds for counts in described_counts(fold.info.data).values()]
    sharing = Sharing.of(tables, chosen.info.min_group, overall=True)
    return for_one_site(sharing, described_counts(chosen.info.data).values()) if chosen.info.sites else sharing


def _shared(model: SavedModel, sharing: Sharing) -> SavedModel:
    """As `model.json` has it. Only training needs the groups' counts, so beside a small one they are not kept."""
    if not sharing.rounds:
        return model
    metrics = {
        split: {name: sharing.interval(name, np.array(found, float).tolist()) for name, found in own.items()}
        for split, own in model.metrics.items()
    }
    shape = replace(model.shape, cell_counts=np.minimum(model.shape.cell_counts, model.min_group).tolist())
    return model.model_copy(update={"metrics": metrics, "shape": shape})


def _require_no_other_model(folder: Path, model: SavedModel) -> None:
    if not (folder / MODEL).exists():
        return
    earlier = SavedModel.open(folder)
    if earlier.model_dump(include=IDENTITY) != model.model_dump(include=IDENTITY):
        raise BadInput(
            f"{folder} holds another model ({earlier.trial}), or one with another threshold or other constraints. "
            "Choose another --out, or pass --overwrite"
        )


def _set_options(block: dict[str, Any]) -> dict[str, Any]:
    """What decides the rows and columns that a named set's reader gives. A file has no such options."""
    if not block.get("name"):
        return {}
    return {key: value for key, value in block.items() if key in ("name", "label") or key not in DataSpec.model_fields}


def _boosted_estimator(run: Run) -> str | None:
    return run.info.space.boosted.estimator if run.info.space.boosted else None


def _member(run: Run, trial: Trial) -> tuple[SavedMember, Weights]:
    """The trial's shipped model, which goes by its first seed, and that model's weights."""
    weights, method = weights_from_bytes(stored_weights(run.folder(trial.name))), trial.implementation
    if trial.format < FORMAT:
        members = migrated_members(method, trial.calibrations, trial.reads_attribute, run.info.shape.parts, weights)
        member = SavedMember(**members[0])
    else:
        calibration = None if trial.shows_own_scores else trial.calibrations[0]
        member = SavedMember(seeds=[0], calibration=calibration, adjustment=trial.decisions[0].adjustment)
    return member, migrated_weights(method, {seed: weights[seed] for seed in member.seeds})


def _other_parts(run: Run, trial: Trial) -> dict[str, bytes]:
    """The files that scoring needs beside `model.json` and the weights."""
    method, parts = run.info.methods[trial.method], {}
    if method.method in METHODS and not network_names(trial.settings):
        uses_trees = MethodRef(method.method).settings(trial.settings).needs.trees
    else:  # asking would run the user's own code
        uses_trees = run.fitted(TREES).exists()
    if uses_trees:
        trees = read_whole(run.fitted(TREES), lambda path: parse_trees(path.read_bytes()))
        parts[MODEL_TREES] = trees.for_first_part().model_dump_json().encode()
    sources = {UserCode(name).network_file: method.networks.get(name) for name in network_names(trial.settings)}
    if uses_trees and (estimator := _boosted_estimator(run)):
        sources[UserCode(estimator).network_file] = run.info.boosted_source
    return parts | {name: text.encode() for name, text in (sources | {CODE: method.source}).items() if text}


def _lopsided(on_val: dict[str, Interval]) -> list[str]:
    if "majority_share" not in on_val or on_val["majority_share"].value < LOPSIDED:
        return []
    return [
        f"it gives {on_val['majority_share'].value:.0%} of people the same decision, which alone makes gaps in "
        "decisions small. Check its sensitivity and specificity, or pick with another --threshold."
    ]
