"""From a space's name or file, and the command line's overrides, to a checked `Space`."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from search_spaces.schema import Space, SpaceFile
from search_spaces.syntax import MAX_BYTES, parse_yaml
from trainables.base.errors import BadInput, unknown, within
from trainables.data.catalog import CATALOG, locate

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def load_space(
    space: str | Path | Mapping[str, Any],
    data: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Space:
    """`data` holds keys of the `data` block. If they name other data, the space's own block is set aside."""
    if isinstance(space, Mapping):
        name, beside, values = "space", None, copy.deepcopy(dict(space))
    else:
        path = SHIPPED.get(str(space), Path(space).expanduser())
        if not path.is_file():
            raise unknown("space", space, SHIPPED)
        name, beside = path.stem, path.parent
        with within(str(space)), path.open("rb") as file:
            values = parse_yaml(file.read(MAX_BYTES + 1))
    with within(name if beside is None else str(space)):
        if not isinstance(values, dict):
            raise BadInput("a space is a mapping with at least the key 'methods'")
        values["data"] = _data_block(values.get("data"), dict(data or {}), beside)
        for key, value in (overrides or {}).items():
            _override(values, key, value)
        return Space.parse(name, values, beside)


def _data_block(own: Any, given: dict[str, Any], beside: Path | None) -> dict[str, Any]:
    own = locate(own) if isinstance(own, str) else own or {}
    if not isinstance(own, dict):
        raise BadInput("data: give a name, a path or a mapping")
    if own.get("name") is not None and ("path" in given or given.get("name", own["name"]) != own["name"]):
        own = {key: own[key] for key in own.keys() & {"split_seed"}}
    elif "name" in given and "name" not in own:
        own = {}
    for key in ("path", "edges"):  # a space's files lie beside it
        if beside and isinstance(own.get(key), str) and own[key] != "knn":
            own[key] = str(beside / Path(own[key]).expanduser())
    block = own | given
    return block if block.keys() & {"name", "path"} else {"name": next(iter(CATALOG)), **block}


def _override(values: dict[str, Any], key: str, value: Any) -> None:
    """`threshold`, `data.KEY`, `METHOD.KEY`, or `*.KEY` for every method."""
    head, dot, last = key.removeprefix("methods.").rpartition(".")
    methods = values.get("methods")
    if not dot:
        values[key] = value
    elif head == "data" and isinstance(values["data"], dict):
        values["data"][last] = value
    elif isinstance(methods, dict) and (head in methods or head == "*"):
        for name in methods if head == "*" else [head]:
            if isinstance(methods[name] or {}, dict):
                methods[name] = {**(methods[name] or {}), last: value}
    else:
        known = ["data", *(methods if isinstance(methods, dict) else []), *SpaceFile.model_fields]
        raise unknown("--set target", head, dict.fromkeys(known))
