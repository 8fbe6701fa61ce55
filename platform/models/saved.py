"""A model folder: JSON and safetensors, and no pickle."""

import zlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError

from platform.store.folder import read_versioned
from platform.store.migration import migrated_model
from platform.store.records import FORMAT
from trainables.base.errors import BadInput
from trainables.base.user_code import UserCode, network_names
from trainables.data.recipe import Recipe
from trainables.jobs.job import WEIGHTS
from trainables.methods.registry import MethodRef
from trainables.metrics.constraints import Constraint
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Adjustment
from trainables.scoring.thresholds import Decider
from trainables.shape import Shape
from trainables.training.backend import weights_from_bytes

MODEL, MODEL_TREES, CODE, CARD = "model.json", "trees.json", "method.py", "CARD.md"


class SavedMember(BaseModel):
    """What a `FittedModel` holds beside its weights and its threshold. `seeds` names those weights."""

    seeds: list[int]
    calibration: Calibration | None
    adjustment: Adjustment | None = None


class SavedModel(BaseModel):
    """One fitted model. Only a model of an earlier format has several `members`, and decides on their mean."""

    format: int = FORMAT
    trial: str
    method: str
    settings: dict[str, Any]
    boosted_estimator: str | None = None  # the class that took the place of its encoder's trees
    reads_attribute: bool
    data_name: str = ""
    fingerprint: str
    set_options: dict[str, Any] = {}  # with which a named data set was read, and its name
    min_group: int
    cost_ratio: float | None = None  # of the rule under which it was picked
    own_metrics: dict[str, str | None] = {}  # the text of each of the user's own, which only `evaluate` runs
    shape: Shape
    recipe: Recipe
    members: list[SavedMember]
    decider: Decider
    decision: str = ""  # the same in words, with how it was set
    objectives: list[str] = []  # by which it was chosen
    metrics: dict[str, dict[str, tuple[float | None, ...]]]  # by split: value, low, high
    constraints: list[Constraint] = []  # under which it was picked
    verdicts: dict[str, str] = {}  # on each of them, from the test rows
    checksums: dict[str, int] = {}  # the CRC-32 of the files that scoring needs

    @classmethod
    def open(cls, folder: Path) -> "SavedModel":
        """Read a model's `model.json`."""
        content = read_versioned(folder / MODEL, "model")
        try:
            if content["format"] < FORMAT:
                content = migrated_model(content, weights_from_bytes((folder / WEIGHTS).read_bytes()))
            return cls(**content)
        except (OSError, SafetensorError):
            raise BadInput(f"the model in {folder} is damaged: {WEIGHTS} cannot be read") from None
        except (ValueError, KeyError):
            raise BadInput(f"{folder / MODEL} is damaged") from None

    def read(self, folder: Path, name: str) -> bytes:
        """One of the model's other files. Raises `ValueError` if it is not what `pick` wrote."""
        content = (folder / name).read_bytes()
        if self.checksums.get(name, zlib.crc32(content)) != zlib.crc32(content):
            raise ValueError(f"{name} has changed")
        return content

    def method_in(self, folder: Path) -> MethodRef:
        """The model's method, with any code of a user's that its folder holds. Nothing is run yet."""
        names = network_names(self.settings)
        if self.boosted_estimator:
            names.append(self.boosted_estimator)
        networks = [UserCode(name, _text(folder / UserCode(name).network_file)) for name in names]
        return MethodRef(self.method, _text(folder / CODE), tuple(networks))


def _text(path: Path) -> str | None:
    return path.read_text("utf-8") if path.exists() else None
