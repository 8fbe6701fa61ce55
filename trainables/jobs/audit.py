"""A closer look at one finished trial: its held-out ξ, and its metrics along any transport."""

from typing import Any

import numpy as np
import torch

from trainables.base.arrays import Array
from trainables.jobs.job import AuditJob
from trainables.jobs.outputs import model_outputs
from trainables.methods.cicfm.audit import held_out_xi
from trainables.metrics.floor import shuffle_within_labels
from trainables.scoring.scorer import Scorer
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.training.loop import scoring_batch

ALONG = ("auroc", "snd", "cpd", "sakl")


def audit(job: AuditJob, backends: Backends, scorer: Scorer) -> dict[str, Any]:
    """Of the first seed's model. Test rows are only measured: nothing is chosen by them."""
    seed, backend = job.seeds[0], backends.of(job.method)
    model = backend.load(job.method, job.settings, {seed: weights_from_bytes(job.weights)[seed]})[seed]
    data, rows, rng = scorer.data, backends.networks.rows.for_seed(seed), np.random.default_rng(0)
    score = backend.scores(model, seed, scorer.held_out(seed))
    z = torch.cat([rows.attribute, rows.covariates], 1).cpu().numpy()
    y = (data.y - data.shape.label_mean) / data.shape.label_scale

    def parts(split: str, shuffled: bool) -> tuple[Array, Array, Array]:
        index = data.index(split, seed)
        order = shuffle_within_labels(data.y[index], data.shape.classes, rng) if shuffled else slice(None)
        return score[index], z[index][order], y[index]

    with torch.random.fork_rng(devices=[]):
        xi, floor = (held_out_xi(parts("val", s), parts("test", s), data.shape) for s in (False, True))
    along = []
    with torch.no_grad():
        for time in model.stages(scoring_batch(rows, rows.train, seed)) if job.method.is_network else ():
            outputs = model_outputs(backend, model, seed, scorer)
            test = scorer.splits({seed: outputs.calibrated(scorer.calibration(outputs, seed))})["test"]
            found = test.panel.score_metrics(test.seeds[seed], dependence=False)
            along.append({"t": time} | {name: float(found[name][0]) for name in ALONG})
    return {"xi": xi[0], "xi_se": xi[1], "xi_floor": floor[0], "transport": along}
