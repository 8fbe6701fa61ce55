"""How near 24 trials come to the front of 500, for the default sampler and for random search.

The distance is IGD+ on validation, over the reference front's points within 0.05 of its best AUROC, with each
objective scaled to their range. Every trial has one seed. `REFERENCE=200` makes the reference smaller.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import moocore
import numpy as np

from benchmarks.common import SPLITS
from platform.search import setup
from platform.search.chooser import Chooser
from platform.search.observation import Observation
from platform.search.plan import search_window
from search_spaces.loading import load_space
from search_spaces.schema import MethodSpace
from trainables.base.arrays import Array
from trainables.base.process import become_worker, one_torch_thread
from trainables.metrics.names import sign
from trainables.trees.shared import with_trees
from trainables.trial import Runner

TRIALS, SAMPLER_SEEDS, WITHIN = 24, 6, 0.05
REFERENCE = int(os.environ.get("REFERENCE", "500"))


@cache
def _bench(name: str) -> tuple[MethodSpace, list[str], Runner]:
    become_worker()
    space = load_space(name, {"split_seed": SPLITS[0]})
    space, (fold,) = setup.load(space, None)
    runner = Runner(with_trees(fold.data) if space.uses_trees else fold.data, "cpu")
    return next(iter(space.methods.values())), fold.info.objectives, runner


def searched(name: str, sampler: str, seed: int, trials: int = TRIALS) -> Array:
    """[trials, objectives]: the validation costs of one search, as it would go on two cores."""
    entry, objectives, runner = _bench(name)
    chooser, history = Chooser(entry, sampler, seed, objectives), list[Observation]()
    for index in range(trials):
        seen = max(index - search_window(2) + 1, len(chooser.opening) - 2) if chooser.learns(index) else 0
        params = chooser.choose(index, history[:seen], [trial.params for trial in history[seen:]])
        with one_torch_thread():
            outcome = runner.advance(runner.job(entry.method, entry.fixed | params, [0]))
        costs = None if outcome.error else [sign(metric) * outcome.results.mean("val", metric) for metric in objectives]
        history.append(Observation(params, costs))
    return np.array([trial.costs for trial in history if trial.costs])


def distance(costs: Array, reference: Array) -> float:
    """IGD+ from a search's trials to the affordable part of the reference's front."""
    front = reference[moocore.is_nondominated(reference)]
    front = front[front[:, 0] <= front[:, 0].min() + WITHIN]
    scale = np.ptp(front, axis=0)
    return float(moocore.igd_plus(costs / scale, front / scale))


def main() -> None:
    """The reference is half random and half the default sampler's, and shares no trial's seed with the searches."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name in os.environ.get("SPACES", "cicfm_pareto sifair_pareto").split():
            samplers = (load_space(name).file.sampler, "random")
            halves = [pool.submit(searched, name, sampler, 1000, REFERENCE // 2) for sampler in samplers]
            searches = [[pool.submit(searched, name, s, seed) for seed in range(SAMPLER_SEEDS)] for s in samplers]
            reference = np.vstack([half.result() for half in halves])
            ours, chance = (np.array([distance(one.result(), reference) for one in each]) for each in searches)
            print(
                f"{name}: IGD+ {ours.mean():.4f} {ours.round(3)}, random search {chance.mean():.4f} {chance.round(3)}: "
                f"{ours.mean() / chance.mean():.2f} of it",
                flush=True,
            )
