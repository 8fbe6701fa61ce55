"""Settings of the whole process. Those that last are only for a process that is ours alone."""

import atexit
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

RARELY = 100_000  # new objects between two garbage collections. At Python's 700 they take a quarter of an import
FEWEST_ROWS_FOR_THREADS = 5000  # on shorter arrays NumPy holds the GIL for most of its time
MOST_THREADS = 6  # each holds its own copies of arrays
SIDE_BY_SIDE = "side-by-side"  # starts the names of those threads
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def own_this_process() -> None:
    """For a command or a worker, and never for a user's script or notebook."""
    gc.set_threshold(RARELY)
    atexit.register(gc.freeze)  # or Python spends up to a second on collecting its modules before it exits


def become_worker() -> None:
    """For a process that trains one trial at a time, beside others."""
    own_this_process()
    # glibc would hand each step's tensors back to the system and fault them in again, for up to a third of the time.
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes before version 2.35
        mallopt(M_MMAP_THRESHOLD, 1 << 30)
        mallopt(M_TRIM_THRESHOLD, 1 << 30)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Every trial computes this way, so its result does not depend on where it runs."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # whatever OMP_NUM_THREADS says
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def side_by_side(work: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """The work on each item, in threads. It is for work that releases the GIL, as LightGBM does."""
    items = list(items)
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1), SIDE_BY_SIDE) as pool:
        return list(pool.map(work, items))


def threads_for(rows: int) -> int:
    """For LightGBM: 1 for few rows or beside other work, and otherwise 0, which leaves the number to OpenMP."""
    return int(rows < FEWEST_ROWS_FOR_THREADS or threading.current_thread().name.startswith(SIDE_BY_SIDE))
