"""The Tune Trainable: the only module here that imports Ray."""

import os
import time
from typing import Any

import ray
from ray import tune

from trainables.base.gpu import GpuCheck, check_gpu
from trainables.base.process import become_worker
from trainables.jobs.job import Job
from trainables.trial import StudyRunner

IDLE_SECONDS = 0.05


class TakeOnce:
    """Carries something large inside a config or a result. Once taken, Tune's history holds an empty box."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def take(self) -> Any:
        """The content, the first time; None after that."""
        content, self.content = self.content, None
        return content

    def __deepcopy__(self, memo: object) -> "TakeOnce":
        return self

    def __repr__(self) -> str:
        return "TakeOnce"


class JobTrainable(tune.Trainable):
    """Each step works on the job for a while. When the job is done it idles, and so keeps its actor warm."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        """Each trial asks for what its job needs. Tune reuses an actor only for an equal request."""
        return tune.PlacementGroupFactory([config["resources"]]) if "resources" in config else None

    def setup(self, config: dict[str, Any], folds: dict[str, Any], slice_seconds: float) -> None:  # type: ignore[override]
        """`folds` has a reference to each fold's data in the object store. Only what a job needs is fetched."""
        self.unreported_gpu: GpuCheck | None = check_gpu() if ray.get_gpu_ids() else None
        self.device = "cuda" if self.unreported_gpu and self.unreported_gpu.works else "cpu"
        self.runner = self.make_runner(folds)
        self.slice_seconds = slice_seconds
        self.reset_config(config)

    def make_runner(self, folds: dict[str, Any]) -> Any:
        """What does this actor's jobs."""
        become_worker()
        return StudyRunner(lambda fold: ray.get(folds[fold]), self.device)

    def reset_config(self, config: dict[str, Any]) -> bool:
        """Take on the next trial's job."""
        self.job: Job | None = config["job"].take()
        return True

    def step(self) -> dict[str, Any]:
        """Reports what the GPU check found, once; after that, each outcome with the worker that made it."""
        if self.unreported_gpu:
            gpu, self.unreported_gpu = self.unreported_gpu, None
            return {"outcome": TakeOnce(None), "gpu": gpu}
        if self.job is None:
            time.sleep(IDLE_SECONDS)
            return {"outcome": TakeOnce(None)}
        outcome = self.runner.advance(self.job, self.slice_seconds)
        if outcome.checkpoint is None:
            self.job = None
        worker = {"node": ray.get_runtime_context().get_node_id()[:8], "pid": os.getpid(), "gpus": ray.get_gpu_ids()}
        return {"outcome": TakeOnce((outcome, worker))}
