"""Every candidate of every trial side by side, and the steps that narrow them down to one."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d

from platform.fronts.intervals import Bootstrap
from platform.picking.candidates import Candidate, CandidateFamily
from platform.picking.limits import expected_excess, simultaneous_limits
from platform.picking.request import Request
from platform.store.folder import Run
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.metrics.constraints import Constraint
from trainables.metrics.names import as_cost, metric, sign, title

NEIGHBOURS = 5  # a moved threshold should keep a gap within its bound for this many steps to either side
# A candidate just inside a bound has a true gap outside it half of the time. This much of the excess to be expected
# counts against its merit, so that a gain within noise does not buy that risk. It costs a fifth of the gap's
# standard error at the most.
CAUTION = 0.5


class Shortlist:
    """Each array here has an entry for each candidate.

    A candidate must be useful, keep the level of the threshold rule, and meet the constraints. Among those that do,
    the preferences of `best` apply in turn, and none of them ever leaves the list empty.
    """

    def __init__(self, run: Run, families: Sequence[CandidateFamily], request: Request) -> None:
        self._run, self._families, self._request = run, families, request
        self._rule = run.info.rule.for_risks(run.info.shape)
        self._family = np.repeat(np.arange(len(families)), list(map(len, families)))
        self._place = np.concatenate([np.arange(len(family)) for family in families])
        self._values = {name: np.concatenate([f.values[name] for f in families]) for name in families[0].values}
        if request.upper_bound:
            self._checked = list(np.hstack(simultaneous_limits(families, request.where)))
        else:
            self._checked = [self._values[constraint.metric] for constraint in request.where]
        self._flaws = [self._flaw(place) for place in range(len(self._place))]
        self._useful = np.array([flaw is None for flaw in self._flaws])
        self._widest = self._widest_nearby()
        self._bootstrap = cache(lambda: Bootstrap(families[0].val.panel, families[0].val.person))
        self._resampled = cache(self._resample)

    def under(self, constraint: Constraint) -> "Shortlist":
        """The same candidates under another limit on the metric of its one constraint. Nothing is measured again."""
        other = copy(self)
        other._request = replace(self._request, where=[constraint])
        return other

    def best(self) -> tuple[Candidate, str, list[str]]:
        """The chosen candidate, the reason for it, and any notes."""
        allowed = self._useful & self._keeps_the_rules_level() & self._meets(self._checked) & self._not_randomised()
        if not allowed.any():
            raise self._refusal()
        allowed = _preferring(allowed, self._meets(self._widest))
        allowed = _preferring(allowed, self._moves_only_if_it_must(allowed))
        goal, merit = self._ranking(allowed)
        overall, chosen = _best_of(allowed, merit), _best_of(self._preferring_blind(allowed), merit)
        notes = []
        if merit[overall] > merit[chosen]:
            other = self._candidate(overall).trial
            notes.append(f"{other.name} does better on validation, but reads the attribute (--method {other.method}).")
        reason = f"the {goal} with {self._asked}" if self._asked else f"the {goal}"
        if self._request.upper_bound:
            reason += ", even at the 95% limit for all the run's models together"
        return self._candidate(chosen), reason, notes

    @property
    def _asked(self) -> str:
        return " and ".join(map(str, self._request.where))

    def _candidate(self, place: int) -> Candidate:
        return self._families[self._family[place]].candidate(int(self._place[place]))

    def _of_trials(self, values: Sequence[bool]) -> Array:
        return np.array(values)[self._family]

    def _rates(self) -> tuple[Array, Array, float]:
        return self._values["sensitivity"], 1 - self._values["specificity"], self._families[0].val.panel.positive_share

    def _flaw(self, place: int) -> str | None:
        values = {name: found[place] for name, found in self._values.items()}
        trial = self._families[self._family[place]].own.trial
        return self._run.why_useless(trial, values, [*self._run.info.objectives, *self._request.metrics])

    def _resample(self, place: int) -> dict[str, Array]:
        val = self._families[self._family[place]].val
        return self._bootstrap().resampled.decision_metrics(self._candidate(place).scores(val).decision)

    def _keeps_the_rules_level(self) -> Array:
        if self._run.info.shape.classes != 2:
            return np.ones(len(self._place), bool)
        return self._rule.shortfall(*self._rates()) == 0

    def _meets(self, checked: Sequence[Array]) -> Array:
        met = [constraint.met(values) for constraint, values in zip(self._request.where, checked, strict=True)]
        return np.all([np.ones(len(self._place), bool), *met], 0)

    def _not_randomised(self) -> Array:
        """A method with randomised decisions is asked for by its name, or by a run that holds nothing else."""
        randomised = self._of_trials([family.own.trial.is_randomised for family in self._families])
        return ~randomised | randomised.all()

    def _widest_nearby(self) -> list[Array]:
        """A search over thresholds finds where a gap dips by luck, so its neighbours should comply too."""
        widest = []
        for constraint, values in zip(self._request.where, self._checked, strict=True):
            by_family = np.split(values.copy(), np.flatnonzero(self._place == 0)[1:])
            worse = sign(constraint.metric)
            asks_fairness = metric(constraint.metric).kind == "group" and constraint.direction == worse
            for gaps in by_family if asks_fairness and not self._request.upper_bound else ():
                gaps[1:] = worse * maximum_filter1d(worse * gaps[1:], 2 * NEIGHBOURS + 1, mode="nearest")
            widest.append(np.concatenate(by_family))
        return widest

    def _moves_only_if_it_must(self, allowed: Array) -> Array:
        """The rule's own threshold serves the rule best. Under `--best`, another goal decides."""
        own = self._place == 0
        may_stay = allowed[own] & [family.own.bound is None and not self._request.best for family in self._families]
        return own | ~may_stay[self._family]

    def _preferring_blind(self, allowed: Array) -> Array:
        """Those that do not read the attribute, unless they comply only by moving an unconstrained threshold."""
        trials, methods = [family.own.trial for family in self._families], self._run.info.methods
        blind = allowed & self._of_trials([not trial.reads_attribute for trial in trials])
        constrained = self._of_trials([not methods[trial.method].unconstrained for trial in trials])
        return blind if (blind & (constrained | (self._place == 0))).any() else allowed

    def _ranking(self, allowed: Array) -> tuple[str, Array]:
        """What the candidates are ranked by, in words, and each one's merit."""
        request, stated = self._request, self._run.info.rule
        if request.best or not request.reads_decisions or not self._run.info.shape.classes:
            name = request.best or self._run.info.objectives[0]
            return f"best {title(name)}", -as_cost(name, self._values[name])
        if self._run.info.shape.classes == 2:
            goal, merit = stated.aim, self._rule.merit(*self._rates())
        else:
            goal, merit = f"best {title(stated.metric)}", -as_cost(stated.metric, self._values[stated.metric])
        if request.upper_bound:
            return goal, merit
        resampled = self._resampled(_best_of(allowed, merit))
        return goal, merit - CAUTION * expected_excess(self._values, request.where, resampled)

    def _refusal(self) -> BadInput:
        """Says which requirement no candidate passes, and what would pass."""
        useful, level, meets = self._useful, self._keeps_the_rules_level(), self._meets(self._checked)
        start = f"no useful model meets {self._asked} on validation"
        start += " at the 95% limit" if self._request.upper_bound else ""
        if (randomised := useful & level & meets).any():
            method = self._candidate(int(randomised.argmax())).trial.method
            return BadInput(f"{start}, but for one with randomised decisions. To take it, pass --method {method}")
        if (useful & meets).any():
            rule = self._run.info.rule
            return BadInput(
                f"{start} and also keeps the rule {rule}. Pass --threshold balanced_accuracy to let that go"
            )
        usable = useful & level & self._not_randomised()
        if not usable.any():
            trials = [family.own.trial for family in self._families]
            return BadInput(f"{self._run.path} has no useful model. {self._run.why_none_is_useful(trials)}")
        where = self._request.where
        excess = [c.direction * (checked - c.limit) for c, checked in zip(where, self._checked, strict=True)]
        nearest = _best_of(usable, -np.nan_to_num(excess, nan=np.inf).clip(0).sum(0))
        reached = [float(checked[nearest]) for checked in self._checked]
        if unmeasured := [c.metric for c, value in zip(where, reached, strict=True) if math.isnan(value)]:
            return BadInput(f"{start}, since these rows do not give {' or '.join(unmeasured)}")
        figures = ", ".join(f"{c.metric} {value:.4g}" for c, value in zip(where, reached, strict=True))
        text = f"{start}. The nearest is {self._candidate(nearest).trial.name}, with {figures}."
        if meets.any():
            useless = int(meets.argmax())
            text += f" {self._candidate(useless).trial.name} can comply, but then {self._flaws[useless]}."
        if self._request.reads_decisions and not self._request.moves_threshold:
            text += " Without --best, thresholds may move to comply."
        relaxed = " and ".join(str(_relaxed(c, value)) for c, value in zip(where, reached, strict=True))
        return BadInput(f"{text} Try --where '{relaxed}'")


def _preferring(allowed: Array, preferred: Array) -> Array:
    return allowed & preferred if (allowed & preferred).any() else allowed


def _best_of(among: Array, merit: Array) -> int:
    places = np.flatnonzero(among)
    return int(places[np.nan_to_num(merit[places], nan=-np.inf).argmax()])


def _relaxed(constraint: Constraint, value: float) -> Constraint:
    """The constraint if the value meets it, and else the nearest one at three decimals that it does meet."""
    if constraint.met(value):
        return constraint
    limit = constraint.direction * (math.floor(constraint.direction * value * 1000) + 1) / 1000
    return Constraint(constraint.metric, constraint.comparison, limit)
