"""What `pick --where` chooses as the bound on one gap is loosened, step by step."""

import math
from contextlib import suppress
from dataclasses import dataclass

from platform.picking.candidates import Candidate
from platform.picking.choosing import families_of
from platform.picking.request import Request
from platform.picking.shortlist import Shortlist
from platform.store.folder import Run
from search_spaces.schema import CONSTANT
from trainables.base.errors import BadInput
from trainables.metrics.constraints import Constraint
from trainables.metrics.names import from_ideal, metric, sign


@dataclass(frozen=True)
class BoundSteps:
    """The bounds that lie 0, 1, … `last` steps from a gap's ideal, and the choice under each."""

    step: float
    last: int
    choices: dict[int, Candidate]  # from the step at which each begins. Tighter bounds than the first are refused


def bound_steps(run: Run, gap: str, least_step: float) -> BoundSteps:
    """In one fold. The steps resolve two or three figures of the largest gap, and end at twice that."""

    def bound(distance: float) -> Constraint:
        limit = float(f"{metric(gap).ideal + sign(gap) * distance:.10g}")  # as it would be typed
        return Constraint(gap, ">=" if metric(gap).maximise else "<=", limit)

    trials = [trial for trial in run.trials.values() if trial.searched and trial.method != CONSTANT]
    gaps = [from_ideal(gap, trial.mean("val", gap)) for trial in trials]
    largest = max((own for own in gaps if 0 < own < math.inf), default=0.1)
    step = max(10.0 ** (math.floor(math.log10(largest)) - (2 if largest >= 0.1 else 1)), least_step)
    last, request = math.ceil(2 * largest / step), Request([bound(0)])
    shortlist = Shortlist(run, families_of(run, trials, request), request)
    choices: dict[int, Candidate] = {}
    before = None
    for place in range(last + 1):
        with suppress(BadInput):
            chosen, _, _ = shortlist.under(bound(place * step)).best()
            if (now := (chosen.trial.name, chosen.moved)) != before:
                choices[place], before = chosen, now
    return BoundSteps(step, last, choices)
