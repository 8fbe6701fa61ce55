"""Trained models applied to records."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
import torch

from trainables.base.arrays import Array
from trainables.method import Method
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.scoring.scorer import Outputs, Scorer
from trainables.training.loop import build, scoring_batch, under

CHUNK = 2048


def load_models(method: MethodRef, values: Mapping[str, Any], rows: Rows, weights: bytes) -> dict[int, Method[Any]]:
    tensors = safetensors.torch.load(weights)
    seeds = sorted({int(name.partition(".")[0].removeprefix("seed")) for name in tensors})
    models = {seed: build(method, values, rows, seed).eval() for seed in seeds}
    for seed, model in models.items():
        model.load_state_dict(under(f"seed{seed}.", tensors))
    return models


@torch.no_grad()
def raw_scores(model: Method[Any], seed: int, rows: Rows, index: Array) -> Array:
    """[records, outputs], with zeros outside `index`. A graph method gets all its nodes at once."""
    chunks = rows.tensor(index, torch.long).split(len(index) if model.settings.on_graphs else CHUNK)
    blind = not model.settings.reads_attribute
    found = torch.cat([model.score(scoring_batch(rows, chunk, seed, blind)) for chunk in chunks])
    if found.shape != (len(index), rows.shape.outputs):
        raise ValueError(f"score() must return [rows, {rows.shape.outputs}], not {list(found.shape)}")
    scores = np.zeros((len(rows), rows.shape.outputs), np.float32)
    scores[index] = found.cpu().numpy()
    return scores


def model_outputs(model: Method[Any], seed: int, rows: Rows, scorer: Scorer) -> Outputs:
    counterfactual = {
        kind: [raw_scores(model, seed, world, scorer.held_out) for world in worlds]
        for kind, worlds in rows.counterfactuals.items()
    }
    return Outputs(raw_scores(model, seed, rows, scorer.needed), counterfactual)
