"""What comes back from a worker."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trainables.scoring.calibration import Calibration
from trainables.scoring.results import Results
from trainables.scoring.rule import Bound


@dataclass(frozen=True)
class Outcome:
    """A job's result; or, while `checkpoint` is set, how far it has come."""

    error: str | None = None
    out_of_memory: Literal["gpu", "main"] | None = None  # which memory ran out, if that is the error
    pruned: str | None = None  # why it was stopped half-way; `results` then has the first seed's validation figures
    seconds: float = 0.0
    results: Results = field(default_factory=Results)
    calibrations: list[Calibration] = field(default_factory=list)  # one for each seed
    bound: Bound | None = None  # under which the threshold was chosen
    audit: dict[str, Any] | None = None  # what an audit found, as JSON
    files: dict[str, bytes] = field(default_factory=dict)
    curves: list[dict[str, float]] = field(default_factory=list)
    checkpoint: bytes | None = None
    device: str = "cpu"  # where it really ran
    unbatched_because: str | None = None  # why the seeds trained one by one, if they were meant to train together

    @property
    def details(self) -> dict[str, Any]:
        """The `results` and `calibrations` as plain lists of dicts, to print or to make a data frame of."""
        return {"results": self.results.model_dump(), "calibrations": [c.model_dump() for c in self.calibrations]}
