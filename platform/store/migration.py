"""All that is known of earlier formats. Their runs and models are read as today's, and nothing trains as they did.

Nothing on disk changes until a sweep goes on in the folder.
"""

import copy
import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from platform.store.records import FORMAT, RunFile, RunInfo, Trial
from search_spaces.loading import SHIPPED
from search_spaces.ranges import Range
from search_spaces.schema import MethodSpace, Space
from trainables.base.digest import digest
from trainables.base.saving import write_whole
from trainables.data.catalog import data_spec
from trainables.data.reading.table import value_key
from trainables.data.spec import DataSpec
from trainables.methods.cicfm.paper import WITHOUT_FLOW
from trainables.methods.registry import METHODS, MethodRef
from trainables.settings import EncoderSettings
from trainables.training.backend import Weights
from trainables.training.backends import GROUP_TREES

# By format and method, the values under which stored weights load and score as they did, for settings that are not
# stored. An entry holds for earlier formats too, and "*" is any method that has the setting. `base_settings` store
# only what the space named, so a default that has changed belongs here as well.
ABSENT_SETTINGS: dict[int, dict[str, dict[str, Any]]] = {
    1: {
        "*": {"group_trees": False, "backbone": "gat"},
        "thresholds": {"by_lot": True},
        "cicfm": {"generator": "endpoint", "draw_by": "row"},
        "sifair": {"fields": "neighbourhood", "whitening": 1.0, "keep_features": True},
    },
    2: {"*": {"end_to_end": True}, "cicfm": {"estimator": "auto"}},
}
# By method, the settings that it no longer has: each with its new name, or with None if no score depends on it.
RETIRED_SETTINGS: dict[str, dict[str, str | None]] = {
    "thresholds": {"fit_unknown": None},
    "ffvae": {"steady": None},
    "cicfm": {"averaging": None},
    "cicfm_paper": {"averaging": None},
}
_ADJUSTMENT_FORMS = {"postprocess": "logit_shift", "oxonfair": "probability_offsets"}
_DATA_KEYS_KEPT = ("fractions", "group_copies", "published", "stored_search")  # their defaults have changed
_SPACE_KEYS_KEPT = ("objectives", "threshold", "seeds")  # likewise


# Settings


def migrated_settings(method: str, stored: Mapping[str, Any], format: int) -> dict[str, Any]:
    """Every setting of a trial or a model. A user's own method is not loaded for this."""
    defaults = (
        {name: field.default for name, field in METHODS[method][1].model_fields.items()} if method in METHODS else {}
    )
    settings = defaults | _with_absent(method, stored, format)
    if method in _ADJUSTMENT_FORMS:
        settings["base_settings"] = _with_absent(settings["base"], settings["base_settings"], format)
    return settings


def _with_absent(method: str, stored: Mapping[str, Any], format: int) -> dict[str, Any]:
    format = 1 if stored.get("format") == 1 else format
    of_user = EncoderSettings.model_fields if "narrow" in stored else {}
    fields = METHODS[method][1].model_fields if method in METHODS else of_user
    absent: dict[str, Any] = {}
    for newer in reversed(range(format, FORMAT)):
        shared = {name: value for name, value in ABSENT_SETTINGS[newer].get("*", {}).items() if name in fields}
        absent |= shared | ABSENT_SETTINGS[newer].get(method, {})
    return absent | _without_retired(method, stored)


def _without_retired(method: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 2 also marked what came from format 1 with the setting `format`."""
    names = RETIRED_SETTINGS.get(method, {}) | ({"format": None} if stored.get("format") == 1 else {})
    return {name: value for old, value in stored.items() if (name := names.get(old, old))}


# Runs


def migrated_run(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `run.json` of any format."""
    if stored["format"] == FORMAT:
        return stored
    content = copy.deepcopy(stored)
    if stored["format"] == 1:
        _complete_format_1(content)
    for fold in [content, *content.get("other_folds", []), *content.get("folds_left_out", [])]:
        space = fold["space"]
        space["data"].pop("format1_roles", None)
        search = space["data"].pop("neighbour_search", "hnsw")
        if fold["shape"]["graph"]:
            space["data"]["stored_search"] = search
        for name, entry in fold["methods"].items():
            method = entry["method"]
            space["methods"][name] = space["methods"][name] and _without_retired(method, space["methods"][name])
            for variant, changes in space["ablations"].get(name, {}).items():
                space["ablations"][name][variant] = _without_retired(method, changes)
            for key in ("keys", "searched"):
                entry[key] = list(_without_retired(method, dict.fromkeys(entry[key])))
    return content


def _complete_format_1(content: dict[str, Any]) -> None:
    space = content["space"]
    space |= {"folds": None, "prune": False}
    space["data"] |= {"group_copies": False} | ({"published": True} if space["data"].get("name") == "bail" else {})
    content["data"]["parts"] = 1
    for name, method in content["methods"].items():
        ranges = [Range.parse(space["methods"][name][key]) for key in method["searched"]]
        size = math.prod([span.grid_size if space["sampler"] == "grid" else span.size for span in ranges])
        method["budget"] = min(space["trials"], size)


def migrated_trial(stored: dict[str, Any], info: RunInfo) -> dict[str, Any]:
    """The content of a `trial.json`. It keeps its `format`, which says what else it lacks."""
    if stored.get("format") == FORMAT:
        return stored
    content = stored if "format" in stored else _trial_of_format_1(stored, info)
    randomised = bool(content.get("bound") and content["bound"]["by_lot"])
    bound = content.get("bound") if not randomised or content["bound"]["by_group"] else None  # it was only a mark
    settings = migrated_settings(content.get("implementation", ""), content["settings"], content["format"])
    binned = ["binned", "auto"] if info.shape.classes and not info.shape.covariates else ["binned"]
    if content.get("implementation") == "cicfm" and settings["estimator"] in binned:
        others = [phrase for phrase in content.get("departures", []) if "histograms" not in phrase]
        content = content | {"departures": [WITHOUT_FLOW["estimator", "binned"], *others]}
    return content | {"is_randomised": randomised, "bound": bound, "settings": settings}


def _trial_of_format_1(stored: dict[str, Any], info: RunInfo) -> dict[str, Any]:
    content = stored | {"format": 1, "dataset": info.data_name, "versions": info.versions}
    content["threshold"] = info.space.threshold
    if stored.get("bound"):
        content["bound"] = stored["bound"] | {"by_lot": stored["bound"]["by_group"]}
    if method := info.methods.get(stored["method"]):
        content["implementation"] = method.method
        content["code"] = MethodRef(method.method, method.source).code_digest({})
        content["search"] = digest(info.space.methods[stored["method"]])
    return content


# Going on with a run


def _began_earlier(info: RunInfo) -> bool:
    """A fold keeps the order of inputs that it began with, and formats 1 and 2 have none."""
    return info.shape.input_order is None


def continued_space(load: Callable[[Any], Space], given: object, stored: RunFile) -> Space:
    """The space under which a command goes on in a folder. `load` checks a space under the command's options.

    If an earlier release began the run, its data and split stay, and so does what `given` leaves open of the
    objectives, the threshold rule and the seeds. A shipped space has changed since, so the stored one stands.
    """
    old = {info.data_name: info for info in [*stored.folds, *stored.folds_left_out] if _began_earlier(info)}
    if not old:
        return load(given)
    keys = stored.space.model_dump(mode="json")
    if any(info.objectives != stored.objectives for info in stored.folds):  # each data set had its own default
        keys["objectives"] = None
    if given == stored.name and stored.name in SHIPPED:
        blocks = {info.data_name: info.space.data for info in stored.folds}.values()
        given = keys | {"data": [{k: v for k, v in block.items() if k not in _DATA_KEYS_KEPT} for block in blocks]}
        space = replace(load(given), name=stored.name)
    else:
        space = load(given)
        space = space.stating({key: keys[key] for key in _SPACE_KEYS_KEPT if key not in space.stated})
    datasets = {name: _as_it_began(spec, old[name]) if name in old else spec for name, spec in space.datasets.items()}
    return replace(space, datasets=datasets)


def _as_it_began(spec: DataSpec, info: RunInfo) -> DataSpec:
    """With the stored roles, so that no later check stops it, and with stored values in place of today's defaults."""
    stored, default = dict(data_spec(info.space.data)), dict(data_spec({"name": spec.name, "protocol": spec.protocol}))
    kept = {key: stored[key] for key, value in spec if key in _DATA_KEYS_KEPT and value == default[key]}
    return spec.model_copy(update=kept | {"stored_columns": info.data.columns})


def is_outdated(trial: Trial, info: RunInfo) -> bool:
    """Whether it went by the scale of a `--scores` column. A run that goes on reads only their order."""
    return info.shape.given_scores and trial.format < FORMAT


def under_its_own_defaults(
    trial: Trial, named: dict[str, Any], entry: MethodSpace, info: RunInfo, earlier: RunFile
) -> dict[str, Any] | None:
    """The `named` settings, with the trial's own for the rest, if only a release can have changed those; else None."""
    if not _began_earlier(info):
        return None
    before = earlier.methods.get(entry.name)
    names_no_less = before and trial.name not in earlier.trials_left_out and set(before.keys) <= set(entry.keys)
    if not names_no_less and trial.search != digest(info.space.methods[entry.name]):
        return None
    own = {key: value for key, value in trial.settings.items() if key != "base_settings"}
    return migrated_settings(entry.method.name, own | named, trial.format)


def rewrite_format_1(path: Path, trials: Mapping[str, Trial]) -> None:
    """Before `run.json` changes: format 1 left to it what a trial now says itself. Its trees get today's form too."""
    for name, trial in trials.items():
        if not (file := path / "trials" / name / "trial.json").read_bytes().startswith(b'{"format"'):
            write_whole(file, trial.model_dump_json())
    with suppress(OSError, ValueError, KeyError):  # trees that are missing or damaged are fitted again
        if "parts" not in (trees := json.loads((path / "fitted/trees.json").read_bytes())):
            write_whole(path / "fitted/trees.json", json.dumps(migrated_trees(trees)))


# Models and what was fitted


def migrated_model(stored: dict[str, Any], weights: Weights) -> dict[str, Any]:
    """The content of the `model.json` of an earlier format, whose model is the mean of its seeds."""
    content = stored | {"recipe": migrated_recipe(stored["recipe"])}
    content["settings"] = migrated_settings(stored["method"], stored["settings"], stored["format"])
    if stored["format"] == 1:
        content["set_options"] = {"name": "bail", "published": True}  # the one set whose default has changed
    parts = stored["shape"].get("parts", 1)
    members = migrated_members(stored["method"], stored["calibrations"], stored["reads_attribute"], parts, weights)
    return content | {"members": members}


def migrated_recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `recipe.json` of any format."""
    if stored.get("notations") is None:
        return _recipe_of_format_1(stored)
    if not stored.get("given") or "profile" in stored["given"]:
        return stored
    low, high = stored["given"]["limits"]  # the 1st and 99th percentiles
    limits = (low - 0.1 * (high - low), high + 0.1 * (high - low))
    return stored | {"given": stored["given"] | {"profile": {"kind": None, "limits": limits, "outside": 0.02}}}


def _recipe_of_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It has no profiles of its columns, and could keep the category `2,5`, which is now always read as `2.5`."""
    content: dict[str, Any] = copy.deepcopy(stored) | {"notations": {}, "neighbour_search": "hnsw"}
    static, attributes = content["features"], content["attributes"]
    features = static + content.get("channels", [])
    for levels in [feature["levels"] for feature in features] + [attribute["groups"] for attribute in attributes]:
        levels[:] = [value_key(old) if "," in old and value_key(old) not in levels else old for old in levels]
    content["profiles"] = {feature["name"]: _rough_profile(feature, feature in static) for feature in features}
    content["group_profiles"] = {attribute["name"]: {"unknown": 0.2} for attribute in attributes}
    if grid := content.get("grid"):
        horizon = grid["steps"] * grid["width"]
        content["span_profile"] = {"kind": None, "limits": (0, 1.1 * horizon), "typical": horizon / 4}
    return content


def _rough_profile(feature: dict[str, Any], static: bool) -> dict[str, Any]:
    """What the preprocessing alone shows of the training column."""
    blank = 0.0 if static and not feature["flagged"] else None
    if (scale := feature["scale"]) is None:
        return {"blank": blank, "shares": dict.fromkeys(feature["levels"], 0), "other": 0.5 if feature["pooled"] else 0}
    limits = (scale["center"] - 4 * scale["spread"], scale["center"] + 4 * scale["spread"])
    return {"kind": None, "blank": blank, "limits": limits, "outside": 0.05}


def migrated_trees(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `trees.json` of any format."""
    if "parts" in stored:
        return stored
    members = [{"fold": fold, "model": fold, "probes": probes} for fold, probes in enumerate(stored["probes"])]
    return {"models": stored["models"], "parts": [members]}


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
