"""Timing a process, and loading data as a sweep does."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset
from trainables.data.prepare import prepare
from trainables.trees.shared import Trees

SPLITS = tuple(map(int, os.environ.get("SPLITS", "0 1 2").split()))  # develop on seeds from 100 up


class Timing(NamedTuple):
    seconds: float
    gib: float  # the peak resident memory of that one process
    began: float  # by the wall clock

    def until(self, file: Path) -> float:
        return file.stat().st_mtime - self.began

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gib:.2f} GiB"


def python(*arguments: object, expect: int = 0, **environment: str) -> Timing:
    """From process start to exit."""
    began = time.time()
    with tempfile.TemporaryFile() as log:
        line = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(line, stdout=log, stderr=log, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != expect:
            log.seek(0)
            raise RuntimeError(f"{line} failed:\n{log.read().decode()[-3000:]}")
    return Timing(time.time() - began, usage.ru_maxrss / 2**20, began)


def command(name: str, *arguments: object, expect: int = 0, **environment: str) -> Timing:
    return python("-m", f"platform.{name}", *arguments, expect=expect, **environment)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def dataset(name: str, graph: bool = False, trees: bool = False, **options: Any) -> Dataset:
    data = prepare(load_cohort(data_spec({"name": name} | options)), graph)[0]
    return Trees.fit(data).attach(data) if trees else data
