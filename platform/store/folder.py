"""Reading a run folder. `trials/` is the record; everything else in it is derived from that."""

import json
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from platform.console import err
from platform.store.migration import migrated_run, migrated_trial
from platform.store.own_metrics import usable_metrics
from platform.store.records import FORMAT, RunFile, RunInfo, Trial
from platform.store.redeciding import decided_again, needs_deciding
from search_spaces.schema import CONSTANT, check_objectives
from trainables.base.errors import BadInput, listing, unknown, within
from trainables.base.saving import UNFINISHED
from trainables.jobs.job import PREDICTIONS
from trainables.metrics.names import gaps_among, is_own, metric, require_measurable, sign
from trainables.metrics.own import OwnMetric, own_names
from trainables.scoring.predictions import read_split
from trainables.scoring.results import HELD_OUT, HeldOut, Results
from trainables.scoring.rule import Rule
from trainables.scoring.splits import Split, Splits, decided, measure
from trainables.scoring.usefulness import why_useless
from trainables.training.adjusting import Adjusters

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
        return RunFile(**migrated_run(content))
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
            trial = Trial(**migrated_trial(content, file))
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
    own: Sequence[OwnMetric] = ()  # the user's metrics, which are measured from the stored scores

    @classmethod
    def open(
        cls,
        path: str | Path,
        objectives: Sequence[str] | None = None,
        threshold: str | float | None = None,
        named: Sequence[str] = (),
        own: Sequence[OwnMetric] | None = None,
    ) -> "Run":
        """Read a run folder, finished or not. Nothing is trained, and nothing is written.

        Args:
            path: The folder.
            objectives: Judge the trials by these, and not by the space's.
            threshold: Make every decision again from the stored scores under this rule, and not the space's.
            named: Metrics of the user's own to measure, beside the space's and any among `objectives`.
            own: Loaded ones, in place of all those.
        """
        path = Path(path).expanduser()
        file = read_run_file(path)
        trials, damaged = read_trials(path, file)
        named = own_names([*(objectives or ()), *named])
        own = usable_metrics(file.own_metrics, named) if own is None else own
        infos = [_judged_by(_with_only(info, own), objectives, threshold) for info in file.folds]
        if not objectives and (lost := [n for n in file.objectives if is_own(n) and n not in infos[0].objectives]):
            err.print(f"Warning: without {listing(lost)}, the objectives are {listing(infos[0].objectives)}")
        run, left_out = cls(path, infos, damaged=damaged, own=own), set(file.trials_left_out)
        if named and (constant := trials.get(f"{file.prefix}{CONSTANT}")):
            with suppress(DamagedTrial):
                run._stored_split(constant, "val").panel.check_own_metrics()
        run.admit([trial for name, trial in trials.items() if name not in left_out])
        return run

    def admit(self, trials: Sequence[Trial]) -> None:
        """Take in stored trials, with their figures under this run's rule. One that lacks seeds is unfinished."""
        infos, adjusters = {info.key: info for info in self.infos}, Adjusters()
        for trial in sorted(trials, key=lambda trial: trial.method != CONSTANT):  # the others are judged by it
            if (info := infos.get((trial.dataset, trial.fold))) is None:
                continue
            if trial.status == "ok" and len(trial.results.seeds) < info.space.seeds:
                trial = trial.with_changes(status="stopped", results=Results())
            self.trials[trial.name] = trial
            with suppress(DamagedTrial):
                if trial.status == "ok" and needs_deciding(trial, info):
                    trial = decided_again(trial, info, self._stored_splits(trial), adjusters)
                else:
                    trial = self.completed(trial)
                self.add(trial)

    def completed(self, trial: Trial) -> Trial:
        """With the metrics that it does not store: those that are newer than it is, and those that the run defines."""
        if trial.status == "ok" and (trial.format < FORMAT or self.own or self.info_of(trial).rule.cost_ratio):
            return trial.with_changes(results=measure(self._stored_splits(trial), trial.results))
        return trial

    def add(self, trial: Trial) -> Trial:
        """Hold a trial, with its verdict on whether it is useless. Returns it as it is held."""
        if trial.status == "ok" and trial.method != CONSTANT:
            values = {name: trial.mean("val", name) for name in trial.metrics}
            trial = trial.with_changes(useless=self.why_useless(trial, values, self.info_of(trial).objectives))
        self.trials[trial.name] = trial
        return trial

    def why_useless(self, trial: Trial, values: Mapping[str, float], judged_by: Sequence[str]) -> str | None:
        """Why a model of this trial with these validation figures is useless; None if it is not."""
        info = self.info_of(trial)
        shape, constant = info.shape, self.trials.get(f"{info.prefix}{CONSTANT}")
        if shape.classes:
            share = min(info.space.seeds, shape.parts) / shape.parts
            share *= info.data.splits["train" if shape.cross_fitted else "val"] / info.data.splits["train"]
            return why_useless(values, judged_by, [share * n for n in shape.effective_counts or shape.class_counts])
        rmse = constant.mean("val", "rmse") if constant and constant.status == "ok" else shape.label_scale
        return why_useless(values, judged_by, [], rmse, single_draw=trial.settings.get("prediction") == "sample")

    def why_none_is_useful(self, trials: Sequence[Trial]) -> str:
        """What is wrong with the best of these trials, and what may help."""
        skill = "auroc" if self.info.shape.classes else "rmse"
        best = min(trials, key=lambda trial: sign(skill) * trial.mean("val", skill))
        if cause := self.why_useless(best, {skill: best.mean("val", skill)}, [skill]):
            remedy = (
                "Sweep with a looser bound" if best.bound else "Check the label and the features, or train for longer"
            )
            return f"The best is {best.name}, and {cause}. {remedy}"
        if best.bound and self.info.rule.goal == "balanced_accuracy":
            return f"{best.name} ranks the rows well, but meets its bound only by guessing. Sweep with a looser one"
        return f"{best.name} ranks the rows well, but {self.why_decisions_fail}"

    @property
    def why_decisions_fail(self) -> str:
        """The words, with a remedy, for a model whose scores are useful and whose decisions are not."""
        rule, start = self.info.rule, "its decisions are no better than a guess"
        if self.info.shape.classes > 2 or rule.goal == "balanced_accuracy":
            return f"{start}. Go by the scores, with --objectives auroc,eo_ks"
        reads_decisions = any(metric(name).reads == "decisions" for name in self.info.objectives)
        objectives = " --objectives balanced_accuracy,eo_max" if reads_decisions else ""
        return f"under the rule {rule} {start}. Try --threshold balanced_accuracy{objectives}"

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
        if trial not in self.trials:
            raise DamagedTrial(trial)
        record = self.trials[trial]
        if needs_deciding(record, self.info_of(record)):
            return decided(self._stored_split(record, split, with_evidence=True), record.decisions)
        return self._stored_split(record, split)

    def _stored_splits(self, trial: Trial) -> Splits:
        return {split: self._stored_split(trial, split, with_evidence=True) for split in HELD_OUT}

    def _stored_split(self, trial: Trial, split: HeldOut, with_evidence: bool = False) -> Split:
        info, file = self.info_of(trial), self.folder(trial.name) / PREDICTIONS
        try:
            seeds, attributes = trial.results.seeds, info.data.attributes
            found = read_split(file, split, seeds, info.shape, attributes, info.min_group, with_evidence)
            return replace(found, panel=replace(found.panel, cost_ratio=info.rule.cost_ratio, own=self.own))
        except (OSError, ValueError, KeyError, ArithmeticError):
            self.trials.pop(trial.name, None)
            self.damaged.setdefault(trial.name, f"{PREDICTIONS} is damaged")
            raise DamagedTrial(trial.name) from None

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
            for seed in range(self.info.space.seeds):
                for split in HELD_OUT:
                    place = {"dataset": trial.dataset, "fold": trial.fold, "seed": seed, "split": split}
                    state = {"status": trial.status, "seconds": trial.seconds}
                    rows.append(head | place | state | config | found.get((seed, split), {}))
        return with_config_first(pd.DataFrame(rows), after=9)


def _with_only(info: RunInfo, own: Sequence[OwnMetric]) -> RunInfo:
    """An objective of the user's own that is not among these gives way to the usual one of its kind."""
    usable = {found.name: found.code.source for found in own}
    kept = [name for name in info.objectives if not is_own(name) or name in usable]
    of_decisions = not kept or metric(kept[0]).reads == "decisions"
    usual = [info.rule.metric, "eo_max"] if of_decisions else ["auroc", "eo_ks"]
    accuracy, gap = usual if info.shape.classes else ["rmse", "eddi_cont"]
    if info.objectives[0] not in kept:
        kept = list(dict.fromkeys([accuracy, *kept]))
    return info.model_copy(update={"objectives": kept if gaps_among(kept) else [*kept, gap], "own_metrics": usable})


def _judged_by(info: RunInfo, objectives: Sequence[str] | None, threshold: str | float | None) -> RunInfo:
    space: dict[str, Any] = {}
    rule = info.rule
    if threshold is not None:
        with within("--threshold"):
            rule = Rule.parse(threshold)
            rule.for_risks(info.shape)
        space["threshold"] = str(rule)
        objectives = objectives or (rule.suited(info.objectives) if rule != info.rule else None)
    if objectives:
        with within("--objectives"):
            check_objectives(list(objectives), rule)
            for name in objectives:
                require_measurable(name, info.shape, list(info.data.attributes))
        space["objectives"] = list(objectives)
    return info.model_copy(
        update={"space": info.space.model_copy(update=space), "objectives": list(objectives or info.objectives)}
    )


def with_config_first(frame: pd.DataFrame, after: int) -> pd.DataFrame:
    """Gather the settings' columns, and give each one type though methods may differ in it."""
    config = [name for name in frame if name.startswith("config.")]
    mixed = [name for name in config if len(set(map(type, frame[name].dropna()))) > 1]
    rest = [name for name in frame if name not in config]
    return frame.astype(dict.fromkeys(mixed, "str"))[rest[:after] + config + rest[after:]]
