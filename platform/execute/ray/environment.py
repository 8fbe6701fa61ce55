"""Changes environment variables for a while, in a process where Ray's own threads may be reading them.

They read whenever Ray opens a connection. A new name makes the C library move its list of variables, and a thread
that is walking the old list crashes the process. So a name is added before Ray starts, or for Python alone.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from unittest import mock


@contextmanager
def variables(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Set these variables, or unset those that are None, and put them back afterwards.

    No other variable is touched, where `mock.patch.dict` would empty the environment and build it again.
    """
    before = {name: os.environ.get(name) for name in changes}
    _apply(changes)
    try:
        yield
    finally:
        _apply(before)


@contextmanager
def python_variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set these in `os.environ` alone, which is safe while Ray runs. C code and new processes do not see them."""
    with ExitStack() as stack:
        with mock.patch("os.putenv"):
            stack.enter_context(variables(values))
        yield


def _apply(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
