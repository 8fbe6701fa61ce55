"""Optuna's samplers, asked for one trial at a time. Importing this imports Optuna."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import moocore
import numpy as np
import optuna
from optuna import distributions as dist
from optuna import samplers

from platform.search.front_sampler import FrontSampler
from platform.search.observation import Observation, Params
from search_spaces.ranges import Range

MEMORY = 64  # trials that the sampler sees, so that choosing takes the same time however long the sweep is

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Aim(NamedTuple):
    """What the `front` sampler is told beside the results."""

    affordable_loss: float
    pending: Sequence[Params]


def distribution(span: Range) -> dist.BaseDistribution:
    """The range as Optuna has it."""
    if span.kind == "choice":
        return dist.CategoricalDistribution(span.values)
    if span.kind == "int":
        return dist.IntDistribution(*span.values)
    return dist.FloatDistribution(span.values[0], span.values[1], log=span.kind == "log")


def random_choices(ranges: Mapping[str, Range], seed: int) -> Iterator[Params]:
    """Configurations drawn at random, without end."""
    return _asked(optuna.create_study(sampler=samplers.RandomSampler(seed)), ranges)


def informed_choices(
    ranges: Mapping[str, Range], name: str, history: Sequence[Observation], aim: Aim, seed: int
) -> Iterator[Params]:
    """What the sampler proposes after the best and the latest trials. A failed one counts as worse than any other."""
    known = np.array([trial.costs for trial in history if trial.costs is not None])
    if not len(known):
        return random_choices(ranges, seed)
    worst = known.max(0) + 0.1 * np.ptp(known, axis=0) + 1e-6
    costs = np.array([worst if trial.costs is None else trial.costs for trial in history])
    best = np.argsort(moocore.pareto_rank(costs), kind="stable")[: MEMORY // 2]
    kept = sorted({*best.tolist(), *range(len(history))[-MEMORY // 2 :]})
    with warnings.catch_warnings(action="ignore"):
        sampler = {
            "front": lambda: FrontSampler(ranges, aim.affordable_loss, aim.pending, seed),
            "tpe": lambda: samplers.TPESampler(n_startup_trials=2, seed=seed),
            "gp": lambda: samplers.GPSampler(n_startup_trials=2, seed=seed),
            "nsga2": lambda: samplers.NSGAIISampler(population_size=max(2, min(len(kept), 12)), seed=seed),
        }[name]()
    study = optuna.create_study(directions=["minimize"] * costs.shape[1], sampler=sampler)
    for place in kept:
        # To NSGA-II the whole history is one generation, from which it breeds the next trial.
        trial = optuna.trial.create_trial(
            params=history[place].params,
            distributions={key: distribution(span) for key, span in ranges.items()},
            values=costs[place].tolist(),
            system_attrs={"NSGAIISampler:generation": 0},
        )
        study.add_trial(trial)
    return _asked(study, ranges)


def _asked(study: optuna.Study, ranges: Mapping[str, Range]) -> Iterator[Params]:
    distributions = {key: distribution(span) for key, span in ranges.items()}
    while True:
        yield study.ask(distributions).params
