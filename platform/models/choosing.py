"""Choosing a model on validation. What is checked is the model that is shipped: the seeds' mean, with its threshold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from platform.fronts import pareto
from platform.models.candidates import Candidate, CandidateFamily, threshold_grid
from platform.models.constraints import Constraint
from platform.models.limits import expected_excess, simultaneous_limits
from platform.models.request import Request
from platform.store.folder import DamagedTrial, Run
from platform.store.records import MAJORITY, Trial
from search_spaces.schema import CONSTANT
from trainables.base.arrays import Array
from trainables.base.errors import BadInput, unknown
from trainables.metrics.names import metric, sign, title
from trainables.scoring.results import Result, Results
from trainables.scoring.thresholds import Decider

THRESHOLD_STEPS = 200  # a threshold moves in steps of this share of the rows
BOUNDED_STEPS = 50  # under `--upper-bound`, where each step is resampled
NEIGHBOURS = 5  # a moved threshold must keep a gap within its bound for this many steps to either side
# A candidate just inside a bound has a true gap outside it half of the time. This much of the excess to be expected
# counts against its merit, so that a gain within noise does not buy that risk. It costs a fifth of the gap's
# standard error at the most.
CAUTION = 0.5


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
    searched = [trial for trial in trials.values() if trial.searched and method in (None, trial.method)]
    if not searched:
        raise BadInput(f"{run.path} has no finished trial to pick")
    # A method that decides by lot is asked for by its name, or by a run that holds nothing else.
    return [trial for trial in searched if not (trial.bound and trial.bound.by_lot)] or searched


def choose(run: Run, trials: Sequence[Trial], request: Request) -> Choice:
    """The best model that meets the constraints; with no constraint and no goal, the knee."""
    families = _families(run, trials, request)
    if not families:
        raise BadInput(f"{run.path} has no finished trial to pick")
    if request.where or request.best:
        return _Comparison(run, families, request).best()
    if request.by_name:
        return Choice(families[0].own, "by name")
    return _knee(run, families)


def _families(run: Run, trials: Sequence[Trial], request: Request) -> list[CandidateFamily]:
    families: list[CandidateFamily] = []
    names = [*request.metrics, *run.info.objectives]
    for trial in trials:
        with suppress(DamagedTrial):
            val = run.split(trial.name, "val")
            if families:  # all trials share their rows, and a panel keeps its work on them
                first = families[0].val
                val = replace(val, panel=first.panel, rows=first.rows, person=first.person, pieces={})
            score, bound = val.mean_score, None if request.ignores_bounds else trial.bound
            own = Candidate(trial, Decider.fit(score, val.panel, run.info.rule, bound), bound)
            thresholds = np.empty(0)
            if request.moves_threshold and val.panel.classes == 2 and not own.decider.mixtures:
                thresholds = threshold_grid(score[:, 0], BOUNDED_STEPS if request.upper_bound else THRESHOLD_STEPS)
            families.append(CandidateFamily(own, val, thresholds, names))
    return families


def _is_fair_and_blind(run: Run, trial: Trial) -> bool:
    return not trial.reads_attribute and not run.info.methods[trial.method].unconstrained


def _decides_something(family: CandidateFamily) -> Array:
    """Which candidates do more than give nearly everyone one decision."""
    return family.values.get("majority_share", np.zeros(len(family))) < MAJORITY


def _knee(run: Run, families: list[CandidateFamily]) -> Choice:
    if len(families) > 1:
        families = [family for family in families if _decides_something(family)[0]]
    if not families:
        raise BadInput(f"{run.path} has no finished trial that does more than predict the majority")
    objectives, notes = run.info.objectives, []
    unmoved = [family for family in families if not pareto.gains_unseen(family.own.trial, objectives)]
    of_decisions = [run.info.rule.metric, *(name for name in objectives[1:] if metric(name).judges == "decisions")]
    if unmoved and len(unmoved) < len(families):
        families = unmoved
        notes.append(
            f"trials that move their threshold were passed over, because {' and '.join(objectives)} cannot see what "
            f"that costs. To compare them, give --where, or --objectives {run.info.rule.metric},eo_max."
        )
    elif not unmoved and len(of_decisions) > 1:
        objectives = of_decisions
    if any(_is_fair_and_blind(run, family.own.trial) for family in families):
        families = [family for family in families if not family.own.trial.reads_attribute]
    means = [
        family.own.trial.with_changes(results=Results([Result.of(0, "val", family.values)])) for family in families
    ]
    knee = pareto.knee(means, objectives)
    family = next((family for family, mean in zip(families, means, strict=True) if mean is knee), families[0])
    return Choice(family.own, f"the knee of {' and '.join(objectives)}", notes)


class _Comparison:
    """Every candidate of every family, side by side: each array has an entry for each."""

    def __init__(self, run: Run, families: list[CandidateFamily], request: Request) -> None:
        self._run, self._families, self._request = run, families, request
        self._family = np.repeat(np.arange(len(families)), list(map(len, families)))
        self._place = np.concatenate([np.arange(len(family)) for family in families])
        self._values = {name: np.concatenate([f.values[name] for f in families]) for name in families[0].values}
        if request.upper_bound:
            self._checked = np.hstack(simultaneous_limits(families, request.where))
        else:
            self._checked = np.array([self._value_to_check(constraint) for constraint in request.where])
        self._goal, self._merit = self._ranking()
        self._useful = self._useful_candidates()

    def best(self) -> Choice:
        """Raises `BadInput`, and says how near the nearest came, if no useful model complies."""
        complying = self._useful & self._complying()
        if not complying.any():
            raise self._miss()
        request = self._request
        if request.judges_decisions and request.best is None and not request.upper_bound:
            first = self._best_of(complying)
            leading, val = self._candidate(first), self._families[self._family[first]].val
            self._merit = self._merit - CAUTION * expected_excess(self._values, request.where, leading, val)
        trials = [family.own.trial for family in self._families]
        blind = np.array([not trial.reads_attribute for trial in trials])[self._family]
        fair = np.array([_is_fair_and_blind(self._run, trial) for trial in trials])[self._family]
        overall = chosen = self._best_of(complying)
        if (complying & (fair | (blind & (self._place == 0)))).any():
            chosen = self._best_of(complying & blind)
        notes = []
        if self._merit[overall] > self._merit[chosen]:
            other = self._candidate(overall).trial
            notes.append(f"{other.name} does better on validation, but reads the attribute (--method {other.method}).")
        where = " and ".join(map(str, self._request.where))
        reason = f"the {self._goal} with {where}" if where else f"the {self._goal}"
        if where and self._request.upper_bound:
            reason += ", even at the 95% limit for all the run's models together"
        return Choice(self._candidate(chosen), reason, notes)

    def _ranking(self) -> tuple[str, Array]:
        info, request = self._run.info, self._request
        if request.best is None and request.judges_decisions and info.shape.classes == 2:
            sensitivity, false_rate = self._values["sensitivity"], 1 - self._values["specificity"]
            merit = info.rule.merit(sensitivity, false_rate, float(self._families[0].val.panel.y.mean()))
            return info.rule.aim, merit
        name = request.best or (info.rule.metric if request.judges_decisions else info.objectives[0])
        return f"best {title(name)}", -sign(name) * self._values[name]

    def _useful_candidates(self) -> Array:
        """Flagging nearly everyone, or nearly no one, closes any gap. That is no answer."""
        own = self._place == 0
        useful = np.concatenate([_decides_something(family) for family in self._families])
        if len(self._families) == 1 and self._request.by_name:
            useful[0] = True
        if own.all():
            return useful
        rule, values = self._run.info.rule, self._values
        share = float(self._families[0].val.panel.y.mean())
        allowed = rule.shortfall(values["sensitivity"], 1 - values["specificity"], share) == 0
        for constraint in self._request.where:
            if metric(constraint.metric).kind == "accuracy":
                allowed &= constraint.met(values[constraint.metric])
        skill = values["balanced_accuracy"] - 0.5
        return useful & (own | (allowed & (skill >= skill.max(where=allowed, initial=0) / 2)))

    def _complying(self) -> Array:
        complying = np.ones(len(self._place), bool)
        for constraint, checked in zip(self._request.where, self._checked, strict=True):
            complying &= constraint.met(checked)
        if self._request.best is None:
            # The rule's own threshold serves the rule best, so it moves only if it must.
            unbounded = np.array([family.own.bound is None for family in self._families])
            stays = unbounded & (complying & self._useful)[self._place == 0]
            complying &= (self._place == 0) | ~stays[self._family]
        return complying

    def _value_to_check(self, constraint: Constraint) -> Array:
        """A moved threshold has the largest gap of its neighbours, since a search would find where it dips by luck."""
        values = self._values[constraint.metric]
        if metric(constraint.metric).kind != "group" or constraint.direction < 0:
            return values
        families = np.split(values.copy(), np.flatnonzero(self._place == 0)[1:])
        for gaps in families:
            gaps[1:] = maximum_filter1d(gaps[1:], 2 * NEIGHBOURS + 1, mode="nearest")
        return np.concatenate(families)

    def _best_of(self, among: Array) -> int:
        places = np.flatnonzero(among)
        return int(places[np.nan_to_num(self._merit[places], nan=-np.inf).argmax()])

    def _candidate(self, place: int) -> Candidate:
        return self._families[self._family[place]].candidate(int(self._place[place]))

    def _miss(self) -> BadInput:
        if not self._useful.any():
            return BadInput(f"{self._run.path} has no finished trial that does more than predict the majority")
        where = self._request.where
        excess = [c.direction * (checked - c.limit) for c, checked in zip(where, self._checked, strict=True)]
        shortfall = np.nan_to_num(excess, nan=np.inf).clip(0).sum(0)
        nearest = int(np.lexsort((shortfall, ~self._useful))[0])
        reached = ", ".join(f"{c.metric} {row[nearest]:.4g}" for c, row in zip(where, self._checked, strict=True))
        how = " at the 95% limit" if self._request.upper_bound else ""
        remedy = "use more rows" if self._request.upper_bound else "run more trials"
        return BadInput(
            f"no useful model meets {' and '.join(map(str, where))} on validation{how}. "
            f"The nearest is {self._candidate(nearest).trial.name}, with {reached}. Relax --where, or {remedy}"
        )
