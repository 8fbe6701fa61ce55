"""`tracked FOLDER`, where there is only loopback: a graph's sweep with every tracker. Writes `found.json`."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import ray
import requests
from ray import tune
from ray.tune.logger import CSVLoggerCallback

import platform.sweep
from platform.execute.ray.connection import connected
from tests.helpers import TINY_GRAPH, wait_for

METHODS = {
    "sifair": {"steps": 2, "backbone_steps": 3, "eps0": {"uniform": [0, 0.1]}},
    "gat": {"steps": 3},
    "wild": {"method": "plain", "steps": 3, "lr": 1e30},
}


def closed_port():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        return own.getsockname()[1]


class Listener(tune.Callback):
    def __init__(self):
        self.heard = []

    def on_trial_result(self, iteration, trials, trial, result):
        self.heard.append({"name": str(trial), "config": trial.config, "result": result})


def answers(url):
    try:
        return requests.get(f"{url}/health", timeout=5).ok
    except requests.ConnectionError:
        return False


def main(folder):
    os.chdir(folder)
    port, listener = closed_port(), Listener()
    url = f"http://127.0.0.1:{port}"
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    line = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    subprocess.Popen(line, stdout=sys.stderr)  # it ends with the namespace
    with connected(None, 1, False):
        # After Ray's start, as on a cluster, whose workers do not have the driver's variables.
        os.environ |= {"MLFLOW_TRACKING_URI": url, "WANDB_MODE": "offline", "WANDB_PROJECT": "mine"}
        wait_for(lambda: answers(url))
        space = {"data": TINY_GRAPH, "trials": 1, "seeds": 1, "methods": METHODS}
        platform.sweep.run(space, out="run", track=["mlflow", "wandb"], callbacks=[listener, CSVLoggerCallback()])
        steps = sorted({event["cat"] for event in ray.timeline()})

    import mlflow

    runs = mlflow.search_runs(experiment_names=["fairsweep"], output_format="list")
    artifacts = [file.path for run in runs for file in mlflow.MlflowClient().list_artifacts(run.info.run_id)]
    found = {"heard": listener.heard, "mlflow": [run.to_dictionary() for run in runs], "artifacts": artifacts}
    Path("found.json").write_text(json.dumps(found | {"steps": steps}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
