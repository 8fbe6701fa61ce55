"""`python -m tests.devices.on_simulated`: every network on the simulated device. It prints a line of JSON for each."""

import json
import sys
from dataclasses import replace

import numpy as np
import torch

from tests.devices.forms import network_forms
from tests.devices.simulated import NAME, Constructors, Dispatch
from trainables.contract import scores, small_dataset
from trainables.jobs.job import WEIGHTS, AuditJob
from trainables.methods.registry import MethodRef
from trainables.scoring.decision import Decision
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.training.stack import Stack
from trainables.trial import Runner

PLANTED = """
import torch
from trainables.methods.baselines.plain import Plain
class M(Plain):
    def loss(self, batch):
        return {}
"""
FAULTS = {
    "a tensor of the host's": "super().loss(batch) + (batch.x * torch.ones(batch.x.shape[1])).mean()",
    "a wait": "super().loss(batch) * (1 + float(batch.y.sum() < 0))",
}


def examine(method, settings, runner, dispatch):
    """Train with a stop after each step, score, and audit; then score the same weights on the CPU."""
    waits, train_step = [], Stack.train_step

    def counted(stack, step):
        before = dispatch.waits
        logs = train_step(stack, step)
        waits.append(dispatch.waits - before)
        return logs

    job = runner.job(method, settings, (0, 1))
    Stack.train_step = counted
    outcome = runner.advance(job, 0)
    while outcome.checkpoint:
        outcome = runner.advance(replace(job, checkpoint=outcome.checkpoint), 0)
    Stack.train_step = train_step
    if outcome.error:
        return {"error": outcome.error}
    weights = outcome.files[WEIGHTS]
    audit = runner.advance(AuditJob(name="audit", method=job.method, settings=settings, seeds=(0,), weights=weights))
    data, first = runner.data, {0: weights_from_bytes(weights)[0]}
    model = Backends(data.shape).fitted_model(job.method, settings, first, outcome.calibrations[0], Decision())
    rows = data.index("val", 0)
    on_cpu = model.predict(data.world, rows).score[:, 0]
    moved = float(np.abs(on_cpu - scores(outcome, 0)[: len(rows)]).max())
    return {"error": audit.error, "device": outcome.device, "waits": min(waits[1:] or waits, default=0), "moved": moved}


def main(wanted):
    torch.set_num_threads(1)
    data = {graph: small_dataset(graph) for graph in (False, True)}
    forms = {name: (MethodRef(method), settings) for name, (method, settings) in network_forms().items()}
    forms |= {name: (MethodRef("m:M", PLANTED.format(loss)), {"steps": 3}) for name, loss in FAULTS.items()}
    with Constructors(), Dispatch() as dispatch:
        runners = {graph: Runner(each, NAME) for graph, each in data.items()}
        for name, (method, settings) in forms.items():
            if not wanted or name in wanted:
                found = examine(method, settings, runners[method.settings_class.on_graphs], dispatch)
                print(json.dumps({"name": name} | found), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
