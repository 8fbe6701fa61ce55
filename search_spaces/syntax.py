"""YAML as a space is written in it, and the `--set` overrides."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from trainables.base.errors import BadInput
from trainables.base.text import decode

MAX_BYTES = 1 << 18
MAX_DEPTH = 16
MAX_NODES = 20_000


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars: `1e-3` is a number, and `no`, `10:30` and `2020-01-01` are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise BadInput(f"key '{twice}' appears twice, near line {node.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,100}",
    "float": r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Loader.add_constructor("tag:yaml.org,2002:merge", lambda _, node: node.value)


def parse_yaml(text: str | bytes) -> Any:
    if len(text) > MAX_BYTES:
        raise BadInput(f"a space may have at most {MAX_BYTES:,} bytes")
    try:
        if isinstance(text, bytes):
            text = decode(text)
        _check_size(text)
        return _copied(yaml.load(text, _Loader))
    except BadInput:
        raise
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise BadInput(f"not valid YAML: {' '.join(str(error).split())[:300]}") from None


def _check_size(text: str) -> None:
    """Refuse deep nesting, and aliases that expand without bound, before anything is built."""
    total = 0
    open_nodes: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor] = MAX_NODES  # until it closes, an alias of it would be endless
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH or total > MAX_NODES:
            raise BadInput(f"a space may have at most {MAX_NODES:,} values, nested {MAX_DEPTH} deep")


def _copied(value: Any) -> Any:
    """With text keys, and no parts shared through aliases, so that an override changes one place."""
    if isinstance(value, dict):
        return {str(key): _copied(item) for key, item in value.items()}
    if not isinstance(value, list | str | int | float | None):
        raise BadInput(f"a space holds only text, numbers, lists and mappings, not {type(value).__name__}")
    return [_copied(item) for item in value] if isinstance(value, list) else value


def parse_override(text: str) -> tuple[str, Any]:
    """`cicfm.lam=3` as a key and a value."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise BadInput(f"--set takes KEY=VALUE, as in cicfm.lam=3, not '{text[:80]}'")
    return key.strip(), parse_yaml(value)
