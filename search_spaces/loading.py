"""From a space's name or file, and the command line's overrides, to a checked `Space`."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from search_spaces.schema import Space, SpaceFile
from search_spaces.syntax import MAX_BYTES, parse_yaml
from trainables.base.errors import BadInput, unknown, within
from trainables.data.catalog import CATALOG, has_literature_protocol, locate
from trainables.data.spec import named_arrays
from trainables.methods.registry import METHODS
from trainables.scoring.rule import AUTO, Rule

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def load_space(
    space: str | Path | Mapping[str, Any],
    data: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    sources: Sequence[Mapping[str, Any]] = (),
) -> Space:
    """Read and check a space.

    Args:
        space: A shipped space's name, a file, or the keys themselves.
        data: Keys of the `data` block. If they name other data, the space's own block is set aside.
        overrides: As `--set` gives them.
        sources: The `name` or `path` of each data set that is to replace the space's own.
    """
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
        values["data"] = _data_blocks(values.get("data"), sources, dict(data or {}), beside)
        for key, value in (overrides or {}).items():
            _override(values, key, value, beside)
        given, objectives = overrides or {}, values.get("objectives")
        if given.get("threshold", AUTO) != AUTO and "objectives" not in given and isinstance(objectives, list):
            with within("threshold"):
                values["objectives"] = Rule.parse(given["threshold"]).suited(list(map(str, objectives)))
        return Space.parse(name, values, beside)


def _data_blocks(
    own: Any, sources: Sequence[Mapping[str, Any]], columns: dict[str, Any], beside: Path | None
) -> list[dict[str, Any]]:
    """A block for each data set. Where files and named sets are mixed, the column options are the files'."""
    blocks = [_as_block(block) for block in (own if isinstance(own, list) else [own])]
    if not blocks:
        raise BadInput("data: the list is empty")
    pairs = [(_block_for(source, blocks), dict(source)) for source in sources] or [(block, {}) for block in blocks]
    is_file = ["path" in (source or block) for block, source in pairs]
    found = [
        _data_block(dict(block), source | columns if file or not any(is_file) else source, beside)
        for (block, source), file in zip(pairs, is_file, strict=True)
    ]
    if sources or not columns:
        return found
    # An option such as --label can make two of the space's own blocks the same.
    return [block for place, block in enumerate(found) if block not in found[:place]]


def _as_block(own: Any) -> dict[str, Any]:
    own = locate(own) if isinstance(own, str) else own or {}
    if not isinstance(own, dict):
        raise BadInput("data: give a name, a path, a mapping, or a list of them")
    return own


def _block_for(source: Mapping[str, Any], blocks: list[dict[str, Any]]) -> dict[str, Any]:
    """The space's block for the same named set, or for a file of the same name; or else its first."""

    def identity(block: Mapping[str, Any]) -> Any:
        return block.get("name") or Path(str(block.get("path"))).name

    return next((block for block in blocks if identity(block) == identity(source)), blocks[0])


def _data_block(own: dict[str, Any], given: dict[str, Any], beside: Path | None) -> dict[str, Any]:
    if own.get("name") is not None and ("path" in given or given.get("name", own["name"]) != own["name"]):
        kept = {"split_seed", "protocol"} if has_literature_protocol(given.get("name")) else {"split_seed"}
        own = {key: own[key] for key in own.keys() & kept}
    elif "name" in given and "name" not in own:
        own = {}
    for key in ("path", "edges"):  # a space's files lie beside it
        if beside and isinstance(own.get(key), str) and own[key] != "knn":
            own[key] = str(beside / Path(own[key]).expanduser())
    if beside and "vectors" in own:
        files = named_arrays(own["vectors"])
        own["vectors"] = {name: str(beside / Path(str(file)).expanduser()) for name, file in files.items()}
    block = own | given
    return block if block.keys() & {"name", "path"} else {"name": next(iter(CATALOG)), **block}


def _override(values: dict[str, Any], key: str, value: Any, beside: Path | None) -> None:
    """`threshold`, `data.KEY`, `METHOD.KEY`, or `*.KEY` for every method that has the key."""
    head, dot, last = key.removeprefix("methods.").rpartition(".")
    methods = values.get("methods")
    if key == "data":
        values[key] = _data_blocks(value, (), {}, beside)
    elif not dot:
        values[key] = value
    elif head == "data":
        values["data"] = [block | {last: value} for block in values["data"]]
    elif isinstance(methods, dict) and (head in methods or head == "*"):
        for name in _entries_with_key(methods, last) if head == "*" else [head]:
            if isinstance(methods[name] or {}, dict):
                methods[name] = {**(methods[name] or {}), last: value}
    else:
        known = ["data", *(methods if isinstance(methods, dict) else []), *SpaceFile.model_fields]
        raise unknown("--set target", head, dict.fromkeys(known))


def _entries_with_key(methods: dict[str, Any], key: str) -> list[str]:
    """All but the built-in methods that lack this setting. If none is left, all of them, so that it is refused."""

    def lacks_key(name: str, block: Any) -> bool:
        method = str(block.get("method", name)) if isinstance(block, dict) else name
        return method in METHODS and key not in METHODS[method][1].model_fields

    return [name for name, block in methods.items() if not lacks_key(name, block)] or list(methods)
