"""A closer look at one finished trial: its metrics at each time of its transport, if it has one."""

from typing import Any

import torch

from trainables.jobs.job import AuditJob
from trainables.jobs.outputs import model_outputs
from trainables.scoring.scorer import Scorer
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.training.loop import scoring_batch

ALONG = ("auroc", "snd", "cpd", "sakl")


def audit(job: AuditJob, backends: Backends, scorer: Scorer) -> dict[str, Any]:
    """Of the first seed's model. Test rows are only measured: nothing is chosen by them."""
    seed, backend = job.seeds[0], backends.of(job.method)
    model = backend.load(job.method, job.settings, {seed: weights_from_bytes(job.weights)[seed]})[seed]
    rows = backends.networks.rows.for_seed(seed)
    along = []
    with torch.no_grad():
        for time in model.stages(scoring_batch(rows, rows.train, seed)) if job.method.is_network else ():
            outputs = model_outputs(backend, model, seed, scorer)
            test = scorer.splits({seed: outputs.calibrated(scorer.calibration(outputs, seed))})["test"]
            found = test.panel.score_metrics(test.seeds[seed], dependence=False)
            along.append({"t": time} | {name: float(found[name][0]) for name in ALONG if name in found})
    return {"transport": along}
