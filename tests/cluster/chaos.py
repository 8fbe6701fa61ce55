"""`chaos FOLDER KILLS`, inside private namespaces: a sweep on three nodes, with kills at random moments."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from ray.cluster_utils import Cluster

from tests.helpers import wait_for


def records(run):
    """When each finished trial's record was written."""
    found = {}
    for path in run.glob("trials/[a-z]*/trial.json"):
        try:
            if json.loads(path.read_bytes())["status"] != "stopped":
                found[path.parent.name] = path.stat().st_mtime_ns
        except FileNotFoundError:  # a stopped trial, being replaced
            pass
    return found


def workers():
    """Only this namespace's processes can be seen, and all of them were started here."""
    return [p for p in psutil.process_iter(["cmdline"]) if "".join(p.info["cmdline"] or []).startswith("ray::JobTrain")]


def main(folder, kills):
    rng, run, log = random.Random(0), folder / "run", (folder / "log").open("w")
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
    nodes = [cluster.add_node(num_cpus=1) for _ in range(2)]
    line = [sys.executable, "-m", "platform.sweep", "--space", folder / "space.yaml", "--out", run]

    def start():
        return subprocess.Popen([*line, "--address", cluster.address], stdout=log, stderr=log)

    driver, seen, done = start(), {}, []
    while len(done) < kills:
        stamp = time.time_ns()
        wait_for(
            lambda stamp=stamp: any(p.stat().st_mtime_ns > stamp for p in [run / "trials"] if p.exists()) and workers()
        )
        time.sleep(rng.uniform(0, 2.5))
        assert driver.poll() is None, "the sweep ended before all the kills"
        victim = ("driver", "worker", "node")[len(done) % 3]
        if victim == "driver":
            driver.kill()
            driver.wait()
            driver = start()
        elif victim == "worker":
            os.kill(rng.choice(wait_for(workers)).pid, signal.SIGKILL)
        else:
            cluster.remove_node(nodes.pop(rng.randrange(2)), allow_graceful=False)
            nodes.append(cluster.add_node(num_cpus=1, wait=False))
        done.append(victim)
        now = records(run)
        assert seen.items() <= now.items(), "a finished trial was lost or trained twice"
        seen = now
    assert driver.wait(600) == 0, (folder / "log").read_text()
    assert seen.items() <= records(run).items()
    print(f"{len(done)} kills, by the last of which {len(seen)} trials had finished")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
