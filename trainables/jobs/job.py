"""What goes to a worker, and what comes back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trainables.methods.registry import MethodRef
from trainables.scoring.rule import Rule

WEIGHTS, PREDICTIONS = "weights.safetensors", "predictions.parquet"


@dataclass(frozen=True)
class Job:
    """A `trial` trains and scores; a `parent` only trains; an `audit` examines a finished trial."""

    kind: Literal["trial", "parent", "audit"]
    name: str
    method: MethodRef
    settings: dict[str, Any]
    seeds: tuple[int, ...]
    rule: Rule = field(default_factory=lambda: Rule("f1"))
    parents: tuple[bytes, ...] = ()  # the weights of each seed's parent
    saved: bytes | None = None  # a checkpoint to go on from; for an audit, the trial's weights


@dataclass(frozen=True)
class Outcome:
    """A job's result; or, while `checkpoint` is set, how far it has come."""

    error: str | None = None
    seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)  # JSON: results by seed and split, calibrations
    files: dict[str, bytes] = field(default_factory=dict)
    curves: list[dict[str, float]] = field(default_factory=list)
    checkpoint: bytes | None = None
