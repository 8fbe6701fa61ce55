"""Run folders of earlier formats, read as today's. Nothing on disk changes until a sweep goes on in the folder."""

import copy
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from platform.store.records import FORMAT, RunFile, RunInfo
from search_spaces.ranges import Range
from search_spaces.schema import Space
from trainables.base.digest import digest
from trainables.methods.registry import FORMAT_1, METHODS, MethodRef
from trainables.training.backend import Weights
from trainables.training.backends import GROUP_TREES

# The settings that format 1 did not have, at the values under which its weights load and score as they did.
_FORMAT_1_FORMS: dict[str, dict[str, Any]] = {
    "cicfm": {"generator": "endpoint", "averaging": "unbounded", "draw_by": "row"},
    "sifair": {"fields": "neighbourhood", "whitening": 1.0, "keep_features": True},
}
_ADJUSTMENT_FORMS = {"postprocess": "logit_shift", "oxonfair": "probability_offsets"}


def migrated_run(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of `run.json`. Its space is made to say what format 1 took for granted."""
    content: dict[str, Any] = copy.deepcopy(stored) | {"format": 2, "began_in_format": 1}
    space = content["space"]
    space["data"] = migrated_data(space["data"])
    space |= {"folds": None, "prune": False}
    space["methods"] = {name: (block or {}) | FORMAT_1 for name, block in space["methods"].items()}
    content["data"]["parts"] = 1
    for name, method in content["methods"].items():
        ranges = [Range.parse(space["methods"][name][key]) for key in method["searched"]]
        size = math.prod([span.grid_size if space["sampler"] == "grid" else span.size for span in ranges])
        method["budget"] = min(space["trials"], size)
    return content


def migrated_data(block: dict[str, Any]) -> dict[str, Any]:
    """A stored `data` block, with the values under which today's readers give the data that format 1 had."""
    published = {"published": True} if block.get("name") == "bail" else {}
    return {"neighbour_search": "hnsw", **block, **published, "group_copies": False}


def with_stored_roles(space: Space, stored: RunFile) -> Space:
    """A space that goes on in a folder. Data of format 1 or 2 keeps its roles, and no later check stops it."""
    old = {
        info.data_name: {"stored_columns": info.data.columns}
        for info in [*stored.folds, *stored.folds_left_out]
        if info.shape.input_order is None
    }
    return replace(
        space, datasets={name: spec.model_copy(update=old.get(name)) for name, spec in space.datasets.items()}
    )


def migrated_trial(stored: dict[str, Any], info: RunInfo) -> dict[str, Any]:
    """The content of a `trial.json`. It keeps its `format`, which says what else it lacks."""
    if stored.get("format") == FORMAT:
        return stored
    content = stored if "format" in stored else _trial_of_format_1(stored, info)
    by_lot = bool(content.get("bound") and content["bound"]["by_lot"])
    bound = content.get("bound") if not by_lot or content["bound"]["by_group"] else None  # it only marked the lots
    return content | {"decides_by_lot": by_lot, "bound": bound, "settings": _without_retired(content["settings"])}


def _without_retired(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "fit_unknown"}


def migrated_model(stored: dict[str, Any], weights: Weights) -> dict[str, Any]:
    """The content of the `model.json` of an earlier format, whose model is the mean of its seeds."""
    content = stored | {"recipe": migrated_recipe(stored["recipe"])}
    if stored["format"] == 1:
        content["settings"] = migrated_settings(stored["method"], stored["settings"])
        content["set_options"] = {"name": "bail", "published": True}  # the one set whose default has changed
    content["settings"] = _without_retired(content["settings"])
    parts = stored["shape"].get("parts", 1)
    members = migrated_members(stored["method"], stored["calibrations"], stored["reads_attribute"], parts, weights)
    return content | {"members": members}


def migrated_recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `recipe.json` of any format."""
    if not stored.get("given") or "profile" in stored["given"]:
        return stored
    low, high = stored["given"]["limits"]  # the 1st and 99th percentiles
    limits = (low - 0.1 * (high - low), high + 0.1 * (high - low))
    return stored | {"given": stored["given"] | {"profile": {"kind": None, "limits": limits, "outside": 0.02}}}


def migrated_members(
    method: str, calibrations: Sequence[Any], reads_attribute: bool, parts: int, weights: Weights
) -> list[dict[str, Any]]:
    """A `SavedMember` for each seed. An adjuster acted on the mean of the seeds that held out the same part."""
    pairs = list(zip(weights, calibrations, strict=True))
    if method not in _ADJUSTMENT_FORMS:
        return [{"seeds": [seed], "calibration": calibration} for seed, calibration in pairs]
    kind = {"form": _ADJUSTMENT_FORMS[method], "reads_attribute": reads_attribute}
    return [
        {
            "seeds": [other for other in weights if other % parts == seed % parts],
            "calibration": json.loads(weights[seed]["part"].tobytes())["calibration"],
            "adjustment": kind | {"weights": weights[seed]["adjustment"].ravel().tolist(), "calibration": calibration},
        }
        for seed, calibration in pairs
    ]


def migrated_weights(method: str, weights: Weights) -> Weights:
    """The weights of a trial or a model of any format. An adjuster's trees for the groups have a name of their own."""
    if method not in _ADJUSTMENT_FORMS or GROUP_TREES in weights[min(weights)]:
        return weights
    trees = {seed: json.dumps(json.loads(own["part"].tobytes())["groups"]).encode() for seed, own in weights.items()}
    return {seed: own | {GROUP_TREES: np.frombuffer(trees[seed], np.uint8)} for seed, own in weights.items()}


def _trial_of_format_1(stored: dict[str, Any], info: RunInfo) -> dict[str, Any]:
    content = stored | {"format": 1, "dataset": info.data_name, "versions": info.versions}
    content["threshold"] = info.space.threshold
    if stored.get("bound"):
        content["bound"] = stored["bound"] | {"by_lot": stored["bound"]["by_group"]}
    if method := info.methods.get(stored["method"]):
        content["implementation"] = method.method
        content["code"] = MethodRef(method.method, method.source).code_digest({})
        content["search"] = digest(info.space.methods[stored["method"]])
        content["settings"] = migrated_settings(method.method, stored["settings"])
    return content


def migrated_settings(method: str, stored: dict[str, Any]) -> dict[str, Any]:
    """A trial's or a model's settings. A user's own method is not loaded for this, so there they are only marked."""
    if method not in METHODS:
        return stored | FORMAT_1
    return MethodRef(method).settings(_FORMAT_1_FORMS.get(method, {}) | stored | FORMAT_1).model_dump(mode="json")


def as_format_1_resumed(values: dict[str, Any], stored: RunInfo, shipped: bool) -> dict[str, Any]:
    """The keys of a space that goes on in a folder which began in format 1.

    Whatever they leave open is as the folder has it. A `shipped` space has changed since, so the stored one stands.
    """
    space, blocks = stored.space.model_dump(mode="json"), values["data"]
    if shipped:
        values = copy.deepcopy(space)
    else:
        values = {key: space[key] for key in ("objectives", "threshold", "seeds", "sampler", "prune")} | values
    if isinstance(values.get("methods"), dict):
        for name, block in values["methods"].items():
            if FORMAT_1.items() <= (space["methods"].get(name) or {}).items() and isinstance(block or {}, dict):
                values["methods"][name] = (block or {}) | FORMAT_1
    split = {"fractions": space["data"]["fractions"]}

    def resumed(block: dict[str, Any]) -> dict[str, Any]:
        another_file = len(blocks) > 1 and block.get("path") and Path(block["path"]).name != stored.data_name
        if another_file or block.get("name") != space["data"].get("name"):
            return block
        return split | migrated_data(block)

    return values | {"data": [resumed(block) for block in blocks]}
