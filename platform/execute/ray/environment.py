"""Changes environment variables for a while, in a process where Ray's own threads may be reading them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def variables(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Set these variables, or unset those that are None, and put them back afterwards.

    No other variable is touched. `mock.patch.dict` would empty the environment and build it again, and a thread
    that calls `getenv` meanwhile can read freed memory.
    """
    before = {name: os.environ.get(name) for name in changes}
    _apply(changes)
    try:
        yield
    finally:
        _apply(before)


def _apply(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
