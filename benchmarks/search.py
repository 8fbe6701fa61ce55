"""How many trials the default sampler needs to reach random search's final test hypervolume."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.common import SPLITS
from platform.fronts import pareto
from platform.search import setup
from platform.search.chooser import Chooser, Evidence
from platform.store.records import Trial
from search_spaces.loading import load_space
from trainables.base.process import become_worker
from trainables.data.trees import Trees
from trainables.jobs.job import Job
from trainables.trial import Runner

SAMPLER_SEEDS, WINDOW = 6, 4  # the window is that of a sweep on two cores


@cache
def _bench(name: str, split: int) -> tuple[Any, ...]:
    become_worker()
    space = load_space(name, {"split_seed": split})
    data, _, info = setup.load(space, None)
    runner = Runner(Trees.fit(data).attach(data) if space.uses_trees else data, "cpu")
    study, unconstrained = space.studies.values()
    job = runner.job(unconstrained.method, unconstrained.fixed, [0])
    details = [runner.scorer.constant(1)[0], runner.advance(job).details]
    constant, plain = (Trial(name="", method="", **found) for found in details)
    return (space, study, runner, job.parents, info.objectives, pareto.Box.between(constant, plain, info.objectives))


def curves(name: str, seed: int) -> list[list[float]]:
    """For the default sampler and for random search: the test hypervolume of the validation front, by trial."""
    space, study, runner, parents, objectives, box = _bench(name, SPLITS[seed % len(SPLITS)])
    found = []
    for sampler in (space.file.sampler, "random"):
        chooser, history, trials = Chooser(study, sampler, seed), list[Evidence](), list[Trial]()
        for index in range(space.file.trials):
            params = chooser.choose(index, history[: max(index - WINDOW + 1, 0)])
            outcome = runner.advance(Job("trial", "", study.method, study.fixed | params, (0,), parents=parents))
            trials.append(
                Trial(name=str(index), method="", status="failed" if outcome.error else "ok", **outcome.details)
            )
            history.append((params, None if outcome.error else pareto.costs(trials[-1:], objectives)[0].tolist()))
        fronts = [pareto.front(trials[: count + 1], objectives) for count in range(len(trials))]
        found.append([box.volume(pareto.costs(front, objectives, "test")) for front in fronts])
    return found


def main() -> None:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name in ("cicfm_pareto", "sifair_pareto"):
            ours, random = np.mean(list(pool.map(partial(curves, name), range(SAMPLER_SEEDS))), 0)
            reached = np.flatnonzero(ours >= random[-1])
            print(
                f"{name}: random ends at {random[-1]:.4f}; ours has {ours[len(ours) // 2 - 1]:.4f} "
                f"half-way and ends at "
                f"{ours[-1]:.4f}. It matches random after {reached[0] + 1 if len(reached) else 'more than all'} "
                f"of {len(ours)} trials",
                flush=True,
            )
