"""How good a front is: the test hypervolume of the points that validation chose."""

from typing import Any

from platform.fronts import pareto
from platform.store.folder import Run
from platform.store.records import Trial
from search_spaces.loading import load_space
from search_spaces.schema import CONSTANT


def only(space: str, *methods: str) -> dict[str, Any]:
    return {name: load_space(space).file.methods[name] for name in methods}


def front(run: Run, method: str) -> list[Trial]:
    return pareto.front((trial for trial in run.trials.values() if trial.method == method), run.info.objectives)


def box(run: Run, base: str = "plain") -> pareto.Box:
    return pareto.Box.between(front(run, CONSTANT)[0], front(run, base)[0], run.info.objectives)


def volume(run: Run, method: str, base: str = "plain", box_run: Run | None = None) -> float:
    return box(box_run or run, base).volume(pareto.costs(front(run, method), run.info.objectives, "test"))
