"""What every method must do, built in or a user's own. Each check raises `Broken` if it does not."""

import io
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch

from trainables.base.arrays import Array
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset
from trainables.data.prepare import prepare
from trainables.data.trees import Trees
from trainables.jobs.job import PREDICTIONS, WEIGHTS, Job, Outcome
from trainables.methods.registry import MethodRef
from trainables.scoring.calibration import Calibration
from trainables.shape import TEST
from trainables.training.inference import load_models, raw_scores
from trainables.trial import Runner

SHORT = 6  # steps: long enough to tell runs apart, and short enough that rounding does not


class Broken(AssertionError):
    pass


def small_dataset(graph: bool) -> Dataset:
    options = {"name": "gaussian_graph", "nodes": 500, "degree": 8} if graph else {"name": "simulation", "rows": 700}
    data = prepare(load_cohort(data_spec(options | {"min_group": 3})), graph)[0]
    return Trees.fit(data).attach(data)


class Contract:
    def __init__(self, method: MethodRef, settings: dict[str, Any], data: Dataset, device: str = "cpu") -> None:
        self.method, self.settings, self.data, self.device = method, settings, data, device
        self.runner = Runner(data, device)
        shared = {"backbone_steps": SHORT} if "backbone_steps" in method.settings_class.model_fields else {}
        self.short = settings | {"steps": SHORT, "epochs": None, "checks": 1} | shared
        self.job = self.runner.job(method, self.short, (0, 1))
        self.first = self._run(self.job)

    @property
    def checks(self) -> list[Callable[[], None]]:
        return [
            self.learns,
            self.repeats_exactly,
            self.seeds_differ,
            self.ignores_other_seeds,
            self.ignores_test_labels,
            self.resumes_exactly,
            self.reloads_and_ignores_its_batch,
        ]

    def _run(self, job: Job, runner: Runner | None = None) -> Outcome:
        outcome = (runner or self.runner).advance(job)
        _require(not outcome.error, f"training failed: {outcome.error}")
        return outcome

    def _same(self, a: Array, b: Array, cause: str, rounding: float = 0.0) -> None:
        _require(np.allclose(a, b, rtol=0, atol=rounding if self.device == "cpu" else 2e-3), cause)

    def learns(self) -> None:
        auroc = self._run(self.runner.job(self.method, self.settings, (0,))).details["results"][0]["auroc"]
        _require(auroc > 0.6, f"validation AUROC is only {auroc:.2f} on easy data")

    def repeats_exactly(self) -> None:
        torch.manual_seed(123)
        again = self._run(self.runner.job(self.method, self.short, (0, 1)))
        self._same(scores(again), scores(self.first), "two runs differ. Draw randomness from batch.noise")

    def seeds_differ(self) -> None:
        _require(not np.array_equal(scores(self.first, 0), scores(self.first, 1)), "two seeds give one result")

    def ignores_other_seeds(self) -> None:
        alone = self._run(self.runner.job(self.method, self.short, (1,)))
        self._same(scores(alone, 1), scores(self.first, 1), "a seed's result depends on the other seeds", 2e-3)

    def ignores_test_labels(self) -> None:
        runner = Runner(
            replace(self.data, y=np.where(self.data.split == TEST, 1 - self.data.y, self.data.y)), self.device
        )
        flipped = self._run(runner.job(self.method, self.short, (0, 1)), runner)
        self._same(scores(flipped), scores(self.first), "test labels change the scores")

    def resumes_exactly(self) -> None:
        outcome = self.runner.advance(replace(self.job), 0)
        while outcome.checkpoint:
            outcome = self.runner.advance(replace(self.job, saved=outcome.checkpoint), 0)
        _require(not outcome.error, f"resuming failed: {outcome.error}")
        self._same(scores(outcome), scores(self.first), "a resumed run differs. Keep all state in buffers")

    def reloads_and_ignores_its_batch(self) -> None:
        rows, val = self.runner.rows, self.data.index("val")
        model = load_models(self.method, self.short, rows, self.first.files[WEIGHTS])[0]
        calibrate = Calibration(**self.first.details["calibrations"][0])
        stored = scores(self.first, 0)[: len(val)]
        for part, cause in (
            (slice(None), "the saved model differs"),
            (slice(5, 0, -2), "a score depends on its batch"),
        ):
            self._same(calibrate(raw_scores(model, 0, rows, val[part].copy()))[val[part], 0], stored[part], cause, 1e-4)


def scores(outcome: Outcome, seed: int | None = None) -> Array:
    frame = pq.read_table(io.BytesIO(outcome.files[PREDICTIONS])).to_pandas()
    return frame["score"].to_numpy() if seed is None else frame.loc[frame["seed"] == seed, "score"].to_numpy()


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise Broken(cause)
