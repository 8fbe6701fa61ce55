"""Inside private namespaces, where every process that can be seen was started here.

`starts FOLDER COUNT` runs that many small sweeps to their end, on a busy machine.
`starts FOLDER MOMENT:SIGNAL...` interrupts one sweep for each argument. A signal such as `-TERM` goes to the group.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from tests.helpers import started, table, wait_for

# The shared trees and probes are fitted, as for `boosted`, but nothing imports torch.
METHOD = """
import time
from trainables.array_method import ArrayMethod
from trainables.settings import MethodSettings

class FirstColumn(ArrayMethod):
    class Settings(MethodSettings):
        unused: float = 0
        uses_trees = property(lambda self: True)

    def fit(self, train, validation): time.sleep(0.2)
    def score(self, examples): return examples.x[:, :1]
    def save(self): return b"nothing"
    def load(self, saved): pass
"""
SPACE = "{seeds: 1, sampler: random, methods: {plain: {method: 'light:FirstColumn', unused: {log: [1, 2]}}}}"
MOMENTS = {  # what shows, in a command line, that Ray's start has come so far
    "gcs": "gcs_server",
    "raylet": "raylet/raylet",
    "agent": "dashboard/agent.py",
    "worker": "default_worker.py",
    "actor": "ray::JobTrainable",
}


def others():
    """The command lines of all live processes but this one and its shell."""
    lines = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid > os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                lines.append(" ".join(process.cmdline()[:4]))
    return lines


def sweep(folder, name, trials):
    """BLAS gets threads, as it has for users: with one thread it cannot hang."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    line = [
        "--space",
        folder / "space.yaml",
        "--data",
        folder / "codes.csv",
        "--label",
        "outcome",
        "--sensitive",
        "sex",
    ]
    line += ["--executor", "ray", "--cpus", 1, "--trials", trials, "--out", folder / name]
    return started("sweep", *line, env=os.environ | threads | {"TMPDIR": "/dev/shm"}, start_new_session=True)


def run_to_the_end(folder, count):
    idle_cpus = max(0, round(os.cpu_count() - os.getloadavg()[0]))
    load = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(idle_cpus)]
    for number in range(count):
        with sweep(folder, str(number), 1) as process:
            output, _ = process.communicate(timeout=400)
            assert process.returncode == 0, output
        assert len(others()) == len(load), others()
        assert list((folder / str(number)).rglob("trees.json"))
        print(f"start {number + 1} ended", flush=True)


def interrupt(folder, moment, name):
    with sweep(folder, moment + name, 1000) as process:
        if moment == "trial":
            wait_for(lambda: (folder / (moment + name) / "trials/plain-0001").exists(), 400)
        else:
            wait_for(lambda: any(MOMENTS[moment] in line for line in others()), 400)
        send = os.killpg if name.startswith("-") else os.kill
        send(process.pid, signal.Signals["SIG" + name.removeprefix("-")])
        output, _ = process.communicate(timeout=200)
    if name.endswith(("INT", "TERM")):
        found = process.returncode, "Traceback" in output, others()
        assert found == (130, False, []), (found, output)
    wait_for(lambda: not others(), 30)
    assert not list(Path("/dev/shm").glob("fs-*/token"))
    print(f"{name} at {moment} left nothing", flush=True)


def main(folder, arguments):
    codes = np.random.default_rng(0).zipf(1.3, 3000) % 900
    table(3000).assign(diagnosis=[f"C{code}" for code in codes]).to_csv(folder / "codes.csv", index=False)
    (folder / "space.yaml").write_text(SPACE)
    (folder / "light.py").write_text(METHOD)
    if arguments[0].isdigit():
        run_to_the_end(folder, int(arguments[0]))
    else:
        for argument in arguments:
            interrupt(folder, *argument.split(":"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
