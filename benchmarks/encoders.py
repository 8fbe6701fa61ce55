"""Sequence encoders on `physionet2012`: the default sweep beside `plain` alone, and beside stock Ray Tune.

ENCODERS and SPLITS choose the cases. Stock Tune trains only the 16 searched trials, so ours is timed for those too.
"""

import json
import os
from pathlib import Path

import numpy as np

from benchmarks.common import SPLITS, command, python, scratch
from benchmarks.quality import box, only, volume
from platform.fronts import pareto
from platform.store.folder import Run

ENCODERS = os.environ.get("ENCODERS", "lstm unet transformer").split()


def sweep_seconds(encoder: str, split: int, folder: Path, *methods: str) -> float:
    """Of `cicfm_pareto` from start to report; with `methods`, of those alone."""
    changes = {"methods": only("cicfm_pareto", *methods), "ablations": {}} if methods else {}
    changes |= {"*.encoder": encoder, "data.split_seed": split}  # type: ignore[dict-item]
    options = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    return command("sweep", "--space", "cicfm_pareto", "--data", "physionet2012", *options, "--out", folder).seconds


def stock_volume(file: Path, run: Run) -> float:
    """The test hypervolume of stock Tune's validation front, in the box of our run."""
    trials = json.loads(file.read_text())
    val, test = (np.array([[-t[f"{split} auroc"], t[f"{split} eo_ks"]] for t in trials]) for split in ("val", "test"))
    return box(run).volume(test[pareto.non_dominated(val)])


def largest_cost(run: Run) -> float:
    """The most test AUROC that any trial of `cicfm` gives up against `plain`."""
    lowest = min(trial.mean("test", "auroc") for trial in run.trials.values() if trial.method == "cicfm")
    return run.trials["plain-0000"].mean("test", "auroc") - lowest


def main() -> None:
    for encoder in ENCODERS:
        for split in SPLITS:
            with scratch() as folder:
                default = sweep_seconds(encoder, split, folder / "default")
                plain = sweep_seconds(encoder, split, folder / "plain", "plain")
                searched = sweep_seconds(encoder, split, folder / "searched", "cicfm", "plain")
                stock = python("-m", "benchmarks.stock_tune", encoder, split, folder / "stock.json").seconds
                run = Run.open(folder / "default")
                print(
                    f"{encoder}, split {split}: the default sweep {default:.0f} s, {default / plain:.1f}× plain alone. "
                    f"Stock {stock:.0f} s, {stock / default:.1f}× that, {stock / searched:.1f}× the same trials. "
                    f"Hypervolume {volume(run, 'cicfm'):.3f}, stock {stock_volume(folder / 'stock.json', run):.3f}. "
                    f"No λ costs more than {largest_cost(run):.3f} of AUROC",
                    flush=True,
                )
