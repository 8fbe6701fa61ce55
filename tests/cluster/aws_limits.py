"""AWS's limits on the strings of a request, read from botocore's service model. Neither it nor moto enforces them."""

import html
import re

# Many of EC2's limits are only in a field's documentation. Each sentence there, with a test of a value against it.
SENTENCES = {
    r"(?:Up to|maximum of) (\d+) (?:ASCII |Unicode )?characters": lambda value, most: len(value) <= int(most),
    r"Up to \d+ (ASCII) characters": lambda value, _: value.isascii(),
    r"(?:Can't start|May not begin) with (\S+)\.": lambda value, start: not value.startswith(start),
    r"(?:Valid characters:|Allowed characters are) a-z, A-Z, 0-9, spaces, and (\S+)": lambda value, signs: bool(
        re.fullmatch(f"[a-zA-Z0-9 {re.escape(signs)}]*", value)
    ),
}


def broken_limits(shape, value, path=""):
    """A line for each limit that a string anywhere in this value breaks."""
    if shape.type_name == "structure":
        for key, item in value.items():
            yield from broken_limits(shape.members[key], item, f"{path}.{key}")
    elif shape.type_name == "list":
        for item in value:
            yield from broken_limits(shape.member, item, path)
    elif shape.type_name == "string":
        yield from (f"{path} = {value!r}: {limit}" for limit, kept in _limits(shape, value) if not kept)


def _limits(shape, value):
    stated = shape.metadata
    yield "min", len(value) >= stated.get("min", 0)
    yield "max", len(value) <= stated.get("max", len(value))
    yield "pattern", "pattern" not in stated or re.fullmatch(stated["pattern"], value, re.ASCII)
    yield "enum", value in stated.get("enum", [value])
    text = html.unescape(re.sub(r"</?code>", "", shape.documentation).replace("<", " <"))
    found = [(match, holds) for sentence, holds in SENTENCES.items() if (match := re.search(sentence, text))]
    yield f"no test reads these constraints: {text}", found or "Constraints:" not in text
    yield from ((match[0], holds(value, match[1])) for match, holds in found)
