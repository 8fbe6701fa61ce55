"""Several seeds of one method as one batched model, with its optimiser."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call, stack_module_state, vmap

from trainables.encoders.shared import shared_encoders
from trainables.layers import SEEDS_ARE_BATCHED
from trainables.method import Method
from trainables.rows import PRIOR, PROBES, Batch, Rows
from trainables.shape import SHARED_ENCODER
from trainables.tensors.cuda import ReplayedStep
from trainables.tensors.noise import HashedNoise, Noise, stream
from trainables.tensors.optimiser import AdamW

VALIDATION_ROWS = 4096
VALIDATION_STEP = -1  # every check uses the same noise


class Stack:
    """Every tensor has the seeds on its first axis. No operation mixes them, so one may diverge alone."""

    def __init__(self, models: Sequence[Method[Any]], seeds: Sequence[int], rows: Rows, replays: bool = False) -> None:
        """With `replays`, which is for a CUDA card, one training step is recorded and the later ones replay it."""
        self.model, self.seeds, self.rows = models[0], list(seeds), rows.for_seed(*seeds)
        self.settings = self.model.settings
        self.checked_seeds = self.seeds  # each has a validation loss, and keeps its best weights
        self._views = [rows.for_seed(seed) for seed in seeds]
        with torch.no_grad():
            extras = [_extras(model.eval(), view) for model, view in zip(models, self._views, strict=True)]
        self.extras = {name: torch.stack([found.pop(name) for found in extras]) for name in list(extras[0])}
        parameters, buffers = stack_module_state(list(models))
        self.weights = {name: t for name, t in (parameters | buffers).items() if SHARED_ENCODER not in name}
        trained = {name: p for name, p in parameters.items() if p.requires_grad}
        self.steps = self.settings.total_steps(rows.shape.train_rows) if trained else 0
        self.optimiser = AdamW(trained, self.settings.weight_decay, self.model.learning_rate_factors)
        self._epoch, self._order = -1, self._views[0].train
        self._validation = self._validation_index(self._views)
        self._places = torch.arange(len(seeds), device=rows.device)
        self._replayed = ReplayedStep() if replays else None
        self._inputs: list[Tensor] = []  # of the replayed step

    def _batch_index(self, step: int) -> Tensor:
        """[seeds, rows]. An epoch is as long as the fewest rows that any part leaves, whichever seeds are here."""
        rows = self.rows.shape.train_rows
        size = min(self.settings.batch_size, rows)
        if size == rows and not (self.rows.shape.cross_fitted or self.rows.shape.weighted):
            return self.rows.train.expand(len(self.seeds), -1)
        epoch, place = divmod(step, rows // size)
        if epoch != self._epoch:
            shuffles = [torch.Generator().manual_seed(stream(seed, -2 - epoch)) for seed in self.seeds]
            orders = [view.epoch(shuffle)[:rows] for view, shuffle in zip(self._views, shuffles, strict=True)]
            self._epoch, self._order = epoch, torch.stack(orders)
        return self._order[:, place * size : (place + 1) * size]

    def _validation_index(self, views: Sequence[Rows]) -> Tensor:
        """[seeds, rows]: evenly spaced validation rows, as many for each part."""
        fewest = min(len(self.rows.for_seed(part).val) for part in range(self.rows.shape.parts))
        stride = math.ceil(fewest / max(VALIDATION_ROWS, self.settings.batch_size))
        return torch.stack([view.val[:fewest:stride] for view in views])

    def _losses(self, index: Tensor, noise_of: Callable[[Tensor | None], Noise], progress: Any) -> dict[str, Tensor]:
        """`noise_of` is given a seed's place among the seeds, or None if it is alone."""

        def one(weights: dict[str, Tensor], extras: dict[str, Tensor], index: Tensor, place: Tensor | None) -> Any:
            batch = Batch(self.rows, index, noise_of(place), progress, extras)
            return functional_call(self.model, weights, (batch,), tie_weights=False)

        if len(self.seeds) == 1:
            weights, extras = ({name: t[0] for name, t in part.items()} for part in (self.weights, self.extras))
            return {name: value[None] for name, value in one(weights, extras, index[0], None).items()}
        token = SEEDS_ARE_BATCHED.set(True)
        try:
            return vmap(one, randomness="same")(self.weights, self.extras, index, self._places)
        finally:
            SEEDS_ARE_BATCHED.reset(token)

    def _drawn_noise(self, step: int) -> Callable[[Tensor | None], Noise]:
        return partial(Noise, self.seeds, step, self.rows.device)

    def _descend(self, index: Tensor, noise_of: Callable[[Tensor | None], Noise], progress: Any, rate: Any) -> Any:
        losses = self._losses(index, noise_of, progress)
        self.optimiser.step(losses["loss"].sum(), rate)
        return {name: value.detach() for name, value in losses.items()}

    def _seed_torch(self, step: int) -> None:
        """For methods that use torch's own dropout."""
        torch.default_generator.manual_seed(stream(0, step))
        if self.rows.device.type == "cuda" and self._replayed is None:
            torch.cuda.manual_seed(stream(0, step))

    def train_step(self, step: int) -> dict[str, Tensor]:
        """One optimiser step. Returns each seed's loss, and whatever else the method logs."""
        if not self.model.training:
            self.model.train()
        self._seed_torch(step)
        index, progress, rate = self._batch_index(step), (step + 1) / self.steps, self.settings.rate(step / self.steps)
        if self.rows.device.type == "cpu":
            return self._descend(index, self._drawn_noise(step), progress, rate)
        keys = torch.tensor([stream(seed, step) for seed in self.seeds])
        if self._replayed is None:
            return self._descend(index, _hashed_noise(keys.to(index.device, non_blocking=True)), progress, rate)
        inputs = [index, keys, torch.tensor([progress, rate])]
        self._inputs = self._inputs or [torch.empty(t.shape, dtype=t.dtype, device=index.device) for t in inputs]
        for fixed, new in zip(self._inputs, inputs, strict=True):
            fixed.copy_(new, non_blocking=True)
        index, keys, numbers = self._inputs
        return self._replayed(lambda: self._descend(index, _hashed_noise(keys), numbers[0], numbers[1]))

    def on_validation(self, index: Tensor | None = None) -> dict[str, Tensor]:
        """What the method's `loss` gives with the penalty at full strength, on evenly spaced validation rows."""
        self.model.eval()
        self._seed_torch(VALIDATION_STEP)
        return self._losses(self._validation if index is None else index, self._drawn_noise(VALIDATION_STEP), 1.0)

    @torch.no_grad()
    def validation_loss(self) -> Tensor:
        """The figure by which weights are kept."""
        losses = self.on_validation()
        return losses.get("monitor", losses["loss"])


def _extras(model: Method[Any], rows: Rows) -> dict[str, Tensor]:
    """What differs from seed to seed, for every record."""
    extras = dict(model.prepare(rows))
    if rows.world.prior is not None:
        extras |= {PRIOR: rows.prior, PROBES: rows.probes}
    if encoders := shared_encoders(model):
        extras[SHARED_ENCODER] = encoders[0].outputs(rows, torch.arange(len(rows), device=rows.device))
    return extras


def _hashed_noise(keys: Tensor) -> Callable[[Tensor | None], Noise]:
    return lambda place: HashedNoise(keys[0] if place is None else keys.index_select(0, place[None])[0])
