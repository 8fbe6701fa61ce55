"""The Tune Trainable: the only module here that imports Ray."""

import os
import time
from typing import Any

import ray
from ray import tune

from trainables.base.process import become_worker
from trainables.jobs.job import Job
from trainables.trial import StudyRunner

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

    def setup(self, config: dict[str, Any], folds: dict[str, Any], slice_seconds: float) -> None:  # type: ignore[override]
        """`folds` has a reference to each fold's data in the object store. Only what a job needs is fetched."""
        self.runner = self.make_runner(folds)
        self.slice_seconds = slice_seconds
        self.reset_config(config)

    def make_runner(self, folds: dict[str, Any]) -> Any:
        """What does this actor's jobs."""
        become_worker()
        return StudyRunner(lambda fold: ray.get(folds[fold]), "cuda" if ray.get_gpu_ids() and _has_cuda() else "cpu")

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


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
