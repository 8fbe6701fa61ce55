"""How good a front is: the test hypervolume of the points that validation chose."""

from typing import Any

from platform.fronts import pareto
from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.loading import load_space
from search_spaces.schema import CONSTANT


def only(space: str, *methods: str) -> dict[str, Any]:
    return {name: load_space(space).file.methods[name] for name in methods}


def front(run: Run, method: str, objectives: list[str] | None = None) -> list[Trial]:
    own = (trial for trial in run.trials.values() if trial.method == method)
    return pareto.front(own, objectives or run.info.objectives)


def box(run: Run, objectives: list[str] | None = None) -> pareto.Box:
    return pareto.Box.between(front(run, CONSTANT)[0], front(run, "plain")[0], objectives or run.info.objectives)


def volume(run: Run, method: str, objectives: list[str] | None = None) -> float:
    objectives = objectives or run.info.objectives
    return box(run, objectives).volume(pareto.costs(front(run, method, objectives), objectives, "test"))
