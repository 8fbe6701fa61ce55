"""Ray Tune's Trainables: one for each method, for a user's own Tuner, and one for a sweep's jobs.

This is the only module here that imports Ray.
"""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import ray
from ray import tune

from trainables.base.errors import BadInput
from trainables.base.gpu import GpuCheck, check_gpu
from trainables.base.process import become_worker
from trainables.data.dataset import Dataset
from trainables.jobs.job import WEIGHTS, Job, TrialJob
from trainables.jobs.outcome import Outcome
from trainables.jobs.tuned import TunedRecord, TunedTrial
from trainables.methods.registry import MethodRef
from trainables.scoring.rule import DEFAULT_RULE
from trainables.trial import StudyRunner

IDLE_SECONDS = 0.05
STAGES = 4  # the steps of a network's trial in a user's Tuner
STATE = "state.safetensors"


class RunnerTrainable(tune.Trainable):
    """An actor that keeps one runner for all its trials, on the GPU that Tune gave it if that works."""

    def choose_device(self) -> GpuCheck | None:
        """Set `device`. Returns what the check of the GPU found, if the actor has one."""
        gpu = check_gpu() if ray.get_gpu_ids() else None
        self.device = "cuda" if gpu and gpu.works else "cpu"
        return gpu

    def new_runner(self, fetch: Callable[[str], Dataset], shared: Path | None = None) -> StudyRunner:
        """The arguments are those of `StudyRunner`."""
        become_worker()
        return StudyRunner(fetch, self.device, shared)


class MethodTrainable(RunnerTrainable):
    """Trains one method in your own `tune.Tuner`. The config is the method's settings.

    A network takes four steps. Each trains all the seeds for a quarter of what follows the warm-up, and reports the
    validation metrics of the weights that would be kept. Any other method takes one step. No test figure is reported.
    Give the arguments with `tune.with_parameters`.

    Args:
        data: What `platform.data.load` returned.
        seeds: How many each trial trains. Four cover every part of the validation rows.
        threshold: The rule that turns scores into decisions, as in a space.
    """

    method: ClassVar[MethodRef]

    def setup(
        self, config: dict[str, Any], data: Dataset | None = None, seeds: int = 4, threshold: str = str(DEFAULT_RULE)
    ) -> None:
        """See the class."""
        if not isinstance(data, Dataset):
            raise BadInput("give the data as tune.with_parameters(TRAINABLE, data=platform.data.load(...))")
        if (gpu := self.choose_device()) and not gpu.works:
            print(gpu)
        self._data, self._checksum, self._seeds, self._threshold = data, data.checksum(), seeds, str(threshold)
        # The experiment's trials on this machine have their folders side by side.
        self._runner = self.new_runner(lambda _: data, Path(self.logdir).parent / f"shared-{self._checksum}")
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        """Take on another trial."""
        self._values = dict(config)
        self._job: TrialJob | None = None
        self._state: bytes | None = None
        self._ended: TunedTrial | None = None
        return True

    def step(self) -> dict[str, Any]:
        """Train one stage, and return the validation metrics with what the method logs, such as `xi` and `lam`."""
        self._job = job = self._job or self._new_job()
        outcome = self._runner.advance(job, math.inf)
        if outcome.error:
            raise RuntimeError(outcome.error)
        self._state = outcome.checkpoint
        if self._state is None:
            record = TunedRecord(
                method=job.method.name,
                keys=list(self._values),
                settings=job.settings,
                seeds=self._seeds,
                threshold=self._threshold,
                data=self._checksum,
            )
            self._ended = TunedTrial(record, outcome.files[WEIGHTS])
        metrics = {name: outcome.results.mean("val", name) for name in outcome.results.on("val")[0].metrics}
        return _latest_logs(outcome) | metrics | {"done": self._state is None}

    def _new_job(self) -> TrialJob:
        method = self.method.with_networks([self._values])
        settings = method.settings(self._values, self._data.shape)
        settings.check(self._data.shape)
        job = self._runner.job(method, settings.model_dump(mode="json"), range(self._seeds), self._threshold)
        return replace(job, stages=STAGES, checkpoint=self._state)

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """The state of training or, at its end, the weights. It holds no rows, and no pickle of ours."""
        if self._ended:
            self._ended.save(Path(checkpoint_dir))
        elif self._state:
            Path(checkpoint_dir, STATE).write_bytes(self._state)

    def load_checkpoint(self, checkpoint_dir: Any) -> None:
        """Go on from that state."""
        state = Path(checkpoint_dir, STATE)
        self._job, self._state = None, state.read_bytes() if state.exists() else None


def _latest_logs(outcome: Outcome) -> dict[str, float]:
    """The mean over the seeds of each one's last point on its learning curves."""
    latest = list({point["seed"]: point for point in outcome.curves}.values())
    names = [name for point in latest[:1] for name in point if name != "seed"]
    return {name: sum(point[name] for point in latest) / len(latest) for name in names}


def trainable_for(method: str) -> type[MethodTrainable]:
    """The Trainable of any method.

    Args:
        method: A built-in name such as `"mmd"`, or `module:Class` for your own.
    """
    name = method.rpartition(":")[2].title().replace("_", "")
    return type(f"{name}Trainable", (MethodTrainable,), {"method": MethodRef.find(method)})


class CicfmTrainable(MethodTrainable):
    """CI-CFM, with settings such as `lam`, `warmup` and `ema_beta`. See `MethodTrainable`."""

    method = MethodRef("cicfm")


class SifairTrainable(MethodTrainable):
    """SI-Fair, with settings such as `eps0` and `sigma`. See `MethodTrainable`."""

    method = MethodRef("sifair")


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


class JobTrainable(RunnerTrainable):
    """A sweep's own. Each step works on the job for a while. Once that is done it idles, to keep its actor warm."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        """Each trial asks for what its job needs. Tune reuses an actor only for an equal request."""
        return tune.PlacementGroupFactory([config["resources"]]) if "resources" in config else None

    def setup(self, config: dict[str, Any], folds: dict[str, Any], slice_seconds: float) -> None:  # type: ignore[override]
        """`folds` has a reference to each fold's data in the object store. Only what a job needs is fetched."""
        self.unreported_gpu = self.choose_device()
        self.runner = self.make_runner(folds)
        self.slice_seconds = slice_seconds
        self.reset_config(config)

    def make_runner(self, folds: dict[str, Any]) -> Any:
        """What does this actor's jobs."""
        return self.new_runner(lambda fold: ray.get(folds[fold]))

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
