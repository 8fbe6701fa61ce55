"""What makes a CUDA card repeat its results, and what makes small steps quick on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor
from torch.backends import python_native
from torch.nn.attention import SDPBackend, sdpa_kernel

WARM_UP_STEPS = 2  # run as usual before a step is recorded, so that libraries have made their lasting allocations

# Torch gives the outer products of batched seeds to Triton, which needs a C compiler and Python's headers. Every
# network runs through this module. TORCH_DISABLE_NATIVE_JIT would come too late in a notebook: `import torch` reads it.
python_native.triton.disable()  # type: ignore[attr-defined]


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """On a CUDA card: sums in a fixed order, and full single precision, as on a CPU. Torch's settings are put back."""
    if device.type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    mode = torch.get_deterministic_debug_mode()
    fills = torch.utils.deterministic.fill_uninitialized_memory  # type: ignore[attr-defined]
    torch.set_deterministic_debug_mode("warn")  # a user's own layer may have no deterministic form
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        with (
            torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False),
            sdpa_kernel(SDPBackend.MATH),  # the fused kernels of attention sum in any order
        ):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        torch.utils.deterministic.fill_uninitialized_memory = fills  # type: ignore[attr-defined]


@cache
def _recording_stream() -> torch.cuda.Stream:
    """One for the process, since cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream()


class ReplayedStep:
    """Calls `step` a few times, then records it as a CUDA graph and replays that.

    A step of a small network is thousands of tiny kernels, and launching them from Python takes longer than running
    them. `step` must read all that changes from tensors that stay in place, and must never wait for the card.
    """

    def __init__(self) -> None:
        self._calls = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._outputs: dict[str, Tensor] = {}

    def __call__(self, step: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        if self._graph is None:
            stream = _recording_stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                self._calls += 1
                self._outputs = step() if self._calls <= WARM_UP_STEPS else self._record(step)
            torch.cuda.current_stream().wait_stream(stream)
        if self._graph is not None:
            self._graph.replay()
        return self._outputs

    def _record(self, step: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()  # `torch.cuda.graph` would also collect garbage, which takes longer than a short trial
        try:
            outputs = step()
        finally:
            graph.capture_end()
        self._graph = graph
        return outputs
