"""From a trial's held-out scores to its decisions and metrics. This needs no model, so it can be done again."""

from dataclasses import replace

from trainables.base.process import FEWEST_ROWS_FOR_THREADS, side_by_side
from trainables.metrics.names import in_order
from trainables.scoring.predictions import Split
from trainables.scoring.results import HELD_OUT, HeldOut, Result, Results
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.thresholds import Decider

Splits = dict[HeldOut, Split]


def decide(splits: Splits, rule: Rule, bound: Bound | None) -> Splits:
    """The same scores with new decisions. Only validation chooses a threshold.

    Each seed has its own. Under cross-fitting the seeds share one, which is chosen on all their rows together.
    """
    val = splits["val"]
    deciders = {seed: Decider.fit(scores.score, val.panel, rule, bound) for seed, scores in val.seeds.items()}
    decided: Splits = {}
    for name, split in splits.items():
        seeds = {}
        for seed, scores in split.seeds.items():
            decider = deciders[0 if val.pieces else seed]
            seeds[seed] = replace(scores, decision=decider(scores.score, split.panel.groups))
        decided[name] = replace(split, seeds=seeds)
    return decided


def measure(splits: Splits, earlier: Results | None = None) -> Results:
    """Every seed's metrics. Those that no threshold can change are taken from `earlier`, if it is given."""
    known = {(result.seed, result.split): result.metrics for result in earlier or ()}
    first_seed = min(splits["test"].seeds)

    def metrics(key: tuple[int, HeldOut]) -> dict[str, float]:
        seed, name = key
        split, scores = splits[name], splits[name].seeds[seed]
        stored = known.get((first_seed if split.pieces else seed, name))
        of_scores = stored or Result.of(seed, name, split.panel.score_metrics(scores)).metrics
        of_decisions = Result.of(seed, name, split.panel.decision_metrics(scores.decision)).metrics
        return in_order(of_scores | of_decisions)

    keys = [(seed, name) for name, split in splits.items() for seed in split.seeds]
    each = side_by_side if len(splits["test"].rows) >= FEWEST_ROWS_FOR_THREADS else map
    measured = dict(zip(keys, each(metrics, keys), strict=True))
    return Results(
        [
            Result(seed=seed, split=name, metrics=measured[0 if splits[name].pieces else seed, name])
            for seed in splits["test"].seeds
            for name in HELD_OUT
        ]
    )
