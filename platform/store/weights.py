"""A trial's weights on disk. Those of a shared encoder have a file of their own, so that trials can share that too."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.numpy

from trainables.jobs.job import WEIGHTS
from trainables.shape import SHARED_ENCODER
from trainables.training.backend import weights_from_bytes, weights_to_bytes

ENCODER = "encoder.safetensors"


def with_encoder_apart(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """A trial's files, as they are stored."""
    if SHARED_ENCODER.encode() not in files.get(WEIGHTS, b""):
        return files
    arrays = safetensors.numpy.load(files[WEIGHTS])
    shared = {name: arrays.pop(name) for name in list(arrays) if SHARED_ENCODER in name}
    return {**files, WEIGHTS: safetensors.numpy.save(arrays), ENCODER: safetensors.numpy.save(shared)}


def stored_weights(folder: Path) -> bytes:
    """All the weights in a trial's folder, as one file."""
    files = [(folder / name).read_bytes() for name in (WEIGHTS, ENCODER) if (folder / name).exists()]
    return files[0] if len(files) == 1 else weights_to_bytes(weights_from_bytes(*files))
