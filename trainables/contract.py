"""What every method must do, built in or a user's own. Each check raises `Broken` if it does not."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from trainables.base.arrays import Array
from trainables.base.errors import listing
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset, World
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS, WEIGHTS, Job
from trainables.jobs.outcome import Outcome
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.shape import TEST
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.trees.shared import with_trees
from trainables.trial import Runner

SHORT = 6  # steps: long enough to tell runs apart, and short enough that rounding does not
BATCH_ROUNDING = 2e-3  # how far a score may move when its sums are taken in another order


class Broken(AssertionError):
    """A method fails a check."""


def small_dataset(graph: bool) -> Dataset:
    """Made-up data that is easy to learn: 700 series, or a graph of 500 nodes."""
    options = {"name": "gaussian_graph", "nodes": 500, "degree": 8} if graph else {"name": "simulation", "rows": 700}
    return with_trees(prepare(load_cohort(data_spec(options | {"min_group": 3})), graph)[0])


class Contract:
    """The checks of one method with some settings.

    Args:
        method: A network or an array method.
        settings: Its settings. Most checks shorten its training.
        data: Easy data, such as `small_dataset` gives.
        device: Where a network runs.
    """

    def __init__(self, method: MethodRef, settings: dict[str, Any], data: Dataset, device: str = "cpu") -> None:
        self.method, self.settings, self.data, self.device = method.with_networks([settings]), settings, data, device
        self.runner = Runner(data, device)
        self.short = settings | method.settings_class.shortened(SHORT)
        self.job = self.runner.job(method, self.short, (0, 1))
        self.first = self._run(self.job)

    @property
    def checks(self) -> list[Callable[[], None]]:
        """All of them, each named for what it requires."""
        return [
            self.learns,
            self.repeats_exactly,
            *([self.seeds_differ] if self.method.is_network else []),
            *([self.ignores_other_seeds] if self._seeds_stand_alone else []),
            *([self.can_tell_its_best_weights] if self.method.is_network and self.method.source else []),
            self.ignores_test_labels,
            self.resumes_exactly,
            self.reloads_and_ignores_its_batch,
            self.reads_the_attribute_only_if_it_says_so,
        ]

    @property
    def _seeds_stand_alone(self) -> bool:
        """A refit and an adjustment are fitted for several seeds together."""
        return not (self.method.settings_class.refits or issubclass(self.method.settings_class, AdjusterSettings))

    def _run(self, job: Job, runner: Runner | None = None) -> Outcome:
        outcome = (runner or self.runner).advance(job)
        _require(not outcome.error, f"training failed: {outcome.error}")
        return outcome

    @cached_property
    def _whole(self) -> Outcome:
        """One seed, trained to its end."""
        return self._run(self.runner.job(self.method, self.settings, (0,)))

    def _same(self, a: Array, b: Array, cause: str, rounding: float = 0.0) -> None:
        _require(np.allclose(a, b, rtol=0, atol=rounding if self.device == "cpu" else BATCH_ROUNDING), cause)

    def _agrees(self, seed: int, outcome: Outcome, among: tuple[int, ...]) -> bool:
        """Whether the seed scores as it did in `outcome`, when it trains among these seeds."""
        return np.allclose(scores(self._among(among), seed), scores(outcome, seed), rtol=0, atol=BATCH_ROUNDING)

    def _among(self, seeds: tuple[int, ...]) -> Outcome:
        return self._run(self.runner.job(self.method, self.short, seeds))

    def learns(self) -> None:
        """It tells the classes apart on easy data."""
        auroc = self._whole.results.mean("val", "auroc")
        _require(auroc > 0.6, f"validation AUROC is only {auroc:.2f} on easy data")

    def repeats_exactly(self) -> None:
        """Its randomness comes from the seed alone."""
        again = self._run(self.job, Runner(self.data, self.device))  # a new runner has no earlier training to share
        self._same(scores(again), scores(self.first), "two runs differ. Draw randomness from batch.noise or the seed")

    def seeds_differ(self) -> None:
        """Two seeds of a network differ even where they train on the same rows."""
        same_part = self.data.shape.parts
        both = self._among((0, same_part))
        _require(not np.array_equal(scores(both, 0), scores(both, same_part)), "two seeds give one result")

    def ignores_other_seeds(self) -> None:
        """A seed gives the same result alone as in company; on a GPU, the same in other company.

        One seed's sums round otherwise than a batch's. On a GPU, training can amplify that without limit. On a CPU it
        now and then swaps two rows in a method that sorts them, so a second seed may be tried.
        """
        if self.device == "cpu":
            same = self._agrees(1, self.first, among=(1,)) or self._agrees(2, self._among((0, 2)), among=(2,))
        else:
            same = self._agrees(0, self.first, among=(0, 2))
        _require(same, "a seed's result depends on the other seeds")

    def can_tell_its_best_weights(self) -> None:
        """A method with an adversary gives a `monitor`. Its total loss would keep the weights that fool it least."""
        from trainables.training.adversaries import contested_weights  # needs torch
        from trainables.training.stack import Stack

        weights = weights_from_bytes(self._whole.files[WEIGHTS])
        model = self.runner.backends.networks.load(self.method, self.settings, weights)[0].model
        if model.settings.parent():
            model.parent.requires_grad_(False)
        contested = contested_weights(Stack([model], [0], self.runner.rows))
        _require(
            not contested,
            f"training does not minimise the loss in {listing(contested, 3)}, so its value cannot choose the weights "
            'to keep. Return {"loss": ..., "monitor": ...}, where the monitor is lower for a better and fairer model',
        )

    def ignores_test_labels(self) -> None:
        """Flipping them changes no score."""
        y = np.where(self.data.split == TEST, 1 - self.data.y, self.data.y)
        runner = Runner(replace(self.data, y=y), self.device)
        flipped = self._run(runner.job(self.method, self.short, (0, 1)), runner)
        self._same(scores(flipped), scores(self.first), "test labels change the scores")

    def resumes_exactly(self) -> None:
        """It goes on from a checkpoint to the same result."""
        runner = Runner(self.data, self.device)
        outcome = runner.advance(self.job, 0)
        while outcome.checkpoint:
            outcome = runner.advance(replace(self.job, checkpoint=outcome.checkpoint), 0)
        _require(not outcome.error, f"resuming failed: {outcome.error}")
        self._same(scores(outcome), scores(self.first), "a resumed run differs. Keep all state in buffers")

    def reloads_and_ignores_its_batch(self) -> None:
        """Its saved model gives each record the stored score, in any company."""
        stored = scores(self.first, 0)[-len(self.data.index("test")) :]
        self._same(self._reloaded_scores(self.data.world), stored, "the saved model differs", 1e-4)
        few = slice(5, 0, -2)
        self._same(self._reloaded_scores(self.data.world, few), stored[few], "a score depends on its batch", 1e-4)

    def reads_the_attribute_only_if_it_says_so(self) -> None:
        """Unless its settings say `reads_attribute`, giving everyone other groups changes no score."""
        if not self.method.settings(self.short, self.data.shape).reads_attribute:
            world = self.data.world
            others = replace(world, groups=(world.groups + 1) % np.array(self.data.shape.groups))
            cause = "its scores depend on the attribute, so its settings must say `reads_attribute`"
            self._same(self._reloaded_scores(others), self._reloaded_scores(world), cause)

    def _reloaded_scores(self, world: World, which: slice = slice(None)) -> Array:
        """The shipped model's on the test rows, from its weights alone."""
        first, backends = self.first, Backends(self.data.shape, self.device)
        weights = {0: weights_from_bytes(first.files[WEIGHTS])[0]}
        model = backends.fitted_model(self.method, self.short, weights, first.calibrations[0], first.decisions[0])
        return model.predict(world, self.data.index("test")[which].copy()).score[:, 0]


def scores(outcome: Outcome, seed: int | None = None) -> Array:
    """The stored scores of one seed, or of all."""
    frame = pq.read_table(io.BytesIO(outcome.files[PREDICTIONS])).to_pandas()
    return frame["score"].to_numpy() if seed is None else frame.loc[frame["seed"] == seed, "score"].to_numpy()


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise Broken(cause)
