"""What a new sweep may keep of the run that is already in its folder.

A trial is what it was trained from: data, split, method, settings and seeds. So the objectives, the threshold rule,
the budget and the ranges may all change, and only what is new is trained.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from platform.store.migration import is_outdated, under_its_own_defaults
from platform.store.records import RunFile, RunInfo, Trial
from search_spaces.schema import CONSTANT, MethodSpace, Space, slug
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec


def data_identity(info: RunInfo) -> dict[str, Any]:
    """What must be the same for trials on a data set to be comparable: all but the places of its files."""
    block = data_spec(info.space.data).model_dump(mode="json", exclude={"path", "edges", "vectors"})
    return {
        "the data": info.data.fingerprint,
        "the split": (info.data.split_fingerprint, info.space.folds),
        "the edges": info.data.edges,
        "the estimator under boosted": (info.space.model_dump(mode="json")["boosted"], info.boosted_source),
    } | {f"data.{key}": value for key, value in block.items()}


def placed(folds: list[RunInfo], earlier: RunFile | None, path: Path) -> list[RunInfo]:
    """The folds, each with its prefix. Other data under a known name, another split or fewer seeds is `BadInput`."""
    known = {info.key: info for info in [*earlier.folds, *earlier.folds_left_out]} if earlier else {}
    taken, found = {info.prefix for info in known.values()}, []
    for info in folds:
        if stored := known.get(info.key):
            _require_same_data(info, stored, path)
            kept: dict[str, Any] = {"prefix": stored.prefix, "versions": stored.versions}
            shape = replace(info.shape, input_order=stored.shape.input_order)  # the columns may have moved since
            kept["shapes_without"] = info.shapes_without | stored.shapes_without
            found.append(info.model_copy(update=kept | {"shape": shape}))
            continue
        prefix = "" if len(folds) == 1 and not known else _unused_prefix(info, taken)
        taken.add(prefix)
        found.append(info.model_copy(update={"prefix": prefix}))
    return found


def _require_same_data(info: RunInfo, stored: RunInfo, path: Path) -> None:
    ours, theirs = data_identity(info), data_identity(stored)
    ours["the data"], theirs["the data"] = True, info.data.has_values_of(stored.data)
    if differences := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
        raise BadInput(
            f"{path} holds another run on {info.data_name}, which differs in: {', '.join(differences)}. "
            "Choose another --out"
        )
    if info.shape.graph != stored.shape.graph:
        raise BadInput(
            f"{path} holds another run on {info.data_name}: one reads it as a graph, and the other as a table. "
            "Choose another --out"
        )
    if info.space.seeds < stored.space.seeds:
        raise BadInput(
            f"{path} holds another run, with {stored.space.seeds} seeds. Ask for at least as many seeds, "
            "or choose another --out"
        )


def _unused_prefix(info: RunInfo, taken: set[str]) -> str:
    name, fold = slug(info.data_name), f"fold{info.fold}-" if info.space.folds else ""
    while f"{name}-{fold}" in taken:
        name += "_"
    return f"{name}-{fold}"


def fitting(trials: dict[str, Trial], folds: list[RunInfo], space: Space, earlier: RunFile) -> list[Trial]:
    """The trials that the space could have chosen itself, with the ablations of them that it asks for."""
    infos = {info.key: info for info in folds}
    kept: dict[str, Trial] = {}
    for trial in sorted(trials.values(), key=lambda trial: bool(trial.variant)):  # an ablation follows its base
        info = infos.get((trial.dataset, trial.fold))
        if info is None or (trial.method != CONSTANT and trial.method not in info.methods):
            continue
        if trial.method == CONSTANT or _fits(trial, kept.get(trial.base), space.methods[trial.method], info, earlier):
            kept[trial.name] = trial
    return list(kept.values())


def _fits(trial: Trial, base: Trial | None, entry: MethodSpace, info: RunInfo, earlier: RunFile) -> bool:
    method = entry.method
    if (trial.implementation, trial.code) != (method.name, method.code_digest(trial.settings)):
        return False
    if is_outdated(trial, info):
        return False
    if trial.variant and (base is None or entry.drops.get(trial.variant) != trial.dropped):
        return False
    try:
        chosen = dict(method.settings((base or trial).settings))
        params = {key: chosen[key] for key in entry.ranges}
        if not all(span.holds(params[key]) for key, span in entry.ranges.items()):
            return False
        named, own = entry.fixed | params | entry.ablations.get(trial.variant, {}), method.settings(trial.settings)
        if method.settings(named, info.shape) == own:
            return True
        as_it_was = under_its_own_defaults(trial, named, entry, info, earlier)
        return as_it_was is not None and method.settings(as_it_was) == own
    except BadInput:  # its settings are no longer valid
        return False
