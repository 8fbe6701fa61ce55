"""A closer look at one finished trial: its held-out ξ, and its metrics along any transport."""

from typing import Any

import numpy as np
import torch

from trainables.base.arrays import Array
from trainables.jobs.job import Job
from trainables.methods.cicfm.audit import held_out_xi
from trainables.metrics.floor import shuffle_within_labels
from trainables.rows import Rows
from trainables.scoring.scorer import Scorer
from trainables.training.inference import load_models, model_outputs, raw_scores
from trainables.training.loop import scoring_batch

ALONG = ("auroc", "snd", "cpd", "sakl")


def audit(job: Job, rows: Rows, scorer: Scorer) -> dict[str, Any]:
    """Of the first seed's model. Test rows are only measured: nothing is chosen by them."""
    seed, model = next(iter(load_models(job.method, job.settings, rows, job.saved or b"").items()))
    data, rng = scorer.data, np.random.default_rng(0)
    score = raw_scores(model, seed, rows, scorer.held_out)
    z = torch.cat([rows.attribute, rows.covariates], 1).cpu().numpy()
    y = (data.y - data.shape.label_mean) / data.shape.label_scale

    def parts(split: str, shuffled: bool) -> tuple[Array, Array, Array]:
        index = scorer.index[split]
        order = shuffle_within_labels(data.y[index], data.shape.classes, rng) if shuffled else slice(None)
        return score[index], z[index][order], y[index]

    xi, floor = (held_out_xi(parts("val", s), parts("test", s), data.shape) for s in (False, True))
    along = []
    with torch.no_grad():
        for time in model.stages(scoring_batch(rows, rows.train, seed)):
            outputs = model_outputs(model, seed, rows, scorer)
            scores = scorer.decide(outputs.calibrated(scorer.calibration(outputs)), job.rule, None)["test"]
            found = scorer.panels["test"].measure(scores, dependence=False)
            along.append({"t": time} | {name: float(found[name][0]) for name in ALONG})
    return {"xi": xi[0], "xi_se": xi[1], "xi_floor": floor[0], "transport": along}
