"""Whether this process's GPU really works. That a machine lists one proves little."""

import os
import shutil
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

APPLE = "Apple's GPU is not supported"
# What CUDA's own libraries say when they cannot allocate. torch raises its `OutOfMemoryError` only for tensors.
CUDA_MEMORY_SIGNS = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")


@dataclass(frozen=True)
class GpuCheck:
    """What a check found: a card that works, or why there is none."""

    works: bool
    found: str  # the card's name and memory, or the problem and its remedy

    def __str__(self) -> str:
        return f"GPU: {self.found}" if self.works else f"Note: trials run on CPUs, and not on the GPU: {self.found}"


def is_apple_silicon() -> bool:
    """Ray counts such a machine as having one GPU."""
    return sys.platform == "darwin" and os.uname().machine == "arm64"


def nvidia_driver_is_installed() -> bool:
    """A quick sign that there may be a card, without importing torch."""
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


@cache
def check_gpu() -> GpuCheck:
    """Compute something on the first visible card, once in a process. It takes a second or so, for CUDA to start."""
    if is_apple_silicon():
        return GpuCheck(False, APPLE)
    import torch

    if not torch.backends.cuda.is_built():
        return GpuCheck(False, f"torch {torch.__version__} is built for CPUs only. Install a build for CUDA")
    with warnings.catch_warnings(record=True) as warned:  # torch gives its reasons only as warnings
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return GpuCheck(False, _why_unavailable([str(warning.message) for warning in warned]))
        card = torch.cuda.get_device_properties(0)
        try:
            _compute_on_gpu()
        except RuntimeError as error:
            is_full = any(sign in str(error) for sign in CUDA_MEMORY_SIGNS)  # which a later trial need not find
            if not is_full:
                return GpuCheck(False, _why_failed(card.name, (card.major, card.minor), error))
    return GpuCheck(True, f"{card.name}, {card.total_memory / 2**30:.0f} GiB")


def _compute_on_gpu() -> None:
    """One kernel each of torch, cuBLAS and cuDNN, any of which can fail alone."""
    import torch

    ones = torch.ones(4, 4, 4, device="cuda")
    torch.nn.functional.conv1d(ones @ ones, ones).sum().item()


def _why_unavailable(warned: list[str]) -> str:
    import torch

    if any("driver" in text and "too old" in text for text in warned):
        return (
            f"NVIDIA's driver is too old for this torch, which is built for CUDA {torch.version.cuda}. "
            "Update the driver, or install a build of torch for an older CUDA"
        )
    return warned[0].splitlines()[0] if warned else "torch finds no card"


def _why_failed(name: str, capability: tuple[int, int], error: Exception) -> str:
    import torch

    if "no kernel image" in str(error):
        return (
            f"this torch cannot run on the {name}, of compute capability {capability[0]}.{capability[1]}. "
            f"It is built for {', '.join(torch.cuda.get_arch_list())}. An old card needs a build for an older CUDA"
        )
    return f"the {name} failed a small computation: {str(error).splitlines()[0]}"
