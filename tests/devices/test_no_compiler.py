"""Networks train where Triton cannot compile, also in a process that imported torch first."""

import subprocess
import sys

from tests.helpers import ROOT

# What importing a CUDA build of torch sets up, but for the CPU, and with a kernel that fails as Triton's would.
NOTEBOOK = """
import pytest
import torch
from torch._native import registry
from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product

def kernel(*tensors):
    raise OSError("no C compiler")

registry.register_op_override("triton", "aten", "bmm", "CPU", _is_outer_product, kernel)
registry._register_all_overrides()
with pytest.raises(OSError, match="no C compiler"):
    torch.bmm(torch.ones(2, 3, 1), torch.ones(2, 1, 3))

from trainables.contract import small_dataset
from trainables.trial import Runner

runner = Runner(small_dataset(graph=False), "cpu")
outcome = runner.train("cicfm", 2, encoder="mlp", end_to_end=True, width=4, steps=2, checks=1)
assert (outcome.error, outcome.unbatched_because) == (None, None), outcome.error
"""


def test_batched_seeds_never_reach_triton():
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
