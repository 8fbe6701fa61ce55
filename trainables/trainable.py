"""The Tune Trainable: the only module here that imports Ray."""

import os
import time
from typing import Any

import ray
from ray import tune

from trainables.base.process import become_worker
from trainables.data.dataset import Dataset
from trainables.jobs.job import Job

IDLE_SECONDS = 0.05


class TakeOnce:
    """Carries something large inside a config or a result. Once taken, Tune's history holds an empty box."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def take(self) -> Any:
        content, self.content = self.content, None
        return content

    def __deepcopy__(self, memo: object) -> "TakeOnce":
        return self

    def __repr__(self) -> str:
        return "TakeOnce"


class JobTrainable(tune.Trainable):
    """Each step works on the job for a while. When the job is done it idles, and so keeps its actor warm."""

    def setup(self, config: dict[str, Any], data: Dataset, slice_seconds: float) -> None:  # type: ignore[override]
        self.runner = self.make_runner(data)
        self.slice_seconds = slice_seconds
        self.reset_config(config)

    def make_runner(self, data: Dataset) -> Any:
        become_worker()
        import torch

        from trainables.trial import Runner

        return Runner(data, "cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu")

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.job: Job | None = config["job"].take()
        return True

    def step(self) -> dict[str, Any]:
        if self.job is None:
            time.sleep(IDLE_SECONDS)
            return {"outcome": TakeOnce(None)}
        outcome = self.runner.advance(self.job, self.slice_seconds)
        if outcome.checkpoint is None:
            self.job = None
        worker = {"node": ray.get_runtime_context().get_node_id()[:8], "pid": os.getpid(), "gpus": ray.get_gpu_ids()}
        return {"outcome": TakeOnce((outcome, worker))}
