"""The user's own metrics that a run or a model names. Opening its folder runs no code that is new to this user."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from platform.console import err
from trainables.base.errors import BadInput
from trainables.base.user_code import UserCode
from trainables.data.sources.fetch import cache_folder
from trainables.metrics.own import OwnMetric


def trust_mark(code: UserCode) -> Path:
    """The file which says that this user has run this code."""
    return cache_folder() / f"trusted-{hashlib.sha256((code.source or code.name).encode()).hexdigest()}"


def is_trusted(code: UserCode) -> bool:
    """Whether this user has run this code before, or has it at hand under the same name."""
    return trust_mark(code).exists() or bool(code.source and UserCode.find(code.name) == code)


def usable_metrics(stored: Mapping[str, str | None], named: Sequence[str], trust_code: bool = False) -> list[OwnMetric]:
    """Those that the user has `named` just now, and those `stored` that may run. A warning names any other.

    A named metric comes from its file as that is today, if the file is at hand.
    """
    found = []
    for name in dict.fromkeys([*stored, *named]):
        code = UserCode(name, stored.get(name))
        may_run = name in stored and (trust_code or is_trusted(code))
        if name in named:
            found.append(OwnMetric.load(code) if may_run and not UserCode.find(name).source else OwnMetric.find(name))
            continue
        try:
            if not may_run:
                raise BadInput(f"you have not run its code. Put its {name.partition(':')[0]}.py in the working folder")
            found.append(OwnMetric.load(code))
        except BadInput as error:
            err.print(f"Warning: metric {name} is left out: {error}")
    return found
