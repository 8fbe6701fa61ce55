"""The one training loop. It can stop after any step and go on from a checkpoint to the same result."""

import copy
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from trainables.base.arrays import Array
from trainables.encoders.shared import shared_encoders
from trainables.method import Method
from trainables.methods.registry import MethodRef
from trainables.rows import Batch, Rows
from trainables.shape import SHARED_ENCODER, Shape
from trainables.tensors.cuda import repeatable
from trainables.tensors.noise import Noise
from trainables.tensors.seed_groups import seed_groups
from trainables.training.backend import Progress, Weights
from trainables.training.stack import VALIDATION_STEP, Stack

Tensors = dict[str, Tensor]
StopCheck = Callable[[Method[Any], int], bool]  # is shown the first seed's model once, half-way


def build(method: MethodRef, values: Mapping[str, Any], shape: Shape, device: torch.device, seed: int) -> Method[Any]:
    """One seed's untrained model. The caller's own random state is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return method.load()(method.settings(values, shape).as_trained(shape), shape).to(device)


def as_tensors(arrays: Mapping[str, Array]) -> Tensors:
    """One seed's stored weights, ready for `load_state_dict`."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _load_parents(model: Method[Any], trained: Tensors, rows: Rows) -> None:
    for encoder in shared_encoders(model):
        encoder.take(trained, rows)
    if own := {name: t for name, t in trained.items() if not name.startswith(SHARED_ENCODER)}:
        model.parent.load_state_dict(own)
        model.parent.requires_grad_(False)


def scoring_batch(rows: Rows, index: Tensor, seed: int) -> Batch:
    """A batch outside training, whose noise is always the same."""
    return Batch(rows, index, Noise([seed], VALIDATION_STEP, rows.device))


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def _text_tensor(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def _prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {prefix + name: t for name, t in tensors.items()}


class Training:
    """Trains the seeds of one configuration: all together, or one after another where that is better."""

    stack_class: type[Stack] = Stack

    def __init__(
        self,
        method: MethodRef,
        values: Mapping[str, Any],
        rows: Rows,
        seeds: Sequence[int],
        parents: Weights | None = None,
        together: bool | None = None,
        should_stop: StopCheck | None = None,
    ) -> None:
        self.rows, self.seeds, self.should_stop = rows, list(seeds), should_stop
        self.models = [build(method, values, rows.shape, rows.device, seed) for seed in seeds]
        with repeatable(rows.device):
            for model, seed in zip(self.models, seeds, strict=True):
                _load_parents(model, as_tensors(parents[seed]) if parents else {}, rows)
        self.settings = self.models[0].settings
        self.together = self.models[0].together(rows.device) if together is None else together
        self.replays = rows.device.type == "cuda" and self.models[0].replayable and not method.user_code
        self.unbatched_because: str | None = None
        self.pause_at = 1.0  # `advance` returns when this share of the steps after the warm-up is done
        self.finished = 0  # seeds
        self.step = 0  # of the current stack
        self.diverged: list[int] = []
        self.curves: list[dict[str, float]] = []
        self._stack: Stack | None = None
        self._best: Tensors = {}
        self._improving = True  # whether any seed of the current stack still has patience

    def work(self, seconds: float) -> Progress:
        """See `Trainer.work`."""
        with torch.random.fork_rng(devices=[]), repeatable(self.rows.device):  # each step reseeds torch
            finished = self.advance(seconds)
        return Progress(
            weights=self._weights(self.models) if finished else {},
            checkpoint=None if finished else self.checkpoint(),
            diverged=list(self.diverged),
            curves=list(self.curves),
            unbatched_because=self.unbatched_because,
        )

    def advance(self, seconds: float = math.inf) -> bool:
        """Train for about this long, and say whether training is over: every seed is finished, or it was stopped."""
        deadline = time.monotonic() + seconds
        while self.finished < len(self.seeds):
            stack = self._stack or self._start()
            while self.step < stack.steps and self._improving:
                if self.step >= self._step_at(self.pause_at, stack):
                    return False
                try:
                    logs = stack.train_step(self.step)
                except RuntimeError as error:
                    if self.step or len(stack.seeds) == 1:
                        raise
                    self.together, self.unbatched_because = False, str(error).partition("\n")[0][:300]
                    stack = self._start()  # `vmap` cannot batch it; a real fault will recur
                    continue
                self.step += 1
                if self.step * self.settings.checks % stack.steps < self.settings.checks:
                    self._check(stack, logs)
                if (
                    self.should_stop
                    and self._is_half_way(stack)
                    and self.should_stop(self._first_so_far(stack), self.seeds[0])
                ):
                    return True
                if time.monotonic() > deadline:
                    return False
            self._finish(stack)
        return True

    def _is_half_way(self, stack: Stack) -> bool:
        """For the first seed: half-way through the steps that follow its warm-up."""
        return not self.finished and self.step == self._step_at(0.5, stack) < stack.steps

    def _step_at(self, share: float, stack: Stack) -> int:
        """The step by which this share of those after the warm-up is done."""
        return math.ceil((1 - (1 - share) * (1 - self.settings.warmup_share)) * stack.steps)

    def weights_so_far(self) -> Weights:
        """What each seed of a paused training would keep if it ended now: its best weights, or else its latest."""
        assert self._stack is not None
        models = copy.deepcopy(self.models)
        for place, (seed, model) in enumerate(zip(self.seeds, models, strict=True)):
            has_best = math.isfinite(self._best["loss"][place])
            kept = _under("weights.", self._best) if has_best else self._stack.weights
            model.eval().load_state_dict({name: own[place] for name, own in kept.items()}, strict=False)
            with torch.random.fork_rng(devices=[]), repeatable(self.rows.device):
                self._finish_model(model, seed)
        return self._weights(models)

    @torch.no_grad()
    def _first_so_far(self, stack: Stack) -> Method[Any]:
        model = copy.deepcopy(self.models[0]).eval()
        model.load_state_dict({name: weight[0] for name, weight in stack.weights.items()}, strict=False)
        self._finish_model(model, self.seeds[0])
        return model

    def _start(self) -> Stack:
        chosen = slice(self.finished, None if self.together else self.finished + 1)
        self._stack = stack = self.stack_class(self.models[chosen], self.seeds[chosen], self.rows, self.replays)
        count = len(stack.checked_seeds)
        self._best = {f"weights.{n}": t.detach().expand(count, *t.shape[1:]).clone() for n, t in stack.weights.items()}
        self._best["loss"] = torch.full((count,), math.inf, device=self.rows.device)
        self._best["waited"] = torch.zeros(count, device=self.rows.device)
        self.step, self._improving = 0, True
        return stack

    def _patient(self) -> Tensor:
        return self._best["waited"] < (self.settings.patience or math.inf)

    def _check(self, stack: Stack, logs: dict[str, Tensor]) -> None:
        """Keep each seed's best weights, but none from before the penalty was in force."""
        loss, best, active = stack.validation_loss(), self._best, self._patient()
        logs = {name: value for name, value in logs.items() if name != "monitor"} | {"val_loss": loss}
        if self.step >= self.settings.warmup_share * stack.steps:
            better = active & (loss < best["loss"])
            best["loss"] = torch.where(better, loss, best["loss"])
            best["waited"] = torch.where(better, 0, best["waited"] + 1)
            for name, weight in stack.weights.items():
                key, mask = f"weights.{name}", better.view(-1, *[1] * (weight.dim() - 1))
                best[key] = torch.where(mask, weight.detach(), best[key])
        # One table, so that the host waits for the device only once.
        table = torch.stack([column.float() for column in (active, self._patient(), *logs.values())], 1).tolist()
        self._improving = any(still_patient for _, still_patient, *_ in table)
        for seed, (was_active, _, *values) in zip(stack.checked_seeds, table, strict=True):
            if was_active:
                point = dict(zip(logs, values, strict=True))
                self.curves.append({"seed": seed, "step": self.step} | point)
                if not math.isfinite(point["loss"] + point["val_loss"]) and seed not in self.diverged:
                    self.diverged.append(seed)

    def _finish(self, stack: Stack) -> None:
        for place in range(len(stack.checked_seeds)):
            model = self.models[self.finished + place].eval()
            model.load_state_dict({n: t[place] for n, t in _under("weights.", self._best).items()}, strict=False)
        self._finish_seeds([seed for seed in stack.checked_seeds if seed not in self.diverged])
        self.finished += len(stack.checked_seeds)
        self._stack, self._best = None, {}

    @torch.no_grad()
    def _finish_seeds(self, seeds: Sequence[int]) -> None:
        for group in seed_groups(self.models[0], seeds, len(self.rows), self.rows.device):
            models: list[Any] = [self.models[self.seeds.index(seed)] for seed in group]
            if len(group) == 1:
                self._finish_model(models[0], group[0])
            else:
                models[0].finish_seeds(models, [self._training_batch(seed) for seed in group])

    @torch.no_grad()
    def _finish_model(self, model: Method[Any], seed: int) -> None:
        model.finish(self._training_batch(seed))

    def _training_batch(self, seed: int) -> Batch:
        rows = self.rows.for_seed(seed)
        return scoring_batch(rows, rows.train, seed)

    def _weights(self, models: Sequence[Method[Any]]) -> Weights:
        return {
            seed: {name: t.detach().cpu().contiguous().numpy() for name, t in model.state_dict().items()}
            for seed, model in zip(self.seeds, models, strict=True)
        }

    def checkpoint(self) -> bytes:
        """Only valid after `advance` has returned False."""
        assert self._stack is not None
        state = [self.finished, self.step, self.together, self.diverged, self.curves]
        tensors = {
            "state": _text_tensor(json.dumps(state)),
            "unbatched": _text_tensor(json.dumps(self.unbatched_because)),
        }
        for seed, model in zip(self.seeds, self.models[: self.finished], strict=False):
            tensors |= _prefixed(f"seed{seed}.", model.state_dict())
        tensors |= self._live(self._stack)
        return safetensors.torch.save({name: t.detach().cpu().contiguous().clone() for name, t in tensors.items()})

    def restore(self, checkpoint: bytes) -> None:
        """Go on from where `checkpoint` was taken."""
        saved = safetensors.torch.load(checkpoint)
        self.finished, step, self.together, self.diverged, self.curves = json.loads(saved["state"].numpy().tobytes())
        self.unbatched_because = json.loads(saved["unbatched"].numpy().tobytes())
        for seed, model in zip(self.seeds, self.models[: self.finished], strict=False):
            model.eval().load_state_dict(_under(f"seed{seed}.", saved))
        stack = self._start()
        with torch.no_grad():
            for name, tensor in self._live(stack).items():
                tensor.copy_(saved[name])
        self.step, self._improving = step, bool(self._patient().any())

    def _live(self, stack: Stack) -> Tensors:
        return (
            _prefixed("now.", stack.weights)
            | _prefixed("adam.", stack.optimiser.state)
            | _prefixed("best.", self._best)
        )
