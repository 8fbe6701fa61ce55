"""What a search knows of a trial."""

from typing import Any, NamedTuple

Params = dict[str, Any]  # the values of the searched settings


class Observation(NamedTuple):
    """A trial that has ended."""

    params: Params
    costs: list[float] | None  # its objectives on validation, each lower when better; None if it failed
