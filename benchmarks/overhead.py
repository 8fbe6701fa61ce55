"""What Ray, Optuna and the store add after start-up, beside a bare loop over the same trials of about 2 s."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.common import command, dataset, scratch
from platform.execute.ray.connection import ONE_THREAD
from platform.store.folder import Run
from trainables.base.process import become_worker
from trainables.trial import Runner

ROUNDS, TRIALS, SKIPPED, STEPS = 3, 24, 4, 300


@cache
def _runner() -> Runner:
    become_worker()
    return Runner(dataset("simulation", trees=True), "cpu")


def _bare(settings: dict[str, Any]) -> float:
    _runner().train("cicfm", 3, **settings)
    return time.monotonic()


def _pace(ends: list[float]) -> float:
    return float(np.ptp(sorted(ends)[SKIPPED - 1 :]) / (len(ends) - SKIPPED))


def main() -> None:
    """The two take turns, since the machine's speed drifts."""
    options, paces = [f"--set={text}" for text in (f"cicfm.steps={STEPS}", "audit=false", "ablations={}")], []
    for _ in range(ROUNDS):
        with scratch() as folder:
            command("sweep", "--space", "cicfm_pareto", "--trials", TRIALS, *options, "--out", folder)
            trials = [trial for trial in Run.open(folder).trials.values() if trial.method == "cicfm"]
        with mock.patch.dict(os.environ, ONE_THREAD), ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            bare = _pace(list(pool.map(_bare, [trial.settings for trial in trials])))
        paces.append((_pace([trial.clock for trial in trials]), bare))
    ours, bare = np.mean(paces, 0)
    each = ", ".join(f"{ours / bare - 1:+.1%}" for ours, bare in paces)
    print(f"a trial ends every {ours:.3f} s, against {bare:.3f} s bare: {ours / bare - 1:+.1%} ({each})")
