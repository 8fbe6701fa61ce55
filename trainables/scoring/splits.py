"""A trial's output on its held-out rows, and the decisions and metrics that follow from it without any model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from trainables.base.arrays import Array
from trainables.base.process import FEWEST_ROWS_FOR_THREADS, side_by_side
from trainables.metrics.names import in_order
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.decision import Decision, Policy
from trainables.scoring.evidence import Evidence
from trainables.scoring.results import HELD_OUT, HeldOut, Result, Results

Value = TypeVar("Value")


@dataclass(frozen=True)
class Split:
    """The rows of one split, and each seed's output on them.

    Seeds that act as one model share one `Scores`. Under cross-fitting, the seeds of a round do so on the validation
    rows, which they score out of fold between them. On the test rows they do so if their model is refitted.
    """

    panel: Panel
    rows: Array
    person: Array
    seeds: dict[int, Scores]
    evidence: dict[int, Evidence] = field(default_factory=dict)  # by seed, if the scores are adjusted
    part: Array | None = None  # of each row, if these are cross-fitted validation rows

    @property
    def shipped(self) -> Scores:
        """The first seed's. On test rows they are the shipped model's, and on validation rows they chose it."""
        return next(iter(self.seeds.values()))

    @property
    def seeds_share_a_model(self) -> bool:
        """On test rows, this says that the model is a refit."""
        return any(seed != first for seed, first in first_seeds(self.seeds).items())


Splits = dict[HeldOut, Split]


def rounds(seeds: Iterable[int], parts: int) -> list[list[int]]:
    """The seeds that share their validation figures and their threshold: one for each part.

    A last round that lacks some parts joins the one before it, and adds only to the test figures.
    """
    grouped: dict[int, list[int]] = {}
    for seed in sorted(seeds):
        grouped.setdefault(seed // parts, []).append(seed)
    found = list(grouped.values())
    return [*found[:-2], found[-2] + found[-1]] if len(found[-1]) < len(found[0]) else found


def first_seeds(by_seed: Mapping[int, object]) -> dict[int, int]:
    """For each seed, the first one that shares its entry."""
    first: dict[int, int] = {}
    return {seed: first.setdefault(id(entry), seed) for seed, entry in by_seed.items()}


def once_each(work: Callable[[int], Value], by_seed: Mapping[int, object]) -> dict[int, Value]:
    """The work for each seed. Seeds that share their entry in `by_seed` share the result."""
    first = first_seeds(by_seed)
    done = {seed: work(seed) for seed in dict.fromkeys(first.values())}
    return {seed: done[first[seed]] for seed in by_seed}


def fit_decisions(val: Split, policy: Policy, tests_members: bool = False) -> list[Decision]:
    """Each seed's decision. Only validation rows have a say.

    `tests_members` says that the models which scored those rows are themselves tested and shipped, and not a refit.
    """

    def fit(seed: int) -> Decision:
        return Decision.fit(val.seeds[seed].score, val.evidence.get(seed), val.panel, policy)

    decisions = once_each(fit, val.seeds)
    if tests_members and policy.solve and val.part is not None:
        for first in dict.fromkeys(first_seeds(val.seeds).values()):
            decisions |= _own_adjustments(val, first, decisions[first], policy)
    return list(decisions.values())


def _own_adjustments(val: Split, first: int, pooled: Decision, policy: Policy) -> dict[int, Decision]:
    """A decision for each member of a round, if the pooled one clearly breaks its bound for any of them.

    Networks can lean opposite ways. Their gaps then cancel on the pooled rows, and the shipped one has a large gap.
    """
    assert policy.solve and pooled.adjustment and val.part is not None
    score, evidence = val.seeds[first].score, val.evidence[first]
    flagged = pooled(score, evidence, val.panel.groups)[1]
    parts = {first + int(part): np.flatnonzero(val.part == part) for part in np.unique(val.part)}
    if len(parts) == 1 or not any(pooled.clearly_fails(val.panel.take(rows), flagged[rows]) for rows in parts.values()):
        return {}
    found = {}
    for seed, rows in parts.items():
        weights = policy.solve(evidence.take(rows), val.panel.take(rows)).adjustment.weights
        found[seed] = pooled.model_copy(
            update={"adjustment": pooled.adjustment.model_copy(update={"weights": weights})}
        )
    return found


def decided(split: Split, decisions: Sequence[Decision]) -> Split:
    """The split under these decisions, one for each seed. A validation row gets that of the seed that scored it."""
    by_seed = dict(zip(split.seeds, decisions, strict=True))

    def decide(seed: int) -> Scores:
        def under(own: Decision) -> tuple[Array, Array]:
            return own(split.seeds[seed].score, split.evidence.get(seed), split.panel.groups)

        score, decision = under(by_seed[seed])
        for part in range(1, 0 if split.part is None else split.part.max() + 1):
            if by_seed[seed].adjustment and by_seed[seed + part] != by_seed[seed]:
                rows, (own_score, own_decision) = np.asarray(split.part == part), under(by_seed[seed + part])
                score, decision = np.where(rows[:, None], own_score, score), np.where(rows, own_decision, decision)
        return replace(split.seeds[seed], score=score, decision=decision)

    return replace(split, seeds=once_each(decide, split.seeds))


def measure(splits: Splits, earlier: Results | None = None) -> Results:
    """Every seed's metrics. Those that no threshold can change are taken from `earlier`, if it has them."""
    known = {(result.seed, result.split): result.metrics for result in earlier or ()}

    def metrics(key: tuple[int, HeldOut]) -> dict[str, float]:
        seed, name = key
        panel, scores = splits[name].panel, splits[name].seeds[seed]
        of_scores = known.get(key, {})
        if not of_scores or (panel.classes and "calibration_gap" not in of_scores):  # formats 1 and 2 lack some
            of_scores = Result.of(seed, name, panel.score_metrics(scores, not of_scores)).metrics | of_scores
        others = panel.decision_metrics(scores.decision) | panel.own_metrics(scores)
        return in_order(of_scores | Result.of(seed, name, others).metrics)

    first = {name: first_seeds(split.seeds) for name, split in splits.items()}
    keys = [(seed, name) for name in splits for seed in dict.fromkeys(first[name].values())]
    each = side_by_side if len(splits["val"].rows) >= FEWEST_ROWS_FOR_THREADS else map
    measured = dict(zip(keys, each(metrics, keys), strict=True))
    places = [(seed, name) for seed in splits["val"].seeds for name in HELD_OUT if name in splits]
    return Results([Result(seed=seed, split=name, metrics=measured[first[name][seed], name]) for seed, name in places])
