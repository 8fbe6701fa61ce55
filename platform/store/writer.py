"""Writing a run folder. One sweep holds it at a time, and a trial appears whole or not at all."""

import hashlib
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

from platform.store.folder import AUDIT, TRIAL, Run
from platform.store.records import RunInfo, Trial
from trainables.base.errors import BadInput
from trainables.base.saving import UNFINISHED, parquet_bytes, write_folder, write_whole
from trainables.jobs.job import Job

LOCK = ".lock"
RESULTS_SECONDS = 5  # at least, between two writings of results.parquet while a sweep runs


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


def identity(info: RunInfo) -> dict[str, Any]:
    """What must be the same for a sweep to go on in a folder: all but the budget and the files' places."""
    space = {key: value for key, value in info.space.items() if key not in ("trials", "audit", "data")}
    ignored = ("path", "edges")
    return space | {
        "the data": info.data["fingerprint"],
        "data": {key: value for key, value in info.space["data"].items() if key not in ignored},
        "the split": info.data["split_fingerprint"],
        "the edges": info.data["edges"],
        "a method's code": {name: method.source for name, method in info.methods.items()},
    }


def _check(path: Path, info: RunInfo) -> Run | None:
    if not (path / "run.json").exists():
        if path.exists() and (not path.is_dir() or any(not _ours(entry.name) for entry in path.iterdir())):
            raise BadInput(f"{path} exists and is not a run folder. Choose another --out")
        return None
    run = Run.open(path)
    ours, theirs = identity(info), identity(run.info)
    if differences := [key for key in ours if digest(ours[key]) != digest(theirs.get(key))]:
        raise BadInput(f"{path} holds another run, which differs in: {', '.join(differences)}. Choose another --out")
    return run


def _ours(name: str) -> bool:
    return name == LOCK or name.startswith(UNFINISHED)


@contextmanager
def hold(path: Path, info: RunInfo) -> Iterator["Writer"]:
    """Start a run or go on with it. Nothing is touched if the folder holds anything else."""
    _check(path, info)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(path / LOCK, blocking=False, mode=0o600)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another sweep is running in {path}. Wait for it, or choose another --out") from None
    except OSError as error:
        raise BadInput(f"cannot write to {path}: {error.strerror}. Choose another --out") from None
    try:
        run = _check(path, info) or Run(path, info)
        path.chmod(0o700)
        run.info = info
        for name in list(run.trials):
            run.verify(name)
        write_whole(path / "run.json", info.model_dump_json(indent=1))
        for name in ("trials", "fitted", "checkpoints", "tune"):
            (path / name).mkdir(mode=0o700, exist_ok=True)
        writer = Writer(run)
        writer.clear_leftovers()
        yield writer
    finally:
        lock.release()


class Writer:
    def __init__(self, run: Run) -> None:
        self.run, self.path = run, run.path
        self._due = time.monotonic() + RESULTS_SECONDS

    def clear_leftovers(self) -> None:
        """Of a sweep that was killed: half-written files, and the checkpoints of jobs that it had just finished."""
        for leftover in [*self.path.glob(f"{UNFINISHED}*"), *self.path.glob(f"*/{UNFINISHED}*")]:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        finished = {name for name, trial in self.run.trials.items() if trial.status != "stopped"}
        for checkpoint in self.path.glob("checkpoints/*.safetensors"):
            job = checkpoint.stem.rpartition("-")[0]
            if job in finished or self.parent(job).exists():
                checkpoint.unlink()

    def save_trial(self, trial: Trial, files: Mapping[str, bytes]) -> None:
        trial.sizes = {name: len(content) for name, content in files.items()}
        trial.checksums = {name: zlib.crc32(content) for name, content in files.items()}
        write_folder(self.run.folder(trial.name), {**files, TRIAL: trial.model_dump_json()})
        self.run.trials[trial.name] = trial
        self.run.damaged.pop(trial.name, None)
        if time.monotonic() > self._due:
            self.save_results()

    def save_audit(self, trial: str, details: dict[str, Any]) -> None:
        write_whole(self.run.folder(trial) / AUDIT, json.dumps(details))

    def save_results(self) -> None:
        start = time.monotonic()
        table = pa.Table.from_pandas(self.run.results(), preserve_index=False)
        write_whole(self.path / "results.parquet", parquet_bytes(table))
        self._due = time.monotonic() + max(RESULTS_SECONDS, 200 * (time.monotonic() - start))

    def parent(self, name: str) -> Path:
        return self.path / "fitted" / f"{name}.safetensors"

    def checkpoint(self, job: Job) -> Path:
        return self.path / "checkpoints" / f"{job.name}-{digest(job.settings)}.safetensors"
