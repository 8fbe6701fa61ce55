"""Where and for how long a sweep runs. None of this changes a trial's result."""

import math
import os
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trainables.base.errors import BadInput, unknown

EXECUTORS = ("auto", "local", "ray")
TRACKERS = ("mlflow", "wandb")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]+(?:\.[0-9]+)?) ?(?:([smhd])[a-z]* ?|$)"


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `90s`, `15m` or `1h30m`."""
    text = text.strip().lower()
    if len(text) > 40 or "ms" in text or not re.fullmatch(f"(?:{_PART})+", text):
        raise BadInput(f"--max-time takes a duration such as 90s, 15m or 1h30m, not '{text[:40]}'")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


def _is_callback(given: object) -> bool:
    return "ray.tune" in sys.modules and isinstance(given, sys.modules["ray.tune"].Callback)


@dataclass
class Options:
    """The arguments of `platform.sweep.run` that have these names."""

    out: str | Path | None = None
    address: str | None = None
    cpus: int | None = None
    gpus_per_trial: float | None = None
    max_time: str | float | None = None
    dashboard: bool = False
    executor: str = "auto"
    track: Sequence[str] = ()
    callbacks: Sequence[Any] = ()
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.cpus is not None and self.cpus < 1:
            raise BadInput("--cpus must be 1 or more")
        if self.gpus_per_trial is not None and not 0 <= self.gpus_per_trial <= 1:
            raise BadInput("--gpus-per-trial must be from 0 to 1: a trial uses one GPU at most")
        if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:  # submitted as a job, so the cluster is meant
            self.address = self.address or "auto"
        if self.executor not in EXECUTORS:
            raise unknown("executor", self.executor, EXECUTORS)
        self.track = [self.track] if isinstance(self.track, str) else list(dict.fromkeys(self.track))
        for name in self.track:
            if name not in TRACKERS:
                raise unknown("tracker", name, TRACKERS)
            if not find_spec(name):
                raise BadInput(f'{name} is not installed. In the checkout, run: pip install ".[{name}]"')
        if not isinstance(self.callbacks, Sequence) or not all(map(_is_callback, self.callbacks)):
            raise BadInput("callbacks must be a list of ray.tune.Callback objects")
        self._needs_ray = bool(self.address or self.dashboard or self.track or self.callbacks)
        if self.executor == "local" and self._needs_ray:
            raise BadInput("--address, --dashboard, --track and callbacks need Ray, and not --executor local")
        self.deadline = self.started + (math.inf if self.max_time is None else parse_duration(str(self.max_time)))

    @property
    def may_run_locally(self) -> bool:
        """Whether the executor is ours to choose: nothing asks for Ray, and the caller has not started one."""
        ray_is_up = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        return self.executor == "auto" and not (self._needs_ray or self.gpus_per_trial or ray_is_up)
