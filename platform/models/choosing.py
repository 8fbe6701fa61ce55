"""Choosing a model on validation. What is checked is the model that is shipped: the seeds' mean."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from platform.cli import err
from platform.fronts import pareto
from platform.fronts.intervals import Bootstrap, Interval, metric_interval
from platform.models.constraints import Constraint
from platform.store.folder import DamagedTrial, Run
from platform.store.records import Trial
from search_spaces.schema import CONSTANT
from trainables.base.errors import BadInput, unknown
from trainables.metrics.names import metric, sign
from trainables.metrics.panel import Scores
from trainables.scoring.predictions import Split
from trainables.scoring.rule import Rule
from trainables.scoring.thresholds import Decider


@dataclass(frozen=True)
class Candidate:
    trial: Trial  # its `results` are those of the mean model on validation
    decider: Decider

    def scores(self, split: Split) -> Scores:
        score = split.mean_score
        return Scores(score, self.decider(score, split.panel.groups), split.mean_changes)

    def intervals(self, split: Split) -> dict[str, Interval]:
        samples = Bootstrap(split.panel, split.person).samples([self.scores(split)])
        return {name: metric_interval(name, found) for name, found in samples.items()}


def eligible(run: Run, method: str | None, name: str | None) -> list[Trial]:
    finished = [(n, t) for n, t in run.trials.items() if t.status == "ok" and t.method != CONSTANT]
    trials = {n: t for n, t in finished if name in (None, n) and run.verify(n)}
    if name in run.damaged:
        raise BadInput(f"trial {name} is damaged: {run.damaged[name]}")
    if name is not None and name not in trials:
        raise unknown("finished trial", name, dict(finished))
    if method is not None and method not in run.info.methods:
        raise unknown("method", method, run.info.methods)
    return [trials[name]] if name else [t for t in trials.values() if t.searched and method in (None, t.method)]


def candidates(run: Run, trials: Sequence[Trial], dependence: bool) -> Iterator[Candidate]:
    rule, panel = Rule.parse(run.info.space["threshold"]), None
    for trial in trials:
        with suppress(DamagedTrial):
            val = run.split(trial.name, "val")
            panel = panel or val.panel
            decider = Decider.fit(val.mean_score, panel, rule, trial.bound)
            values = panel.measure(Candidate(trial, decider).scores(val), dependence)
            results = [{"split": "val"} | {name: float(value[0]) for name, value in values.items()}]
            yield Candidate(trial.with_changes(results=results, variant=""), decider)


def choose(
    run: Run, trials: Sequence[Trial], where: list[Constraint], best: str | None, upper_bound: bool
) -> Candidate:
    """The best that meets the constraints; with none, the knee."""
    objectives = run.info.objectives
    goal = best or objectives[0]
    names = [goal, *objectives, *(constraint.metric for constraint in where)]
    found = list(candidates(run, trials, any(metric(name).kind == "dependence" for name in names)))
    for name, cause in run.damaged.items():
        err.print(f"Warning: trial {name} is left out: {cause}")
    if len(found) > 1:
        found = [candidate for candidate in found if not candidate.trial.majority]
    if not found:
        raise BadInput(f"{run.path} has no finished trial that does more than predict the majority")
    if not where and best is None:
        knee = pareto.knee([candidate.trial for candidate in found], objectives)
        return next((candidate for candidate in found if candidate.trial is knee), found[0])

    def values(candidate: Candidate, bounded: bool) -> list[float]:
        if not bounded:
            return [candidate.trial.mean("val", constraint.metric) for constraint in where]
        intervals = candidate.intervals(run.split(candidate.trial.name, "val"))
        return [intervals[c.metric].high if "<" in c.comparison else intervals[c.metric].low for c in where]

    def shortfall(numbers: list[float]) -> float:
        return sum(constraint.shortfall(number) for constraint, number in zip(where, numbers, strict=True))

    checked = []
    for candidate in sorted(found, key=lambda candidate: sign(goal) * candidate.trial.mean("val", goal)):
        for bounded in [False, True][: 1 + upper_bound]:  # a bound is only worth computing if the value passes
            numbers = values(candidate, bounded)
            if not all(constraint.met(number) for constraint, number in zip(where, numbers, strict=True)):
                checked.append((not bounded, shortfall(numbers), candidate))
                break
        else:
            return candidate
    nearest = min(checked, key=lambda item: item[:2])[2]
    reached = ", ".join(f"{c.metric} {v:.4g}" for c, v in zip(where, values(nearest, upper_bound), strict=True))
    raise BadInput(
        f"no model meets {' and '.join(map(str, where))} on validation{' at the 95% bound' * upper_bound}. "
        f"The nearest is {nearest.trial.name}, with {reached}. Relax --where, or run more trials"
    )
