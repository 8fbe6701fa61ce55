"""The error that users can fix, and the wording that helps them to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


class BadInput(ValueError):
    """Something that the user gave cannot be used. Commands print the message and exit with 2."""


class Failure(RuntimeError):
    """The input was fine, but the work could not be done. Commands print the message and exit with 1."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first few names with commas between them, and how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def and_list(items: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def unknown(kind: str, name: object, known: Iterable[str]) -> BadInput:
    """The error for a name that is not among `known`, with the nearest one that is."""
    known = list(known)
    shown = str(name)[:80]
    near = get_close_matches(shown.casefold(), known, n=1, cutoff=0.5)
    hint = f"Did you mean '{near[0]}'? " if near else ""
    return BadInput(f"unknown {kind} '{shown}'. {hint}Choose from: {listing(known, 30)}")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where any bad input raised inside was found."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build a pydantic model, or say in one line what is wrong with `values`."""
    for key in values:
        if key not in model.model_fields:
            raise unknown("key", key, model.model_fields)
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise BadInput(cause) from None
        given = "" if first["type"] == "missing" else f" (got {str(first['input'])[:80]!r})"
        raise BadInput(f"{first['loc'][0]}: {cause}{given}") from None
