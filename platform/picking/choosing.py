"""Choosing a model on validation. What is checked is the kind of model that is shipped, with its very threshold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from platform.fronts import pareto
from platform.fronts.fold import FoldFronts
from platform.fronts.recommendation import recommended
from platform.picking.candidates import Candidate, CandidateFamily, threshold_grid
from platform.picking.request import Request
from platform.picking.shortlist import Shortlist
from platform.store.folder import DamagedTrial, Run
from platform.store.records import Trial
from platform.store.redeciding import rule_for
from search_spaces.schema import CONSTANT
from trainables.base.errors import BadInput, unknown
from trainables.scoring.thresholds import Decider

THRESHOLD_STEPS = 200  # a threshold moves in steps of this share of the rows
BOUNDED_STEPS = 50  # under `--upper-bound`, where each step is resampled


@dataclass(frozen=True)
class Choice:
    """The chosen model, why it was chosen, and anything else that the user should know."""

    candidate: Candidate
    reason: str
    notes: list[str] = field(default_factory=list)


def eligible(run: Run, method: str | None, name: str | None) -> list[Trial]:
    """The finished trials of one fold that `--method` and `--trial` leave. Ablations count only by name."""
    finished = [(n, t) for n, t in run.trials.items() if t.status == "ok" and t.method != CONSTANT]
    trials = {n: t for n, t in finished if name in (None, n) and run.verify(n)}
    if name in run.damaged:
        raise BadInput(f"trial {name} is damaged: {run.damaged[name]}")
    if name is not None and name not in trials:
        raise unknown("finished trial", name, dict(finished))
    if method is not None and method not in run.info.methods:
        raise unknown("method", method, run.info.methods)
    if name is not None:
        return [trials[name]]
    searched = [trial for trial in trials.values() if not trial.variant and method in (None, trial.method)]
    if not searched:
        raise BadInput(f"{run.path} has no finished trial to pick")
    return searched


def choose(run: Run, trials: Sequence[Trial], request: Request) -> Choice:
    """The best useful model that meets the constraints; with no constraint and no goal, the one that the report names.

    Raises `BadInput`, with the reason and a remedy, if there is none.
    """
    if request.where or request.best:
        shortlist = Shortlist(run, families_of(run, trials, request), request)
        return Choice(*shortlist.best())
    if request.by_name:
        notes = [f"this model is useless: on validation {trials[0].useless}."] if trials[0].useless else []
        return Choice(families_of(run, trials, request)[0].own, "by name", notes)
    if all(trial.useless for trial in trials):
        of_method = f" of {request.method}" if request.method else ""
        raise BadInput(f"{run.path} has no useful model{of_method}. {run.why_none_is_useful(trials)}")
    if request.method is None:
        (_, trial), reason = recommended(FoldFronts([run]))
    else:
        trial = pareto.knee(trials, run.info.objectives) or trials[0]
        reason = f"{request.method}'s knee of {' and '.join(run.info.objectives)}"
    return Choice(families_of(run, [trial], request)[0].own, reason)


def families_of(run: Run, trials: Sequence[Trial], request: Request) -> list[CandidateFamily]:
    """The candidates of each trial that can be read."""
    families: list[CandidateFamily] = []
    names = [*request.metrics, *run.info.objectives, "auroc" if run.info.shape.classes else "rmse"]
    for trial in trials:
        with suppress(DamagedTrial):
            val = run.split(trial.name, "val")
            if families:  # all trials share their rows, and a panel keeps its work on them
                val = replace(val, panel=families[0].val.panel, rows=families[0].val.rows)
            score, bound = val.shipped.score, None if request.ignores_bounds else trial.bound
            if trial.decisions and bound == trial.bound:
                own = Candidate(trial, trial.decisions[0].decider, bound)
            else:
                own = Candidate(trial, Decider.fit(score, val.panel, rule_for(trial, run.info), bound), bound)
            thresholds = np.empty(0)
            if request.moves_threshold and val.panel.classes == 2 and not own.decider.mixtures:
                thresholds = threshold_grid(score[:, 0], BOUNDED_STEPS if request.upper_bound else THRESHOLD_STEPS)
            families.append(CandidateFamily(own, val, thresholds, names))
    if not families:
        raise BadInput(f"{run.path} has no finished trial to pick")
    return families
