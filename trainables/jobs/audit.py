"""A closer look at one finished trial: its metrics at each time of its transport, if it has one."""

from typing import Any

import torch

from trainables.jobs.fitting import TrialFitter
from trainables.jobs.job import AuditJob
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.training.loop import scoring_batch

ALONG = ("auroc", "snd", "cpd", "sakl")


def audit(job: AuditJob, backends: Backends, fitter: TrialFitter) -> dict[str, Any]:
    """Of the first seed's network. Test rows are only measured: nothing is chosen by them."""
    seed = job.seeds[0]
    members = backends.networks.load(job.method, job.settings, {seed: weights_from_bytes(job.weights)[seed]})
    network, rows = members[seed].model, backends.networks.rows.for_seed(seed)
    along = []
    with torch.no_grad():
        for time in network.stages(scoring_batch(rows, rows.train, seed)):
            test = fitter.scorer.split(fitter.models(members, {}, network.settings), "test")
            found = test.panel.score_metrics(test.shipped, dependence=False)
            along.append({"t": time} | {name: float(found[name][0]) for name in ALONG if name in found})
    return {"transport": along}
