"""Reading a run folder. `trials/` is the record; everything else in it is derived from that."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from platform.store.migration import migrated_run, migrated_trial
from platform.store.records import FORMAT, RunFile, RunInfo, Trial
from search_spaces.schema import CONSTANT, check_objectives
from trainables.base.errors import BadInput, unknown, within
from trainables.base.saving import UNFINISHED
from trainables.jobs.job import PREDICTIONS
from trainables.metrics.names import require_measurable
from trainables.scoring.deciding import Splits, decide, measure
from trainables.scoring.predictions import Split, read_split
from trainables.scoring.results import HELD_OUT, HeldOut, Results
from trainables.scoring.rule import Rule

RECIPE, TREES = "recipe.json", "trees.json"
RUN, TRIAL, AUDIT = "run.json", "trial.json", "audit.json"


class DamagedTrial(Exception):
    """A trial's files cannot be read. It has been set aside, and is named in `Run.damaged`."""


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


def read_run_file(folder: Path) -> RunFile:
    """The folder's `run.json`, of any format."""
    content = read_versioned(folder / RUN, "run")
    try:
        return RunFile(**(migrated_run(content) if content["format"] == 1 else content))
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{folder / RUN} is damaged") from None


def read_trials(path: Path, file: RunFile) -> tuple[dict[str, Trial], dict[str, str]]:
    """Every trial on disk, as it is stored; and the names of the damaged ones, with their causes."""
    trials, damaged = {}, {}
    for folder in sorted(path.glob("trials/*/")):
        if folder.name.startswith(UNFINISHED):
            continue
        try:
            content = json.loads((folder / TRIAL).read_bytes())
            trial = Trial(**(content if "format" in content else migrated_trial(content, file)))
            if cut := [name for name, size in trial.sizes.items() if (folder / name).stat().st_size != size]:
                damaged[folder.name] = f"{cut[0]} is not whole"
            else:
                trials[folder.name] = trial
        except OSError as error:
            damaged[folder.name] = f"{Path(error.filename).name} cannot be read"
        except (ValueError, KeyError, TypeError):
            damaged[folder.name] = f"{TRIAL} is damaged"
    return trials, damaged


@dataclass
class Run:
    """The trials of one or more folds. Their names differ across folds, and `folds` gives each as a run of its own."""

    path: Path
    infos: list[RunInfo]
    trials: dict[str, Trial] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)  # with causes

    @classmethod
    def open(
        cls, path: str | Path, objectives: Sequence[str] | None = None, threshold: str | float | None = None
    ) -> "Run":
        """Read a run folder, finished or not. Nothing is trained, and nothing is written.

        Args:
            path: The folder.
            objectives: Judge the trials by these, and not by the space's.
            threshold: Make every decision again from the stored scores under this rule, and not the space's.
        """
        path = Path(path).expanduser()
        file = read_run_file(path)
        trials, damaged = read_trials(path, file)
        run = cls(path, [_judged_by(info, objectives, threshold) for info in file.folds], damaged=damaged)
        left_out = set(file.trials_left_out)
        run.admit([trial for name, trial in trials.items() if name not in left_out])
        return run

    def admit(self, trials: Sequence[Trial]) -> None:
        """Take in stored trials, with their figures under this run's rule. One that lacks seeds is unfinished."""
        infos = {info.key: info for info in self.infos}
        for trial in trials:
            if (info := infos.get((trial.dataset, trial.fold))) is None:
                continue
            self.trials[trial.name] = trial
            if trial.status != "ok":
                continue
            if len(trial.results.seeds) < info.space["seeds"]:
                self.trials[trial.name] = trial.with_changes(status="stopped", results=Results())
            elif trial.format < FORMAT or self._needs_deciding(trial):
                with suppress(DamagedTrial):
                    self.trials[trial.name] = trial.with_changes(
                        results=measure(self.splits(trial.name), trial.results)
                    )

    @property
    def info(self) -> RunInfo:
        """That of the first fold."""
        return self.infos[0]

    @property
    def folds(self) -> list["Run"]:
        """A run for each data set and fold, in the space's order."""
        if len(self.infos) == 1:
            return [self]
        trials: dict[tuple[str, int], dict[str, Trial]] = {info.key: {} for info in self.infos}
        for name, trial in self.trials.items():
            trials[trial.dataset, trial.fold][name] = trial
        return [replace(self, infos=[info], trials=trials[info.key]) for info in self.infos]

    @property
    def datasets(self) -> dict[str, list["Run"]]:
        """Each data set's folds."""
        found: dict[str, list[Run]] = {}
        for fold in self.folds:
            found.setdefault(fold.info.data_name, []).append(fold)
        return found

    def dataset(self, name: str) -> list["Run"]:
        """The folds of the data set that a user names."""
        datasets = self.datasets
        if name not in datasets:
            raise unknown("data set", name, datasets)
        return datasets[name]

    def info_of(self, trial: Trial) -> RunInfo:
        """That of the trial's fold."""
        return next(info for info in self.infos if info.key == (trial.dataset, trial.fold))

    def folder(self, trial: str) -> Path:
        """Where a trial's files are."""
        return self.path / "trials" / trial

    def fitted(self, name: str, info: RunInfo | None = None) -> Path:
        """Where a fold's `RECIPE` or `TREES` is; by default the first fold's."""
        return self.path / "fitted" / f"{(info or self.info).prefix}{name}"

    def verify(self, trial: str) -> bool:
        """Read a trial's files in full. If they have changed, it is set aside."""
        for name, checksum in self.trials[trial].checksums.items():
            if zlib.crc32((self.folder(trial) / name).read_bytes()) != checksum:
                del self.trials[trial]
                self.damaged[trial] = f"{name} is damaged"
                return False
        return True

    def split(self, trial: str, split: HeldOut) -> Split:
        """A trial's stored scores on one split, with decisions under this run's rule. Raises `DamagedTrial`."""
        if trial in self.trials and self._needs_deciding(self.trials[trial]):
            return self.splits(trial)[split]
        return self._stored_split(trial, split)

    def splits(self, trial: str) -> Splits:
        """Likewise on both splits."""
        stored = {split: self._stored_split(trial, split) for split in HELD_OUT}
        record = self.trials[trial]
        return decide(stored, self.info_of(record).rule, record.bound) if self._needs_deciding(record) else stored

    def _needs_deciding(self, trial: Trial) -> bool:
        return trial.method != CONSTANT and Rule.parse(trial.threshold) != self.info_of(trial).rule

    def _stored_split(self, trial: str, split: HeldOut) -> Split:
        try:
            info, file = self.info_of(self.trials[trial]), self.folder(trial) / PREDICTIONS
            pooled = split == "val" and info.shape.cross_fitted
            return read_split(file, split, info.data["attributes"], info.shape.classes, info.min_group, pooled)
        except (OSError, ValueError, KeyError, ArithmeticError):
            self.trials.pop(trial, None)
            self.damaged.setdefault(trial, f"{PREDICTIONS} is damaged")
            raise DamagedTrial(trial) from None

    def audit(self, trial: str) -> dict[str, Any] | None:
        """What the audit of a knee found, if there was one."""
        try:
            return json.loads((self.folder(trial) / AUDIT).read_bytes())
        except (OSError, ValueError):
            return None

    def config(self, trial: Trial) -> dict[str, Any]:
        """The trial's values of the settings that the space names. One that holds other settings comes as JSON."""
        method = self.info_of(trial).methods.get(trial.method)
        values = {key: trial.settings[key] for key in method.keys} if method else {}
        return {key: json.dumps(value) if isinstance(value, dict) else value for key, value in values.items()}

    def results(self) -> pd.DataFrame:
        """A row for each trial, seed and split."""
        rows = []
        for trial in sorted(self.trials.values(), key=lambda trial: trial.name):
            found = {(result.seed, result.split): result.metrics for result in trial.results}
            head = {"trial": trial.name, "method": trial.method, "variant": trial.variant}
            config = {f"config.{key}": value for key, value in self.config(trial).items()}
            for seed in range(self.info.space["seeds"]):
                for split in HELD_OUT:
                    place = {"dataset": trial.dataset, "fold": trial.fold, "seed": seed, "split": split}
                    state = {"status": trial.status, "seconds": trial.seconds}
                    rows.append(head | place | state | config | found.get((seed, split), {}))
        return with_config_first(pd.DataFrame(rows), after=9)


def _judged_by(info: RunInfo, objectives: Sequence[str] | None, threshold: str | float | None) -> RunInfo:
    space = dict(info.space)
    if threshold is not None:
        with within("--threshold"):
            space["threshold"] = str(Rule.parse(threshold))
    if objectives:
        with within("--objectives"):
            check_objectives(list(objectives))
            for name in objectives:
                require_measurable(name, info.shape, list(info.data["attributes"]))
        space["objectives"] = list(objectives)
    return info.model_copy(update={"space": space, "objectives": list(objectives or info.objectives)})


def with_config_first(frame: pd.DataFrame, after: int) -> pd.DataFrame:
    """Gather the settings' columns, and give each one type though methods may differ in it."""
    config = [name for name in frame if name.startswith("config.")]
    mixed = [name for name in config if len(set(map(type, frame[name].dropna()))) > 1]
    rest = [name for name in frame if name not in config]
    return frame.astype(dict.fromkeys(mixed, "str"))[rest[:after] + config + rest[after:]]
