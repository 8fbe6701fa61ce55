"""The largest inputs that are read. Each is far above real use."""

from trainables.base.errors import BadInput

LIMITS = {
    "bytes of text": 2 << 30,
    "rows": 50_000_000,
    "columns": 10_000,
    "numbers in a vector": 10_000,
    "cells": 1_000_000_000,
    "sensitive attributes": 16,
    "groups": 100,
    "classes": 100,
}


def within_limit(what: str, count: int, advice: str = "") -> None:
    """Raise `BadInput` if there are more of `what`, a key of `LIMITS`, than we read."""
    if count > LIMITS[what]:
        raise BadInput(f"more than the limit of {LIMITS[what]:,} {what}{advice and '. '}{advice}")
