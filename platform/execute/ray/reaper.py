"""A small process that outlives the driver, and then ends a private Ray's processes and removes its folder.

Ray's own clean-up misses an agent or a worker that is still starting, and cannot run at all after SIGKILL.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

MARK = "FAIRSWEEP_PRIVATE_RAY"  # in the environment of each of that Ray's processes; its value is the folder


@contextmanager
def reaped(folder: str) -> Iterator[None]:
    """However the block or this process ends, no process marked with `folder` is left, and nor is the folder."""
    # In a session of its own, so that a signal to the terminal's processes does not reach it.
    line = [sys.executable, "-P", __file__, folder]
    with subprocess.Popen(line, stdin=subprocess.PIPE, start_new_session=True) as reaper:
        try:
            yield
        finally:
            reaper.communicate(b"\n")


def _marked(folder: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):  # another user's, or one that has just ended
            if process.environ().get(MARK) == folder:
                found.append(process)
    return found


def _reap(folder: str) -> None:
    driver_died = not sys.stdin.buffer.read(1)
    if driver_died:
        time.sleep(0.5)  # a process that it had just forked shows the mark only once its own program runs
    while processes := _marked(folder):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.01)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap(sys.argv[1])
