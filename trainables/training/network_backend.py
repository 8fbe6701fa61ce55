"""Networks at work, on one device."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset, World
from trainables.method import Method
from trainables.methods.registry import MethodRef
from trainables.rows import Batch, Rows
from trainables.scoring.model import Predictor
from trainables.shape import Shape
from trainables.tensors.cuda import repeatable
from trainables.tensors.seed_groups import seed_groups
from trainables.training.backend import Weights, checked_scores
from trainables.training.loop import Training, as_tensors, build, scoring_batch
from trainables.training.reuse import FinishedTrainings, SharedTraining

CHUNK = 2048


class NetworkBackend:
    """The `Backend` of torch methods. Without `data` it can load, but not train."""

    def __init__(self, shape: Shape, device: torch.device, data: Dataset | None = None) -> None:
        self.shape, self.device = shape, device
        self._rows = None if data is None else Rows.of(data, device)
        self._finished: FinishedTrainings = {}

    @property
    def rows(self) -> Rows:
        """The training data, on the device."""
        assert self._rows is not None
        return self._rows

    def rows_of(self, world: World) -> Rows:
        """A world on the device. Those of the training data keep their tensors."""
        found = [rows for rows in self._worlds() if rows.world is world]
        return found[0] if found else Rows(world, self.shape, self.device)

    def _worlds(self) -> list[Rows]:
        kinds = [] if self._rows is None else [[self._rows], *self._rows.counterfactuals.values()]
        return [rows for kind in kinds for rows in kind]

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> Training:
        """See `Backend.start`."""
        training = SharedTraining(method, values, self.rows, seeds, parents, self._finished)
        if saved:
            training.restore(saved)
        return training

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, "NetworkPredictor"]:
        """See `Backend.load`."""
        models = {seed: build(method, values, self.shape, self.device, seed).eval() for seed in weights}
        for seed, model in models.items():
            model.load_state_dict(as_tensors(weights[seed]))
        return {seed: self.predictor(model, seed) for seed, model in models.items()}

    def predictor(self, model: Method[Any], seed: int) -> "NetworkPredictor":
        """A trained network at work on this device."""
        return NetworkPredictor(model, seed, self)

    @torch.no_grad()
    def scored_in_groups(self, members: Mapping[int, Predictor]) -> dict[int, Predictor]:
        """These networks. Any that work in groups are replaced by their scores in each world of the training data."""
        models = {seed: member.model for seed, member in members.items() if isinstance(member, NetworkPredictor)}
        groups = seed_groups(models[min(models)], list(models), len(self.rows), self.device)
        found: defaultdict[int, _KnownScores] = defaultdict(_KnownScores)
        for group in (group for group in groups if len(group) > 1):
            nodes = torch.arange(len(self.rows), device=self.device)
            first: Any = models[group[0]]
            for rows in self._worlds():
                shown = rows.for_scoring(first.settings.reads_attribute)
                batches = [scoring_batch(shown, nodes, seed) for seed in group]
                with repeatable(self.device):
                    scores = first.score_seeds([models[seed] for seed in group], batches).cpu().numpy()
                for seed, own in zip(group, scores, strict=True):
                    found[seed].by_world[id(rows.world)] = own
        return {**members, **found}

    def free_memory(self) -> None:
        """Hand a GPU's cached memory back, since other trials share the card."""
        if self.device.type == "cuda":
            torch.cuda.empty_cache()


class _KnownScores(Predictor):
    def __init__(self) -> None:
        self.by_world: dict[int, Array] = {}

    def scores(self, world: World, rows: Array) -> Array:
        return self.by_world[id(world)][rows]


class NetworkPredictor(Predictor):
    """One seed's trained network."""

    def __init__(self, model: Method[Any], seed: int, backend: NetworkBackend) -> None:
        self.model, self._seed, self._backend = model, seed, backend

    def scores(self, world: World, rows: Array) -> Array:
        """See `Predictor.scores`."""
        found = self._in_batches(self.model.score, world, rows)
        assert found is not None
        return checked_scores(found, rows, self.model.shape)

    def quantiles(self, world: World, rows: Array, levels: Array) -> Array | None:
        """See `Predictor.quantiles`."""
        found = self._in_batches(lambda batch: self.model.quantiles(batch, levels.tolist()), world, rows)
        return None if found is None else found.astype(float)

    def representations(self, world: World, rows: Array) -> Array | None:
        """See `Predictor.representations`."""
        return self._in_batches(self.model.represent, world, rows)

    @torch.no_grad()
    def _in_batches(self, output: Callable[[Batch], Tensor | None], world: World, rows: Array) -> Array | None:
        """The model sees no labels, and the groups only if it says so. A graph method gets all its nodes at once."""
        settings = self.model.settings
        shown = self._backend.rows_of(world).for_seed(self._seed).for_scoring(settings.reads_attribute)
        chunks = shown.tensor(rows, torch.long).split(len(rows) if settings.on_graphs else CHUNK)
        with repeatable(shown.device):
            found = [output(scoring_batch(shown, chunk, self._seed)) for chunk in chunks]
        made = [each for each in found if each is not None]
        return torch.cat(made).cpu().numpy() if made else None
