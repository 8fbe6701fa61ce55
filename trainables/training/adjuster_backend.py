"""Adjusters at work. The base's scores, the trees for the groups and the adjuster itself serve every bound."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from trainables.base.arrays import Array
from trainables.base.process import one_torch_thread, side_by_side
from trainables.data.boosting import GroupTrees
from trainables.methods.postprocess.adjuster import Adjuster
from trainables.methods.postprocess.evidence import Evidence
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.metrics.panel import Panel
from trainables.scoring.calibration import Calibration
from trainables.scoring.rule import Bound
from trainables.training.array_backend import ArrayBackend
from trainables.training.backend import Backend, Progress, Weights, filled_scores

BASE, PART, ADJUSTMENT = "base.", "part", "adjustment"  # the names among a seed's weights


class FittedPart(BaseModel):
    """What turns the base's raw scores into evidence, for the seeds that hold out one part."""

    calibration: Calibration
    groups: GroupTrees


@dataclass
class _Start:
    """One trained base, with all that has been fitted on it. A loaded model takes this to any records."""

    key: str
    method: MethodRef
    models: dict[int, Any]
    parts: dict[int, FittedPart] = field(default_factory=dict)
    adjusters: dict[str, Adjuster[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class AdjustedModel:
    """One seed's trained adjuster."""

    settings: AdjusterSettings
    kind: type[Adjuster[Any]]
    start: _Start
    weights: Array


@dataclass(frozen=True)
class _Finished:
    """A `Trainer` whose work is done. An adjuster is too quick to need checkpoints."""

    progress: Progress

    def work(self, seconds: float) -> Progress:
        return self.progress


class AdjusterBackend:
    """The `Backend` of adjusters. Seeds that hold out the same part act as one model, on their base's mean score.

    Args:
        arrays: Holds the records.
        backend_of: Gives the backend of a base method.
    """

    def __init__(self, arrays: ArrayBackend, backend_of: Callable[[MethodRef], Backend]) -> None:
        self._arrays, self._backend_of, self._shape = arrays, backend_of, arrays.shape
        self._latest: _Start | None = None
        self._known: dict[tuple[str, int, tuple[str, int] | None, bytes], Evidence] = {}  # on these records

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> _Finished:
        """See `Backend.start`."""
        settings = self._settings(method, values)
        start = self._start(method, settings, parents)
        if not start.parts:
            self._fit_parts(start, settings)
        adjuster = self._adjuster(start, method, settings)
        gap = settings.limit(adjuster.start_gap)
        adjustment, weights = adjuster.weights(gap), {}
        for seed in seeds:
            part = start.parts[self._shape.part_of(seed)].model_dump_json().encode()
            weights[seed] = {BASE + name: array for name, array in parents[seed].items()}
            weights[seed] |= {PART: np.frombuffer(part, np.uint8), ADJUSTMENT: adjustment}
        bound = None if adjuster.gives_decisions else Bound(gap, metric=settings.metric)
        return _Finished(Progress(weights, bound=bound))

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, AdjustedModel]:
        """See `Backend.load`."""
        settings = self._settings(method, values)
        base = {
            seed: {name.removeprefix(BASE): array for name, array in own.items() if name.startswith(BASE)}
            for seed, own in weights.items()
        }
        start = self._start(method, settings, base)
        if not start.parts:
            for seed, own in weights.items():
                start.parts[self._shape.part_of(seed)] = FittedPart.model_validate_json(own[PART].tobytes())
        return {seed: AdjustedModel(settings, method.load(), start, own[ADJUSTMENT]) for seed, own in weights.items()}

    def scores(self, model: AdjustedModel, seed: int, index: Array, world: tuple[str, int] | None = None) -> Array:
        """See `Backend.scores`."""
        start, part, shown = model.start, self._shape.part_of(seed), self._arrays.shown(world)
        key = (start.key, part, world, index.tobytes())
        if key not in self._known:
            inferred = start.parts[part].groups.probabilities(shown.x[index])
            self._known[key] = self._evidence(start.parts[part], self._raw(start, part, index, world), inferred)
        evidence = replace(self._known[key], groups=shown.groups[index] if model.settings.reads_attribute else None)
        return filled_scores(model.kind.score(evidence, model.weights)[:, None], index, shown, self._shape)

    def _settings(self, method: MethodRef, values: Mapping[str, Any]) -> AdjusterSettings:
        settings = method.settings(values, self._shape)
        assert isinstance(settings, AdjusterSettings)
        return settings

    def _start(self, method: MethodRef, settings: AdjusterSettings, weights: Weights) -> _Start:
        """The latest start if it has this very base, and else a new one in its place."""
        name, values = settings.parent()
        digest = hashlib.sha256(repr((name, values, list(weights))).encode())
        for arrays in weights.values():
            for key in sorted(arrays):
                digest.update(arrays[key].tobytes())
        if self._latest is None or self._latest.key != digest.hexdigest():
            base = method.relative(name)
            self._known.clear()
            self._latest = _Start(digest.hexdigest(), base, self._backend_of(base).load(base, values, weights))
        return self._latest

    def _raw(self, start: _Start, part: int, index: Array, world: tuple[str, int] | None = None) -> Array:
        """[index, 1]: the mean raw score of the base's seeds that hold out this part."""
        backend, seeds = self._backend_of(start.method), [s for s in start.models if self._shape.part_of(s) == part]
        with one_torch_thread() if start.method.is_network else nullcontext():
            return np.mean([backend.scores(start.models[seed], seed, index, world)[index] for seed in seeds], 0)

    def _evidence(self, part: FittedPart, raw: Array, inferred: Array) -> Evidence:
        return Evidence(part.calibration.logit(raw), inferred, self._shape.groups)

    def _fit_parts(self, start: _Start, settings: AdjusterSettings) -> None:
        """Fit each part's trees for the groups and its calibration, and keep the evidence on its held-out rows."""
        data, shape = self._arrays.data, self._shape
        parts = sorted({shape.part_of(seed) for seed in start.models})
        val, held_out = ({part: rows(part) for part in parts} for rows in (self._val, data.held_out))

        def infer_groups(part: int) -> tuple[GroupTrees, Array]:
            rows = np.concatenate([data.index("train", part), data.spare])
            trees = GroupTrees.fit(data.world.x, data.y, data.world.groups, shape.groups, rows)
            return trees, trees.probabilities(data.world.x[held_out[part]])

        each_part = side_by_side if settings.checked_base.seeds_in_threads else map
        raw = dict(zip(parts, each_part(lambda part: self._raw(start, part, held_out[part]), parts), strict=True))
        calibrations = Calibration.fit_each(
            [raw[part][: len(val[part])] for part in parts],
            [data.y[val[part]] for part in parts],
            shape,
            shared=settings.checked_base.shares_calibration,
        )
        for part, calibration, (trees, inferred) in zip(
            parts, calibrations, side_by_side(infer_groups, parts), strict=True
        ):
            start.parts[part] = FittedPart(calibration=calibration, groups=trees)
            key = (start.key, part, None, held_out[part].tobytes())
            self._known[key] = self._evidence(start.parts[part], raw[part], inferred)

    def _val(self, part: int) -> Array:
        return self._arrays.data.index("val", part)

    def _adjuster(self, start: _Start, method: MethodRef, settings: AdjusterSettings) -> Adjuster[Any]:
        """The adjuster for all bounds under these settings, built on every part's validation rows together."""
        key = method.name + settings.model_dump_json(exclude={"share", "gap"})
        if key not in start.adjusters:
            data = self._arrays.data
            pieces = [
                self._known[start.key, part, None, data.held_out(part).tobytes()].take(np.arange(len(self._val(part))))
                for part in start.parts
            ]
            rows = np.concatenate([self._val(part) for part in start.parts])
            groups = data.world.groups[rows]
            evidence = replace(Evidence.joined(pieces), groups=groups if settings.reads_attribute else None)
            panel = Panel(data.y[rows], groups, list(data.attributes), 2, data.covariates[rows], data.min_group)
            start.adjusters[key] = method.load()(settings, evidence, panel)
        return start.adjusters[key]
