"""How busy one driver keeps 32 slots of light 4-second trials, and whether it slows as trials pile up."""

import os
import resource
import time
from typing import Any

import numpy as np

from benchmarks.common import scratch
from platform.execute.placement import Placement
from platform.execute.ray.capacity import Capacity
from platform.execute.ray.connection import connected
from platform.execute.ray.dispatch import Dispatcher
from platform.execute.ray.tuning import run_on_tune
from platform.search import setup
from platform.search.plan import Plan
from platform.search.progress import Display
from platform.store.writer import hold
from search_spaces.loading import load_space
from trainables.jobs.job import PREDICTIONS, WEIGHTS, Job
from trainables.jobs.outcome import Outcome
from trainables.scoring.results import Results
from trainables.trainable import JobTrainable

SLOTS, SECONDS = 32, 4.0
TRIALS = int(os.environ.get("TRIALS", "5000"))


class StandIn:
    """Sleeps, and returns as much as a small real trial does."""

    def advance(self, job: Job, seconds: float) -> Outcome:
        time.sleep(SECONDS)
        lam, rng = job.settings["lam"], np.random.default_rng()
        others = {f"eo.{place}": 0.123456789 for place in range(30)}
        results = [
            {"seed": seed, "split": split, "auroc": rng.normal(0.9 - lam / 300, 0.005), "eo_ks": 0.1 / (1 + lam)}
            | others
            for seed in job.seeds
            for split in ("val", "test")
        ]
        curves: list[dict[str, float]] = [
            {"seed": seed, "step": step, "loss": 0, "xi": 0, "lam": lam, "val_loss": 0}
            for seed in job.seeds
            for step in range(8)
        ]
        files = {WEIGHTS: bytes(30_000), PREDICTIONS: bytes(100_000)}
        return Outcome(seconds=SECONDS, results=Results.model_validate(results), files=files, curves=curves)


class LightTrial(JobTrainable):
    def make_runner(self, data: Any) -> StandIn:
        return StandIn()


def main() -> None:
    methods = {"cicfm": load_space("cicfm_pareto").file.methods["cicfm"]}
    space = load_space({"methods": methods, "trials": TRIALS, "audit": False}, {"rows": 1000})
    space, (fold,) = setup.load(space, None)
    with scratch() as folder, hold(folder, [fold.info], space) as writer, connected(None, SLOTS, False):
        plan, marks = Plan(space, writer, time.monotonic()), [(0, 0.0, 0.0)]
        progress = Display(plan)

        def on_step() -> None:
            progress.update()
            count, now = len(writer.run.trials), (time.monotonic(), time.process_time())
            if count >= (marks[-1][0] + TRIALS // 5 - 60 if len(marks) > 1 else 200):
                trials, wall, cpu = np.subtract((count, *now), marks[-1])
                if len(marks) > 1:
                    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                    busy = trials * SECONDS / (wall * SLOTS)
                    print(
                        f"to trial {count}: {busy:.1%} busy, {1000 * cpu / trials:.0f} ms of driver CPU a trial, "
                        f"{memory:.0f} MiB",
                        flush=True,
                    )
                marks.append((count, *now))

        data = {"": fold.data}
        dispatcher = Dispatcher(plan, Capacity([], None), Placement(plan, data, 0))
        run_on_tune(dispatcher, data, lambda: False, on_step, LightTrial)
