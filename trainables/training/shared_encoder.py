"""Trains one network of a shared encoder, which serves every seed whose validation rows it leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.base.arrays import Array
from trainables.data.dataset import Dataset
from trainables.encoders.shared import score_every_record
from trainables.layers import content
from trainables.method import Method
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.shape import NO_PART, PARTS, SHARED_ENCODER, TRAIN, UNLABELLED, VAL
from trainables.tensors.cuda import repeatable
from trainables.training.backend import Progress, Weights
from trainables.training.loop import Training
from trainables.training.stack import Stack
from trainables.trees.folds import NO_FOLD, row_folds, unseen_folds
from trainables.trees.probes import linear_probes


class OneNetwork(Stack):
    """Trains one network, and checks it for each seed on that seed's own validation rows."""

    def __init__(self, models: Sequence[Method[Any]], seeds: Sequence[int], rows: Rows, replays: bool) -> None:
        super().__init__(models[:1], seeds[:1], rows, replays)
        self.checked_seeds = list(seeds)
        self._checked_on = [self._validation_index([rows.for_seed(seed)]) for seed in seeds]

    def train_step(self, step: int) -> dict[str, Tensor]:
        """See `Stack.train_step`."""
        return {name: value.expand(len(self.checked_seeds)) for name, value in super().train_step(step).items()}

    @torch.no_grad()
    def validation_loss(self) -> Tensor:
        """One for each seed."""
        return torch.cat([self.on_validation(index)["loss"] for index in self._checked_on])


class EncoderTraining(Training):
    """A network trained without parts a and b serves twice, as a booster does.

    The seed that validates on a gets the weights that were best on b, and the other way round. So no label of a
    seed's validation rows has trained its encoder, or chosen when it stopped.
    """

    stack_class = OneNetwork

    def __init__(
        self, method: MethodRef, values: Mapping[str, Any], rows: Rows, served: Sequence[int], unseen: tuple[int, ...]
    ) -> None:
        """`served` is a round of seeds, and `unseen` are the folds that the network leaves out."""
        self._served, self._unseen, self._all_rows, self._fold = served, unseen, rows, row_folds(rows.data)
        own = rows.with_split(_leaving_out(rows.data, self._fold, unseen))
        number = sum(1 << fold for fold in unseen) + (served[0] << PARTS)  # no other network has it
        seeds = [number * len(unseen) + place for place in range(len(unseen))]
        super().__init__(method, values, own, seeds, together=True)

    def work(self, seconds: float) -> Progress:
        """At the end, the weights are named as the seeds' `SharedEncoder`s take them."""
        progress = super().work(seconds)
        if progress.diverged:
            return replace(progress, diverged=self._served)
        return replace(progress, weights=self._members(progress.weights)) if progress.weights else progress

    def _members(self, trained: Weights) -> Weights:
        members: Weights = {}
        data = self._all_rows.data
        for stopped_on, model, weights in zip(self._unseen, self.models, trained.values(), strict=True):
            with repeatable(self.rows.device):  # often both parts have chosen the same weights
                scores = self.rows.memo(content(model), partial(score_every_record, model.score, self.rows))
            network = {f"network.{name}": array for name, array in weights.items()}
            for seed in self._served:
                folds = unseen_folds(data.shape, data.shape.part_of(seed))
                if folds.get(stopped_on) == self._unseen:
                    place = list(folds).index(stopped_on)
                    probes = np.array(linear_probes(data, data.index("train", seed), self._fold, list(folds))[place])
                    of_groups = probes[:, : -data.shape.outputs].astype(np.float32)
                    member = network | {"scores": scores.cpu().numpy(), "probes": of_groups}
                    members[seed] = {f"{SHARED_ENCODER}.{place}.{name}": array for name, array in member.items()}
        return members


def _leaving_out(data: Dataset, fold: Array, unseen: Sequence[int]) -> Dataset:
    """The data with each of these folds as a validation part, and the other folds to train on."""
    part = np.select([fold == held for held in unseen], range(len(unseen)), NO_PART)
    split = np.select([part != NO_PART, fold != NO_FOLD], [VAL, TRAIN], UNLABELLED)
    shape = replace(data.shape, parts=len(unseen), train_rows=int((split == TRAIN).sum()))
    return replace(data, shape=shape, split=split, part=part)
