"""Writing a run folder. One sweep holds it at a time, and a trial appears whole or not at all."""

import json
import shutil
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from platform.console import err
from platform.store.continuing import fitting, placed
from platform.store.fitted import is_damaged
from platform.store.folder import AUDIT, RUN, TRIAL, Run, read_run_file, read_trials
from platform.store.migration import rewrite_format_1
from platform.store.records import FORMAT, RunFile, RunInfo, Trial
from platform.store.weights import ENCODER, with_encoder_apart
from search_spaces.schema import Space
from trainables.base.digest import digest
from trainables.base.errors import BadInput
from trainables.base.saving import UNFINISHED, parquet_bytes, restore_replaced, write_folder, write_whole
from trainables.jobs.job import Job

LOCK = ".lock"
RESULTS_SECONDS = 5  # at least, between two writings of results.parquet while a sweep runs


def is_held(path: Path) -> bool:
    """Whether a sweep is running in this folder."""
    if not (path / LOCK).exists():
        return False
    try:
        with FileLock(path / LOCK, blocking=False, mode=0o600):
            return False
    except Timeout:
        return True
    except OSError:  # another user's folder
        return False


def _earlier_run(path: Path) -> RunFile | None:
    if (path / RUN).exists():
        return read_run_file(path)
    if path.exists() and (not path.is_dir() or any(not _ours(entry.name) for entry in path.iterdir())):
        raise BadInput(f"{path} exists and is not a run folder. Choose another --out")
    return None


def _ours(name: str) -> bool:
    return name == LOCK or name.startswith(UNFINISHED)


@contextmanager
def hold(path: Path, folds: list[RunInfo], space: Space) -> Iterator["Writer"]:
    """Start a run or go on with it. Nothing is touched if the folder holds anything that it cannot go on from."""
    placed(folds, _earlier_run(path), path)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(path / LOCK, timeout=0.5, mode=0o600)  # `is_held` takes it for an instant
        lock.acquire()
    except Timeout:
        raise BadInput(f"another sweep is running in {path}. Wait for it, or choose another --out") from None
    except OSError as error:
        raise BadInput(f"cannot write to {path}: {error.strerror}. Choose another --out") from None
    try:
        path.chmod(0o700)
        yield _begin(path, folds, space)
    finally:
        lock.release()


def _begin(path: Path, folds: list[RunInfo], space: Space) -> "Writer":
    earlier = _earlier_run(path)
    run = Run(path, placed(folds, earlier, path), own=space.own_metrics)
    file = RunFile.of(run.infos)
    if earlier:
        restore_replaced(path / "trials")
        stored, run.damaged = read_trials(path, earlier)
        rewrite_format_1(path, stored)
        kept = fitting(stored, run.infos, space, earlier)
        run.admit([trial.with_changes(status="stopped") if trial.worth_retrying else trial for trial in kept])
        for name in list(run.trials):
            run.verify(name)
        keys = {info.key for info in run.infos}
        file.folds_left_out = [info for info in [*earlier.folds, *earlier.folds_left_out] if info.key not in keys]
        file.trials_left_out = sorted(set(stored) - {trial.name for trial in kept})
    write_whole(path / RUN, file.model_dump_json(indent=1))
    for name in ("trials", "fitted", "checkpoints", "tune"):
        (path / name).mkdir(mode=0o700, exist_ok=True)
    writer = Writer(run, set(file.trials_left_out))
    writer.clear_leftovers()
    return writer


class Writer:
    """Adds to a run, on disk and in memory. `left_out` names the trials of earlier spaces, which must stay."""

    def __init__(self, run: Run, left_out: set[str]) -> None:
        self.run, self.path, self.left_out = run, run.path, left_out
        self._due = time.monotonic() + RESULTS_SECONDS

    def clear_leftovers(self) -> None:
        """Of a sweep that was killed: half-written files, the checkpoints of finished jobs, and damaged files."""
        for leftover in [*self.path.glob(f"{UNFINISHED}*"), *self.path.glob(f"*/{UNFINISHED}*")]:
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
        finished = {name for name, trial in self.run.trials.items() if trial.status != "stopped"}
        for checkpoint in self.path.glob("checkpoints/*.safetensors"):
            job = checkpoint.stem.rpartition("-")[0]
            if job in finished or self.parent(job).exists():
                checkpoint.unlink()
        for file in filter(is_damaged, [*self.path.glob("fitted/*"), *self.path.glob("checkpoints/*")]):
            err.print(f"Warning: {file} is damaged, and is made again where it is needed")
            file.unlink()

    def save_trial(self, trial: Trial, files: Mapping[str, bytes]) -> Trial:
        """Store a trial with its files, in place of any that has its name. Returns it as it is stored."""
        files, folder = with_encoder_apart(files), self.run.folder(trial.name)
        trial = trial.with_changes(
            format=FORMAT,
            sizes={name: len(content) for name, content in files.items()},
            checksums={name: zlib.crc32(content) for name, content in files.items()},
        )
        write_folder(folder, {**files, TRIAL: trial.model_dump_json()}, self._twins(trial, files))
        trial = self.run.add(self.run.completed(trial))
        self.run.damaged.pop(trial.name, None)
        if time.monotonic() > self._due:
            self.save_results()
        return trial

    def _twins(self, trial: Trial, files: Mapping[str, bytes]) -> dict[str, Path]:
        """Another trial's file of the very same shared encoder."""
        if ENCODER not in files:
            return {}
        alike = (
            other for other in self.run.trials.values() if other.checksums.get(ENCODER) == trial.checksums[ENCODER]
        )
        twin = next((self.run.folder(other.name) / ENCODER for other in alike), None)
        return {ENCODER: twin} if twin and twin.exists() and twin.read_bytes() == files[ENCODER] else {}

    def save_audit(self, trial: str, found: dict[str, Any]) -> None:
        """Store what the audit of a trial found."""
        write_whole(self.run.folder(trial) / AUDIT, json.dumps(found))

    def save_results(self) -> None:
        """Write `results.parquet` afresh."""
        start = time.monotonic()
        table = pa.Table.from_pandas(self.run.results(), preserve_index=False)
        write_whole(self.path / "results.parquet", parquet_bytes(table))
        self._due = time.monotonic() + max(RESULTS_SECONDS, 200 * (time.monotonic() - start))

    def parent(self, name: str) -> Path:
        """Where the weights of a `ParentJob` are."""
        return self.path / "fitted" / f"{name}.safetensors"

    def checkpoint(self, job: Job) -> Path:
        """Where the job's unfinished state is."""
        key = digest([job.settings, job.seeds, job.method.code_digest(job.settings)])
        return self.path / "checkpoints" / f"{job.name}-{key}.safetensors"
