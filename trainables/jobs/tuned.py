"""What the last checkpoint of a trial in a user's own Tuner holds. It is all that a run folder needs of it."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from trainables.jobs.job import WEIGHTS

RECORD = "trial.json"


class TunedRecord(BaseModel):
    """How the trial was trained."""

    method: str
    keys: list[str]  # those of its config
    settings: dict[str, Any]  # all of them
    seeds: int
    threshold: str
    data: str  # its `checksum`


class TunedTrial(NamedTuple):
    """A trial that trained to its end."""

    record: TunedRecord
    weights: bytes

    def save(self, folder: Path) -> None:
        """Write it into a checkpoint's folder."""
        (folder / RECORD).write_text(self.record.model_dump_json(), "utf-8")
        (folder / WEIGHTS).write_bytes(self.weights)

    @classmethod
    def read(cls, folder: Path) -> "TunedTrial | None":
        """From a checkpoint's folder; None if the trial had not ended."""
        if not (folder / RECORD).exists():
            return None
        return cls(TunedRecord.model_validate_json((folder / RECORD).read_bytes()), (folder / WEIGHTS).read_bytes())
