"""Networks at work, on one device."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from trainables.base.arrays import Array
from trainables.method import Method
from trainables.methods.registry import MethodRef
from trainables.rows import Batch, Rows
from trainables.tensors.cuda import repeatable
from trainables.training.backend import Weights, filled_scores
from trainables.training.loop import Training, as_tensors, build, scoring_batch
from trainables.training.reuse import FinishedTrainings, SharedTraining

CHUNK = 2048


class NetworkBackend:
    """The `Backend` of torch methods. If `rows` has no labels, it can load and score, but not train."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._finished: FinishedTrainings = {}

    def start(
        self, method: MethodRef, values: Mapping[str, Any], seeds: Sequence[int], parents: Weights, saved: bytes | None
    ) -> Training:
        """See `Backend.start`."""
        training = SharedTraining(method, values, self.rows, seeds, parents, self._finished)
        if saved:
            training.restore(saved)
        return training

    def load(self, method: MethodRef, values: Mapping[str, Any], weights: Weights) -> dict[int, Method[Any]]:
        """See `Backend.load`."""
        models = {seed: build(method, values, self.rows, seed).eval() for seed in weights}
        for seed, model in models.items():
            model.load_state_dict(as_tensors(weights[seed]))
        return models

    @torch.no_grad()
    def scores(self, model: Method[Any], seed: int, index: Array, world: tuple[str, int] | None = None) -> Array:
        """See `Backend.scores`."""
        with repeatable(self.rows.device):
            found = torch.cat([model.score(batch) for batch in self.batches(model, seed, index, world)])
        return filled_scores(found.cpu().numpy(), index, self.rows.world, self.rows.shape)

    @torch.no_grad()
    def representations(self, model: Method[Any], seed: int) -> Array | None:
        """[records, any]: the method's fair representation of every record, if it makes one."""
        found = [model.represent(batch) for batch in self.batches(model, seed, np.arange(len(self.rows)))]
        made = [each for each in found if each is not None]
        return torch.cat(made).cpu().numpy() if made else None

    @torch.no_grad()
    def quantiles(self, model: Method[Any], seed: int, index: Array, levels: Array) -> Array | None:
        """See `QuantileBackend.quantiles`."""
        found = [model.quantiles(batch, levels.tolist()) for batch in self.batches(model, seed, index)]
        made = [each for each in found if each is not None]
        if not made:
            return None
        quantiles = np.zeros((len(self.rows), len(levels)))
        quantiles[index] = torch.cat(made).cpu().numpy()
        return quantiles

    def batches(self, model: Method[Any], seed: int, index: Array, world: tuple[str, int] | None = None) -> list[Batch]:
        """These records as a trained model may see them. A graph method gets all its nodes at once."""
        rows = self.rows.counterfactuals[world[0]][world[1]] if world else self.rows
        rows = rows.for_seed(seed).for_scoring(model.settings.reads_attribute)
        chunks = rows.tensor(index, torch.long).split(len(index) if model.settings.on_graphs else CHUNK)
        return [scoring_batch(rows, chunk, seed) for chunk in chunks]

    def free_memory(self) -> None:
        """Hand a GPU's cached memory back, since other trials share the card."""
        if self.rows.device.type == "cuda":
            torch.cuda.empty_cache()
