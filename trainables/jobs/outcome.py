"""What comes back from a worker."""

import errno
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Decision
from trainables.scoring.results import Results

OUT_OF_MEMORY, WORKER_DIED = "out of memory", "its worker died"  # errors that begin so may not come again
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


def may_pass(error: str | None) -> bool:
    """Whether a job, or its parent, failed through the machine's state and not through its own settings or code."""
    own = re.sub(r"^(its shared \S+ failed: )+", "", error or "")
    return own.startswith((OUT_OF_MEMORY, WORKER_DIED, *(f"OSError: [Errno {number}]" for number in SHORTAGES)))


@dataclass(frozen=True)
class Outcome:
    """A job's result; or, while `checkpoint` is set, how far it has come."""

    error: str | None = None
    out_of_memory: Literal["gpu", "main"] | None = None  # which memory ran out, if that is the error
    pruned: str | None = None  # why it was stopped half-way; `results` then has the first seed's validation figures
    seconds: float = 0.0
    results: Results = field(default_factory=Results)
    calibrations: list[Calibration] = field(default_factory=list)  # one for each seed
    decisions: list[Decision] = field(default_factory=list)  # likewise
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
