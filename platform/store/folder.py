"""Reading a run folder. `trials/` is the record; everything else in it is derived from that."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from platform.store.records import FORMAT, RunInfo, Trial
from trainables.base.errors import BadInput
from trainables.base.saving import UNFINISHED
from trainables.jobs.job import PREDICTIONS
from trainables.scoring.predictions import Split, read_split

RECIPE, TREES = "fitted/recipe.json", "fitted/trees.json"
TRIAL, AUDIT = "trial.json", "audit.json"


class DamagedTrial(Exception):
    pass


def read_versioned(file: Path, kind: str) -> dict[str, Any]:
    """The JSON that heads a run or a model, if this release can read it."""
    try:
        content = json.loads(file.read_bytes())
        newer = content["format"] > FORMAT
    except OSError:
        raise BadInput(f"{file.parent} is not a {kind} folder: it has no readable {file.name}") from None
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{file} is damaged") from None
    if newer:
        raise BadInput(f"{file} has format {content['format']}, newer than {FORMAT}. Upgrade fairsweep")
    return content


@dataclass
class Run:
    path: Path
    info: RunInfo
    trials: dict[str, Trial] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)  # with causes

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        path = Path(path).expanduser()
        content = read_versioned(path / "run.json", "run")
        try:
            run = cls(path, RunInfo(**content))
        except ValueError:
            raise BadInput(f"{path / 'run.json'} is damaged") from None
        for folder in sorted(path.glob("trials/*/")):
            if not folder.name.startswith(UNFINISHED):
                run._read_trial(folder)
        return run

    def _read_trial(self, folder: Path) -> None:
        try:
            trial = Trial.model_validate_json((folder / TRIAL).read_bytes())
            if cut := [name for name, size in trial.sizes.items() if (folder / name).stat().st_size != size]:
                self.damaged[folder.name] = f"{cut[0]} is not whole"
            else:
                self.trials[folder.name] = trial
        except OSError as error:
            self.damaged[folder.name] = f"{Path(error.filename).name} cannot be read"
        except ValueError:
            self.damaged[folder.name] = f"{TRIAL} is damaged"

    def verify(self, trial: str) -> bool:
        """Read a trial's files in full. If they have changed, it is set aside."""
        for name, checksum in self.trials[trial].checksums.items():
            if zlib.crc32((self.folder(trial) / name).read_bytes()) != checksum:
                del self.trials[trial]
                self.damaged[trial] = f"{name} is damaged"
                return False
        return True

    def folder(self, trial: str) -> Path:
        return self.path / "trials" / trial

    def split(self, trial: str, split: str) -> Split:
        """A trial's stored predictions. If they are damaged, the trial is set aside."""
        info = self.info
        try:
            file = self.folder(trial) / PREDICTIONS
            return read_split(file, split, info.data["attributes"], info.shape.classes, info.min_group)
        except (OSError, ValueError, KeyError, ArithmeticError):
            self.trials.pop(trial, None)
            self.damaged[trial] = f"{PREDICTIONS} is damaged"
            raise DamagedTrial(trial) from None

    def audit(self, trial: str) -> dict[str, Any] | None:
        try:
            return json.loads((self.folder(trial) / AUDIT).read_bytes())
        except (OSError, ValueError):
            return None

    def config(self, trial: Trial) -> dict[str, Any]:
        keys = self.info.methods[trial.method].keys if trial.method in self.info.methods else []
        return {key: trial.settings[key] for key in keys}

    def results(self) -> pd.DataFrame:
        """A row for each trial, seed and split."""
        rows = []
        for trial in sorted(self.trials.values(), key=lambda trial: trial.name):
            found = {(row["seed"], row["split"]): row for row in trial.results}
            head = {"trial": trial.name, "method": trial.method, "variant": trial.variant}
            config = {f"config.{key}": value for key, value in self.config(trial).items()}
            for seed in range(self.info.space["seeds"]):
                for split in ("val", "test"):
                    state = {"seed": seed, "split": split, "status": trial.status, "seconds": trial.seconds}
                    rows.append(head | state | config | found.get((seed, split), {}))
        return with_config_first(pd.DataFrame(rows), after=7)


def with_config_first(frame: pd.DataFrame, after: int) -> pd.DataFrame:
    """Gather the settings' columns, and give each one type though methods may differ in it."""
    config = [name for name in frame if name.startswith("config.")]
    mixed = [name for name in config if len(set(map(type, frame[name].dropna()))) > 1]
    rest = [name for name in frame if name not in config]
    return frame.astype(dict.fromkeys(mixed, "str"))[rest[:after] + config + rest[after:]]
