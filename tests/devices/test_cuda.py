"""What only a real card can show. `make gpu-check` runs these, and the other tests that take a `device`."""

import sys

import numpy as np
import pytest
import torch

from tests.devices.forms import network_forms
from trainables.contract import scores
from trainables.jobs.job import WEIGHTS
from trainables.methods.registry import MethodRef
from trainables.tensors import cuda
from trainables.training.backend import weights_from_bytes
from trainables.trial import Runner

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
FORMS = network_forms(steps=12) | {"lstm": ("plain", {"encoder": "lstm", "end_to_end": True, "steps": 12, "checks": 1})}


@pytest.mark.parametrize("name", FORMS)
def test_a_cuda_run_repeats_with_or_without_replay_and_scores_the_same_on_a_cpu(
    name, series_data, graph_data, monkeypatch
):
    method, settings = FORMS[name]
    data = graph_data if MethodRef(method).settings_class.on_graphs else series_data
    first = Runner(data, "cuda").train(method, 2, **settings)
    assert (first.error, first.device, first.unbatched_because) == (None, "cuda", None)
    assert "torch._native.ops.bmm_outer_product.triton_kernels" not in sys.modules  # they need a C compiler
    monkeypatch.setattr(cuda, "WARM_UP_STEPS", 10**6)
    assert (scores(Runner(data, "cuda").train(method, 2, **settings)) == scores(first)).all()

    backend, rows = Runner(data, "cpu").backends.networks, data.index("val", 0)
    model = backend.load(MethodRef(method), settings, weights_from_bytes(first.files[WEIGHTS]))[0]
    on_cpu = first.calibrations[0](model.scores(data.world, rows))[:, 0]
    assert np.abs(on_cpu - scores(first, 0)[: len(rows)]).max() < 1e-4
