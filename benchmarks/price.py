"""The price of fairness in decisions: accuracy lost in cutting eo_max to between a fifth and a half, beside rivals.

Five folds: one tests, the next validates, three train; `postprocess` pools the last four. Let g be the pooled test gap
of LightGBM's trees. For each bound from 0.1g to 1.1g, each fold takes its most accurate point within it on validation,
or else its fairest, and the test counts are pooled. The price is the trees' accuracy less the upper concave envelope
of those points and the constant predictor, averaged over 0.2g, 0.3g, 0.4g and 0.5g.

The default SETS played no part in developing `postprocess`; adult, compas, dutch and acs_income did.
SHUFFLES sets the size. FairGBM joins if it is installed: pip install --no-deps fairgbm.
"""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import price_rivals
from benchmarks.price_rivals import accuracy_and_gap, flagged_counts
from benchmarks.price_tables import table
from search_spaces.loading import load_space
from trainables.base.arrays import Array
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS
from trainables.methods.registry import MethodRef
from trainables.scoring.rule import Rule
from trainables.trial import Runner

SHUFFLES = [int(number) for number in os.environ.get("SHUFFLES", "0 1 2").split()]  # develop on 100 and up
SETS = os.environ.get("SETS", "bank credit_default bail german").split()
FOLDS, BOUNDS, PRICED = 5, np.arange(1, 12) / 10, np.array([0.2, 0.3, 0.4, 0.5])
OURS, SAME_SCORES, RIVAL = "postprocess", "postprocess, from OxonFair's scores", "OxonFair"


@dataclass(frozen=True)
class FoldPoints:
    """One contender's points on one fold."""

    accuracy: Array  # on validation
    gap: Array  # on validation
    test_counts: Array  # [points, label, group]: the flagged test rows

    @classmethod
    def of(cls, decisions: Array, y: Array, group: Array, val: Array, test: Array) -> "FoldPoints":
        """From decisions [points, rows], and masks of the rows."""
        val_counts, test_counts = (
            flagged_counts(decisions[:, m], y[m], group[m], group.max() + 1) for m in (val, test)
        )
        return cls(*accuracy_and_gap(val_counts, totals(y[val], group[val])), test_counts)

    def within(self, bound: float) -> Array:
        """The test counts of the most accurate point within the bound, or else of the fairest."""
        meets = self.gap <= bound
        return self.test_counts[np.where(meets, self.accuracy, -1).argmax() if meets.any() else self.gap.argmin()]


@dataclass(frozen=True)
class Priced:
    """One contender on one shuffle. The arrays have an entry for each of `BOUNDS`, on the pooled test rows."""

    price: float
    accuracy: Array
    overshoot: Array  # the gap less its bound


def totals(y: Array, group: Array) -> Array:
    """[label, group]: how many rows there are."""
    return flagged_counts(np.ones((1, len(y))), y, group, group.max() + 1)[0]


def envelope(gap: Array, accuracy: Array, at: float) -> float:
    """The best accuracy of any mixture of two points whose gap is at most `at`."""
    low, high = gap <= at, gap > at
    share = (at - gap[low, None]) / (gap[high] - gap[low, None])
    mixed = accuracy[low, None] + share * (accuracy[high] - accuracy[low, None])
    return float(max(accuracy[low].max(), mixed.max(initial=0)))


def priced(folds: list[FoldPoints], trees: Array, everyone: Array) -> Priced:
    """`trees` are the pooled test counts of the unconstrained trees, and `everyone` the table's totals."""
    (start_accuracy,), (start_gap,) = accuracy_and_gap(trees[None], everyone)
    pooled = np.array([sum(fold.within(share * start_gap) for fold in folds) for share in BOUNDS])
    accuracy, gap = accuracy_and_gap(pooled, everyone)
    constant = everyone.sum(1).max() / everyone.sum()
    kept = [envelope(np.r_[0, gap], np.r_[constant, accuracy], share * start_gap) for share in PRICED]
    return Priced(100 * (start_accuracy - np.mean(kept)), accuracy, gap - BOUNDS * start_gap)


def our_decisions(frame: pd.DataFrame, **roles: str) -> Iterator[Array]:
    """For each trial of the space `decisions`, its exported model's decisions on the held-out rows."""
    spec = data_spec({"label": "label", "sensitive": "group", "group_copies": False} | roles)  # the rivals' very rows
    data = prepare(load_cohort(spec, frame))[0]
    runner, rule, entry = Runner(data), Rule("accuracy"), load_space("decisions").methods["postprocess"]
    trials = [(entry.method, entry.fixed | {"share": share}) for share in entry.ranges["share"].values]
    for method, settings in [(MethodRef("scores" if "scores" in roles else "trees"), {}), *trials]:
        outcome = runner.advance(runner.job(method, settings, range(4), str(rule)))
        assert not outcome.error, outcome.error
        stored, decisions = pd.read_parquet(io.BytesIO(outcome.files[PREDICTIONS])), np.zeros(len(frame))
        first = stored.drop_duplicates("row")  # of the model that is shipped, or on validation those that chose it
        decisions[first["row"]] = first["decision"]
        yield decisions


def our_points(frame: pd.DataFrame, val: Array, test: Array, risk: Array | None = None) -> FoldPoints:
    """From our own trees on all rows that do not test; or from `risk`, on the validation rows alone."""
    _, y, group = price_rivals.integer_codes(frame)
    if risk is None:
        stated, roles, val = frame.assign(split=np.where(test, "test", "train")), {}, ~test
    else:
        stated, roles = (
            frame.assign(split=np.select([val, test], ["val", "test"], "train"), risk=risk),
            {"scores": "risk"},
        )
    return FoldPoints.of(np.array(list(our_decisions(stated, split="split", **roles))), y, group, val, test)


def one_shuffle(frame: pd.DataFrame, shuffle: int) -> dict[str, Priced]:
    """Every contender on the same five folds."""
    x, y, group = price_rivals.integer_codes(frame)
    fold = np.random.default_rng(shuffle).permutation(len(y)) % FOLDS
    points, by_trees = defaultdict[str, list[FoldPoints]](list), np.zeros(len(y))
    for number in range(FOLDS):
        test, val = fold == number, fold == (number + 1) % FOLDS
        train = ~test & ~val
        risk, inferred = (price_rivals.tree_probabilities(x, target, train, threads=1) for target in (y, group))
        by_trees[test] = risk[test, 1] > 0.5
        points[OURS].append(our_points(frame, val, test))
        points[SAME_SCORES].append(our_points(frame, val, test, risk[:, 1]))
        rivals = {RIVAL: price_rivals.oxonfair_decisions(risk, inferred, y, group, val)}
        if find_spec("fairgbm"):
            rivals["FairGBM"] = price_rivals.fairgbm_decisions(x, y, group, train)
        for name, decisions in rivals.items():
            points[name].append(FoldPoints.of(decisions, y, group, val, test))
    trees = flagged_counts(by_trees[None], y, group, group.max() + 1)[0]
    return {name: priced(folds, trees, totals(y, group)) for name, folds in points.items()}


def show(name: str, shuffles: list[dict[str, Priced]]) -> dict[str, float]:
    """Print one table's figures, and return each contender's mean price."""
    prices = {contender: np.array([found[contender].price for found in shuffles]) for contender in shuffles[0]}
    for contender, own in prices.items():
        line = f"{name}, {contender}: price {own.mean():.2f}"
        if contender != RIVAL and len(own) > 1:
            low, high = stats.ttest_rel(own, prices[RIVAL]).confidence_interval()
            line += f"; less OxonFair's, {low:+.2f} to {high:+.2f} (95%, paired by shuffle)"
        accuracy = np.mean([found[contender].accuracy for found in shuffles], 0)
        overshoot = np.mean([found[contender].overshoot for found in shuffles], 0)
        print(line, "\n  accuracy ", *(f"{value:6.3f}" for value in accuracy))
        print("  overshoot", *(f"{value:+.3f}" for value in overshoot), flush=True)
    return {contender: float(own.mean()) for contender, own in prices.items()}


def main() -> None:
    """Print each set's prices, and then their sums."""
    means = []
    for name in SETS:
        frame = table(name)
        means.append(show(name, [one_shuffle(frame, shuffle) for shuffle in SHUFFLES]))
    sums = pd.DataFrame(means).sum()
    for contender, price in sums.items():
        print(f"sum, {contender}: {price:.2f} ({price / sums[RIVAL]:.0%} of OxonFair's)")
