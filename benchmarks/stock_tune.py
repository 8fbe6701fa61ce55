"""What a user of Ray Tune would write: `OptunaSearch` over a plain PyTorch loop, with reused actors.

`python -m benchmarks.stock_tune ENCODER SPLIT_SEED FILE` writes each trial's figures to the file. The network, its loss
and the measuring are ours, so that only the way of sweeping differs. Ray listens beyond loopback here.
"""

import copy
import math
import sys
from typing import Any

import ray
import torch
from optuna.samplers import TPESampler
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from benchmarks.common import dataset, scratch
from search_spaces.loading import load_space
from trainables.data.dataset import Dataset
from trainables.method import Method
from trainables.rows import Batch, Rows
from trainables.tensors.noise import Noise
from trainables.training.loop import build, scoring_batch
from trainables.trial import Runner

SPACE = load_space("cicfm_pareto")
OBJECTIVES = ("auroc", "eo_ks")


def train(model: Method[Any], rows: Rows, seed: int) -> None:
    """AdamW along a cosine. The weights with the best validation loss after the warm-up are kept."""
    settings, steps, size = model.settings, model.settings.steps, model.settings.batch_size
    groups = [
        {"params": list(part.parameters()), "lr": settings.lr * model.learning_rate_factors.get(name, 1)}
        for name, part in model.named_children()
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: settings.rate(step / steps) / settings.lr)
    batches, best, kept = list[torch.Tensor](), math.inf, model.state_dict()
    for step in range(1, steps + 1):
        batches = batches or list(rows.train[torch.randperm(len(rows.train))].split(size)[: len(rows.train) // size])
        optimiser.zero_grad()
        model.train()(Batch(rows, batches.pop(), Noise([seed], step, rows.device), step / steps))["loss"].backward()
        optimiser.step()
        schedule.step()
        if step % (steps // settings.checks) == 0 and step >= settings.warmup_share * steps:
            with torch.no_grad():
                loss = float(model.eval()(scoring_batch(rows, rows.val, seed))["monitor"])
            if loss < best:
                best, kept = loss, copy.deepcopy(model.state_dict())
    model.load_state_dict(kept)


def trial(config: dict[str, Any], data: Dataset) -> dict[str, float]:
    """Train each seed, and measure them."""
    torch.set_num_threads(1)
    runner, weights = Runner(data, "cpu"), {}
    job = runner.job(SPACE.methods["cicfm"].method, config, range(SPACE.file.seeds))
    for seed in job.seeds:
        torch.manual_seed(seed)
        model = build(job.method, config, data.shape, runner.rows.device, seed)
        train(model, runner.rows.for_seed(seed), seed)
        weights[seed] = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    results = runner._fitter.trained(job, weights).results
    return {f"{split} {name}": results.mean(split, name) for split in ("val", "test") for name in OBJECTIVES}


def main(encoder: str, split_seed: str, file: str) -> None:
    ray.init(include_dashboard=False)
    ranges = {
        "lam": tune.loguniform(0.1, 30),
        "warmup": tune.uniform(0, 0.5),
        "ema_beta": tune.choice([0, 0.8, 0.9, 0.99]),
    }
    search = OptunaSearch(metric=["val auroc", "val eo_ks"], mode=["max", "min"], sampler=TPESampler(seed=0))
    with scratch() as folder:
        results = tune.Tuner(
            tune.with_parameters(trial, data=dataset("physionet2012", split_seed=int(split_seed))),
            param_space=ranges | {"encoder": encoder, "end_to_end": True},
            tune_config=tune.TuneConfig(search_alg=search, num_samples=SPACE.file.trials, reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
        ).fit()
    keys = [f"{split} {name}" for split in ("val", "test") for name in OBJECTIVES]
    results.get_dataframe()[["config/lam", *keys]].to_json(file, orient="records")


if __name__ == "__main__":
    main(*sys.argv[1:])
