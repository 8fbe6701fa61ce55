"""The rival's own process: `stock_rival SPACE SEEDS` runs our training step under stock Tune and OptunaSearch.

A trial is one seed. `Repeater` rejects several objectives, so Optuna sees each seed as a trial of its own.
Actors are reused, the data goes through the object store, and trees and backbones are fitted once. Its Ray starts
as ours does.
"""

import sys
from functools import cache
from typing import Any

import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from benchmarks.common import scratch
from platform.execute.ray.connection import connected
from platform.execute.ray.tuning import in_warm_workers
from platform.search import setup
from platform.search.chooser import distribution
from search_spaces.loading import load_space
from search_spaces.ranges import Range
from search_spaces.schema import MethodSpace, Space
from trainables.base.process import become_worker
from trainables.data.dataset import Dataset
from trainables.data.trees import Trees
from trainables.metrics.names import metric


@cache
def worker_state() -> dict[str, Any]:
    return {}


def trial(config: dict[str, Any], data: Dataset, study: MethodSpace, objectives: list[str]) -> dict[str, float]:
    from benchmarks.stock_rival import worker_state
    from trainables.jobs.job import Job
    from trainables.trial import Runner

    become_worker()
    state, seed = worker_state(), config.pop("seed")
    runner = state.get("runner") or state.setdefault("runner", Runner(data, "cpu"))
    settings = study.fixed | config
    parents = state.get(seed) or state.setdefault(seed, runner.job(study.method, settings, [seed]).parents)
    outcome = runner.advance(Job("trial", "", study.method, settings, (seed,), parents=parents))
    return {name: outcome.details["results"][0][name] for name in objectives}


def main(name: str, seeds: int) -> None:
    space: Space = load_space(name)
    data, _, info = setup.load(space, None)
    data = Trees.fit(data).attach(data) if space.uses_trees else data
    study, objectives = next(iter(space.studies.values())), info.objectives
    ranges = {key: distribution(span) for key, span in study.ranges.items()}
    ranges["seed"] = distribution(Range("choice", tuple(range(seeds))))
    search = OptunaSearch(
        ranges, objectives, ["max" if metric(name).maximise else "min" for name in objectives], seed=0
    )
    with connected(None, None, False, [study.method]), in_warm_workers(), scratch() as folder:
        cpus = int(ray.cluster_resources()["CPU"])
        config = tune.TuneConfig(
            search_alg=search, num_samples=space.file.trials * seeds, reuse_actors=True, max_concurrent_trials=cpus + 1
        )
        trainable = tune.with_parameters(trial, data=data, study=study, objectives=objectives)
        results = tune.Tuner(
            trainable, tune_config=config, run_config=tune.RunConfig(storage_path=str(folder), verbose=0)
        ).fit()
        assert not results.errors, results.errors[0]


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
