"""Speed-ups that change a whole process, and so are only for one that is ours alone."""

import ctypes
import gc
import sys
from importlib import import_module
from typing import Any

RARELY = 100_000  # new objects between two garbage collections. At Python's 700 they take a quarter of an import
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_ours = False


def own_this_process() -> None:
    """For a command or a worker, and never for a user's script or notebook."""
    global _ours
    _ours = True
    gc.set_threshold(RARELY)


def become_worker() -> None:
    """For a process that trains one trial at a time, beside others."""
    own_this_process()
    import torch

    torch.set_num_threads(1)  # whatever OMP_NUM_THREADS says
    torch.set_flush_denormal(True)
    # glibc would hand each step's tensors back to the system and fault them in again, for up to a third of the time.
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes before version 2.35
        mallopt(M_MMAP_THRESHOLD, 1 << 30)
        mallopt(M_TRIM_THRESHOLD, 1 << 30)


def import_lightgbm() -> Any:
    """It takes over a second to import scikit-learn, if it can see it."""
    if not _ours or "sklearn" in sys.modules:
        return import_module("lightgbm")
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return import_module("lightgbm")
    finally:
        del sys.modules["sklearn"]
