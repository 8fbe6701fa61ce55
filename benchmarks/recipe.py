"""One trial on PhysioNet 2012, beside the paper's recipe, of which a few steps are timed and scaled."""

import numpy as np

from benchmarks.common import SPLITS, dataset, scratch, seconds
from benchmarks.quality import only, volume
from platform import sweep
from platform.store.folder import Run
from trainables.base.process import become_worker
from trainables.methods.registry import MethodRef
from trainables.training.loop import Training
from trainables.trial import Runner

SEEDS, TIMED = 3, 3
HEADS = {
    "estimator": "likelihood",
    "heads": 4,
    "ode_steps": 100,
    "probes": 1,
    "prediction": "sample",
    "head_width": 256,
}
RECIPES = {
    "the paper's U-Net, 50 epochs": HEADS
    | {"encoder": "unet", "channels": 52, "width": 128, "epochs": 50, "batch_size": 64},
    "its estimator on our encoder and our 60 steps": HEADS | {"steps": 60, "batch_size": 64},
}


def fronts() -> None:
    """One trial of the whole recipe takes hours. So its front is that of its estimator, given our encoder."""
    recipe = HEADS | {"method": "cicfm", "ode_steps": 8, "prediction": "mean", "head_width": 64}
    methods = only("cicfm_pareto", "cicfm", "plain") | {"recipe": recipe | {"lam": {"choice": [0.1, 0.2, 0.5, 2]}}}
    volumes = []
    for split in SPLITS:
        with scratch() as folder:
            space = {"methods": methods, "trials": 4, "seeds": 1, "audit": False}
            run = Run.open(sweep.run(space, "physionet2012", out=folder, split_seed=split).folder)
        volumes.append([volume(run, method) for method in ("cicfm", "recipe")])
    for method, each in zip(("ours", "the recipe"), np.transpose(volumes), strict=True):
        print(f"hypervolume of {method}, from four trials: {each.mean():.3f} {each.round(3)}")


def main() -> None:
    fronts()
    become_worker()
    runner = Runner(dataset("physionet2012", trees=True), "cpu")
    ours = float(np.median([runner.train("cicfm", SEEDS).seconds for _ in range(5)]))
    print(f"ours: {ours:.2f} s for a trial of {SEEDS} seeds, scoring included")
    for name, settings in RECIPES.items():
        training = Training(MethodRef("cicfm"), settings | {"checks": 1}, runner.rows, [0])
        step = min(seconds(lambda training=training: training.advance(0)) for _ in range(TIMED))  # type: ignore[misc]
        total = step * training.settings.total_steps(len(runner.rows.train)) * SEEDS
        print(f"{name}: {step:.2f} s a step, so {total:.0f} s a trial; ours is {total / ours:.0f}× sooner")
