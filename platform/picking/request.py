"""What the user asks of `pick`, and what follows from that for the threshold."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from trainables.base.errors import BadInput, unknown
from trainables.metrics.constraints import Constraint, parse_constraints
from trainables.metrics.names import WORST_GROUP, is_metric, is_own, metric

_BOTH_ERRORS = ("balanced_accuracy", "accuracy", "f1", "macro_f1", "cost")  # a threshold can go too far either way


@dataclass(frozen=True)
class Request:
    """A threshold may move only where the goal or a constraint would see what that costs."""

    where: list[Constraint] = field(default_factory=list)
    best: str | None = None
    upper_bound: bool = False
    by_name: bool = False  # one trial was named
    method: str | None = None  # the one that was named

    @classmethod
    def parse(
        cls,
        where: str | Iterable[str] | None,
        best: str | None,
        upper_bound: bool,
        by_name: bool,
        measured: list[str],
        method: str | None = None,
    ) -> "Request":
        """From the options of `pick`. `measured` has the names of all that the run measured."""
        known = list(filter(is_metric, measured))
        constraints, goal = (
            parse_constraints(where, known),
            best and (best if is_own(best) else best.casefold()).strip(),
        )
        if goal is not None and goal not in known:
            raise unknown("metric", best, known)
        if upper_bound and not constraints:
            raise BadInput("--upper-bound says how firmly a constraint must hold, so it needs --where")
        return cls(constraints, goal, upper_bound, by_name, method)

    @property
    def metrics(self) -> list[str]:
        """Those of the constraints and of the goal."""
        names = [constraint.metric for constraint in self.where]
        return [*names, self.best] if self.best else names

    @property
    def reads_decisions(self) -> bool:
        """Whether any constraint does."""
        return any(metric(constraint.metric).reads == "decisions" for constraint in self.where)

    @property
    def moves_threshold(self) -> bool:
        """Whether other thresholds than each trial's own are tried."""
        if not self.reads_decisions:
            return False
        if self.best is None or self.best in _BOTH_ERRORS:
            return True
        held = any(_is_accuracy_of_decisions(constraint.metric) for constraint in self.where)
        return held and metric(self.best).reads == "decisions"

    @property
    def ignores_bounds(self) -> bool:
        """Whether a trial that moved its own threshold to close a gap is judged at the rule's threshold instead.

        That is so when a gap in decisions is weighed against the accuracy of scores alone, which would miss the cost.
        """
        if self.best is None or self.by_name or any(map(_is_accuracy_of_decisions, self.metrics)):
            return False
        return any(metric(name).reads == "decisions" for name in self.metrics)


def _is_accuracy_of_decisions(name: str) -> bool:
    return (metric(name).kind == "accuracy" or name.startswith(WORST_GROUP)) and metric(name).reads == "decisions"
