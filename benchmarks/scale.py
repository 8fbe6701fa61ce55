"""The largest inputs, each beside a tenth of itself or a plain reading of the same file."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import command, python, scratch
from benchmarks.inputs import ROLES, write_mimic, write_table
from platform.search import setup
from platform.store.records import Trial
from platform.store.writer import hold
from search_spaces.loading import load_space
from trainables.base.arrays import Array
from trainables.data.dataset import World
from trainables.jobs.job import PREDICTIONS
from trainables.scoring.decision import Policy
from trainables.scoring.model import Predictor
from trainables.scoring.scorer import Scorer


def describe(folder: Path) -> None:
    for rows in (100_000, 1_000_000):
        file = write_table(folder / "wide.csv", rows, 50)
        plain = python("-c", f"import pandas; pandas.read_csv({str(file)!r})")
        print(f"describe, {rows:,} × 50: {command('data', 'describe', file, *ROLES)}; pandas.read_csv: {plain}")


def predict(folder: Path) -> None:
    file = write_table(folder / "census.csv", 50_000, 15)
    command("sweep", "--space", "cicfm_quick", "--data", file, *ROLES, "--trials", 1, "--out", folder / "run")
    command("pick", folder / "run", "--method", "cicfm", "--out", folder / "model")
    for rows in (100_000, 1_000_000):
        timing = command("predict", folder / "model", write_table(file, rows, 15), "--out", folder / "scores.csv")
        print(f"predict, {rows:,} rows: {timing}")


def mimic(folder: Path) -> None:
    for events, wanted in ((3_000_000, 0.3), (30_000_000, 0.03), (30_000_000, 0.3)):
        root = folder / f"{events}-{wanted}"
        write_mimic(root / "mimic4", events, wanted)
        timing = command("data", "describe", "mimic4", FAIRSWEEP_DATA=str(root), FAIRSWEEP_CACHE=str(root))
        print(
            f"mimic4, {events:,} events, {wanted:.0%} wanted: {timing}, "
            f"{events / timing.seconds / 1e6:.1f} million rows a second"
        )


@dataclass(frozen=True)
class MadeUp(Predictor):
    logits: Array

    def scores(self, world: World, rows: Array) -> Array:
        return self.logits[rows]


def report(folder: Path) -> None:
    """Trials along a noisy trade-off, with the real store and metrics."""
    file = write_table(folder / "table.csv", 50_000, 6)
    space = load_space("cicfm_pareto", {"path": str(file), "label": "outcome", "sensitive": "sex"}, {"seeds": 5})
    space, (fold,) = setup.load(space, None)
    data, info = fold.data, fold.info
    scorer, rng = Scorer(data), np.random.default_rng(0)
    noise, group = rng.normal(size=len(data.y)), data.world.groups[:, 0]
    with hold(folder / "run", [info], space) as writer:
        setup.begin(writer, info, fold)
        for index in range(1000):
            fair, method = (rng.random(), "cicfm") if index else (0, "plain")
            mean = (2 - 0.5 * fair**2 - rng.exponential(0.03)) * data.y + (1 - fair) * group + noise
            members = {seed: MadeUp(rng.normal(mean, 0.2)[:, None]) for seed in range(5)}
            scored = scorer.score(scorer.calibrated(members, {}), Policy(info.rule))
            named = {"lam": 30 * fair, "warmup": rng.random() / 2} if index else {}
            settings = space.methods[method].method.settings(named, info.shape).model_dump()
            trial = Trial(name=f"{method}-{index:04}", dataset=info.data_name, method=method, settings=settings)
            ended = trial.with_changes(status="ok", clock=index, threshold=str(info.rule), results=scored.results)
            writer.save_trial(ended, {PREDICTIONS: scored.predictions})
            if index + 1 in (100, 1000):
                timing = command("report", folder / "run")
                again = command("report", folder / "run", "--objectives", "accuracy,eo_max", "--out", folder / "other")
                print(f"report under other objectives, {index + 1} trials: {again}")
                points = len((folder / "run/front.csv").read_text().splitlines()) - 1
                print(f"report, {index + 1} trials × 5 seeds × 10,000 test rows, {points} on the front: {timing}")


def main() -> None:
    for part in (describe, predict, mimic, report):
        if part.__name__ in os.environ.get("PARTS", part.__name__):
            with scratch() as folder:
                part(folder)
