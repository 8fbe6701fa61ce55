"""Where and for how long a sweep runs. None of this changes a trial's result."""

import math
import os
import re
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from trainables.base.errors import BadInput, unknown

EXECUTORS = ("auto", "local", "ray")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]+(?:\.[0-9]+)?) ?(?:([smhd])[a-z]* ?|$)"


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `90s`, `15m` or `1h30m`."""
    text = text.strip().lower()
    if len(text) > 40 or "ms" in text or not re.fullmatch(f"(?:{_PART})+", text):
        raise BadInput(f"--max-time takes a duration such as 90s, 15m or 1h30m, not '{text[:40]}'")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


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
        if self.executor == "local" and (self.address or self.dashboard):
            raise BadInput("--address and --dashboard need Ray, so they cannot go with --executor local")
        self.deadline = self.started + (math.inf if self.max_time is None else parse_duration(str(self.max_time)))

    @property
    def may_run_locally(self) -> bool:
        """Whether the executor is ours to choose: nothing asks for Ray, and the caller has not started one."""
        ray_is_up = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        return self.executor == "auto" and not (self.address or self.dashboard or self.gpus_per_trial or ray_is_up)
