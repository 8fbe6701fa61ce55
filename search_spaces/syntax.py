"""YAML as a space is written in it, and the `--set` overrides."""

from typing import Any

from ruamel.yaml import YAML, AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarNode
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError

from trainables.base.errors import BadInput
from trainables.base.text import decode

MAX_BYTES = 1 << 18
MAX_DEPTH = 16
MAX_NODES = 20_000


class _Constructor(SafeConstructor):
    """The library reads `2020-01-01`, `2019_2020` and `=` as YAML 1.1 does. In YAML 1.2 they are text."""

    def construct_whole_number(self, node: ScalarNode) -> int | str:
        """A whole number, unless it has an underscore."""
        return str(node.value) if "_" in node.value else self.construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_whole_number)
for _tag in ("timestamp", "value", "merge"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def _reader() -> YAML:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    return reader


def parse_yaml(text: str | bytes) -> Any:
    """Read YAML 1.2, in which `1e-3` is a number and `no` and `10:30` are text. Anything wrong is `BadInput`."""
    if len(text) > MAX_BYTES:
        raise BadInput(f"a space may have at most {MAX_BYTES:,} bytes")
    if isinstance(text, bytes):
        text = decode(text)
    try:
        _check_size(text)
        return _copied(_reader().load(text))
    except BadInput:
        raise
    except DuplicateKeyError as error:
        key = str(error.problem).split('"')[1]
        raise BadInput(f"key '{key}' appears twice, near line {error.problem_mark.line + 1}") from None
    except (YAMLError, ValueError, LookupError, AttributeError, TypeError, AssertionError) as error:
        raise BadInput(f"not valid YAML: {' '.join(str(error).split())[:300]}") from None


def _check_size(text: str) -> None:
    """Refuse deep nesting, and aliases that expand without bound, before anything is built."""
    total = 0
    open_nodes: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in _reader().parse(text):
        if isinstance(event, CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor] = MAX_NODES  # until it closes, an alias of it would be endless
        elif isinstance(event, CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, AliasEvent) else 1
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
