"""The kinds of work that go to a worker."""

import re
from dataclasses import dataclass
from typing import Any

from trainables.base.digest import digest
from trainables.jobs.pruning import Rival
from trainables.methods.registry import MethodRef
from trainables.scoring.rule import DEFAULT_RULE, Rule
from trainables.shape import PARTS, Shape
from trainables.trees.folds import unseen_folds

WEIGHTS, PREDICTIONS = "weights.safetensors", "predictions.parquet"


@dataclass(frozen=True, kw_only=True)
class Job:
    """What every kind of work has."""

    name: str
    method: MethodRef
    settings: dict[str, Any]
    seeds: tuple[int, ...]
    fold: str = ""  # which data set and test fold of a study it works on


@dataclass(frozen=True, kw_only=True)
class TrainingJob(Job):
    """Work that trains, and that can be interrupted."""

    parents: tuple[bytes, ...] = ()  # the weights files of its `parent_jobs`
    checkpoint: bytes | None = None  # to go on from


@dataclass(frozen=True, kw_only=True)
class ParentJob(TrainingJob):
    """Trains a method that several trials build on, such as a graph's backbone."""

    @property
    def title(self) -> str:
        """What a message calls it."""
        return f"shared {self.method.name}"


@dataclass(frozen=True, kw_only=True)
class EncoderJob(ParentJob):
    """Trains one network of a shared encoder. Its `seeds` are a whole round, and it serves those that it can."""

    unseen: tuple[int, ...]  # the folds of the training rows that it leaves out

    @property
    def title(self) -> str:
        """What a message calls it."""
        return f"shared {self.settings['encoder']} encoder"


@dataclass(frozen=True, kw_only=True)
class TrialJob(TrainingJob):
    """Trains a configuration, and scores the held-out rows."""

    rule: Rule = DEFAULT_RULE
    trained: bytes | None = None  # the weights of seeds that an earlier sweep trained, which are only scored
    rivals: tuple[Rival, ...] = ()  # it is stopped half-way if one of these plainly beats it
    stages: int = 1  # with more, a network is also scored after each of this many shares of its training


@dataclass(frozen=True, kw_only=True)
class AuditJob(Job):
    """Examines a finished trial."""

    weights: bytes


def parent_jobs(job: Job, shape: Shape) -> list[ParentJob]:
    """What must be trained before this job. Equal parents have equal names."""
    settings = job.method.settings(job.settings, shape)
    parent, encoder = settings.parent(), settings.shared_encoder()
    jobs = _encoder_jobs(job, encoder.model_dump(mode="json"), shape) if encoder else []
    if parent and not (isinstance(job, ParentJob) and parent[0] == job.method.name):
        jobs += _method_jobs(job, job.method.relative(parent[0]), parent[1])
    return jobs


def _method_jobs(job: Job, method: MethodRef, settings: dict[str, Any]) -> list[ParentJob]:
    """A network has a job for each seed, and any other method has one for all its seeds."""
    name = job.fold + _name(method, settings)
    if method.is_network:
        seeds: dict[str, tuple[int, ...]] = {f"{name}-seed{seed}": (seed,) for seed in job.seeds}
    else:
        seeds = {f"{name}-seeds{digest(job.seeds)}": job.seeds}
    return [ParentJob(name=own, method=method, settings=settings, seeds=seeds[own], fold=job.fold) for own in seeds]


def _encoder_jobs(job: Job, settings: dict[str, Any], shape: Shape) -> list[ParentJob]:
    """Each round of seeds has networks of its own."""
    method = job.method.relative("plain")
    needed = {
        (seed - seed % PARTS, unseen)
        for seed in job.seeds
        for unseen in unseen_folds(shape, shape.part_of(seed)).values()
    }
    return [
        EncoderJob(
            name=f"{job.fold}encoder-{_name(method, settings)}-seed{first}-without{''.join(map(str, unseen))}",
            method=method,
            settings=settings,
            seeds=tuple(range(first, first + PARTS)),
            fold=job.fold,
            unseen=unseen,
        )
        for first, unseen in sorted(needed)
    ]


def _name(method: MethodRef, settings: dict[str, Any]) -> str:
    return f"{re.sub(r'[^0-9A-Za-z]', '_', method.name)}-{digest([settings, method.code_digest(settings)])}"
