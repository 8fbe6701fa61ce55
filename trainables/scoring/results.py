"""A trial's metrics, by seed and split."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, RootModel, model_serializer, model_validator

from trainables.base.arrays import Array
from trainables.base.errors import unknown

HeldOut = Literal["val", "test"]
HELD_OUT: tuple[HeldOut, HeldOut] = ("val", "test")


class Result(BaseModel):
    """One seed's metrics on one split. It is stored flat, as `{"seed": 0, "split": "val", "auroc": 0.8}`."""

    seed: int
    split: HeldOut
    metrics: dict[str, float]  # NaN where a metric is undefined

    @classmethod
    def of(cls, seed: int, split: HeldOut, measured: Mapping[str, Array]) -> "Result":
        """From what a `Panel` measured."""
        return cls(seed=seed, split=split, metrics={name: float(value[0]) for name, value in measured.items()})

    @model_validator(mode="before")
    @classmethod
    def _from_flat(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if "metrics" in stored:
            return stored
        metrics = {k: math.nan if value is None else value for k, value in stored.items() if k not in ("seed", "split")}
        return {"seed": stored.get("seed", 0), "split": stored["split"], "metrics": metrics}

    @model_serializer
    def _flat(self) -> dict[str, Any]:
        return {"seed": self.seed, "split": self.split, **self.metrics}

    def __getitem__(self, metric: str) -> float:
        if metric not in self.metrics:
            raise unknown("metric", metric, self.metrics)
        return self.metrics[metric]


class Results(RootModel[list[Result]]):
    """Every seed's results. A metric that was not measured is an error, and not a NaN.

    Under cross-fitting a trial has one validation figure, on the rows of all its seeds together. Each seed's
    validation result repeats it, so the mean over seeds is the trial's figure on either split.
    """

    root: list[Result] = []

    def __iter__(self) -> Iterator[Result]:  # type: ignore[override]
        return iter(self.root)

    def __len__(self) -> int:
        return len(self.root)

    @property
    def metrics(self) -> list[str]:
        """The names of all that was measured."""
        return list(self.root[0].metrics) if self.root else []

    @property
    def seeds(self) -> list[int]:
        """The seeds that have results."""
        return sorted({result.seed for result in self.root})

    def on(self, split: str) -> list[Result]:
        """Each seed's result on `val` or `test`."""
        if split not in HELD_OUT:
            raise unknown("split", split, HELD_OUT)
        return [result for result in self.root if result.split == split]

    def values(self, split: str, metric: str) -> list[float]:
        """One for each seed."""
        return [result[metric] for result in self.on(split)]

    def mean(self, split: str, metric: str) -> float:
        """Over seeds; NaN if no seed finished."""
        values = self.values(split, metric)
        return sum(values) / len(values) if values else math.nan
