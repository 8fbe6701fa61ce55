"""Trainables that train nothing, and so need no torch. Each outcome's `error` says what its job was given."""

import json
import os
import time
from pathlib import Path
from unittest import mock

import ray

from trainables.base.gpu import GpuCheck
from trainables.jobs.outcome import Outcome
from trainables.trainable import JobTrainable


class Sleeper(JobTrainable):
    """Has a working card. `lstm-0001` fits in memory only when it has all of it."""

    seconds = 0.3

    def setup(self, config, **arguments):
        self.share = config["resources"]["GPU"]
        with mock.patch("trainables.trainable.check_gpu", lambda: GpuCheck(True, "a logical card")):
            super().setup(config, **arguments)

    def make_runner(self, folds):
        return self

    def advance(self, job, seconds):
        start = time.time()
        time.sleep(self.seconds)
        if job.name == "lstm-0001" and self.share < 1:
            return Outcome(error="out of memory", out_of_memory="gpu")
        given = {"share": self.share, "cards": len(ray.get_gpu_ids()), "start": start, "end": time.time()}
        return Outcome(error=json.dumps(given), device=self.device)


class SlowToStart(Sleeper):
    """Every actor but the first starts only after the first has ended several jobs."""

    seconds = 0.02

    def setup(self, config, **arguments):
        try:
            Path(os.environ["HOME"], "first actor").touch(exist_ok=False)
        except FileExistsError:
            time.sleep(2)
        super().setup(config, **arguments)
