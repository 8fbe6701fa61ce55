"""What `run.json` and each `trial.json` hold."""

import math
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from trainables.scoring.rule import Bound
from trainables.shape import Shape

FORMAT = 1
MAJORITY = 0.99  # a trial that gives this share of rows one decision only predicts the majority


class MethodInfo(BaseModel):
    method: str
    source: str | None = None  # the text of a user's own method
    keys: list[str]  # the settings that the space names
    searched: list[str]
    unconstrained: bool


class RunInfo(BaseModel):
    format: int = FORMAT
    name: str
    data_name: str
    space: dict[str, Any]
    objectives: list[str]
    methods: dict[str, MethodInfo]
    data: dict[str, Any]  # as `describe --json` prints it
    shape: Shape
    versions: dict[str, str]

    @property
    def min_group(self) -> int:
        return self.space["data"]["min_group"]


class Trial(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="null")

    name: str
    method: str
    index: int = 0  # in its method's search
    variant: str = ""  # the ablation's name
    base: str = ""  # the trial that the ablation changes
    settings: dict[str, Any] = {}
    reads_attribute: bool = False
    bound: Bound | None = None
    status: Literal["ok", "failed", "stopped"] = "stopped"
    error: str | None = None
    seconds: float = 0.0
    clock: float = 0.0  # the sweep's running time when the trial ended
    worker: dict[str, Any] = {}
    results: list[dict[str, Any]] = []  # by seed and split
    calibrations: list[dict[str, Any]] = []
    sizes: dict[str, int] = {}  # of the files beside this one
    checksums: dict[str, int] = {}  # their CRC-32

    def with_changes(self, **changes: Any) -> "Trial":
        return Trial(**self.model_dump() | changes)

    @property
    def searched(self) -> bool:
        """Whether it may be on a front."""
        return self.status == "ok" and not self.variant

    @cached_property
    def metrics(self) -> list[str]:
        return [name for name in self.results[0] if name not in ("seed", "split")] if self.results else []

    def values(self, split: str, metric: str) -> list[float]:
        """One for each seed."""
        found = (row.get(metric) for row in self.results if row["split"] == split)
        return [math.nan if value is None else value for value in found]

    def mean(self, split: str, metric: str) -> float:
        values = self.values(split, metric)
        return sum(values) / len(values) if values else math.nan

    @property
    def majority(self) -> bool:
        return self.mean("val", "majority_share") >= MAJORITY
