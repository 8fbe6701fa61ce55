"""Sequence encoders on `physionet2012`: the default sweep beside `plain` alone, and beside stock Ray Tune.

ENCODERS and SPLITS choose the cases. Stock Tune trains only the 16 searched trials, so ours is timed for those too.
RELEASE names a checkout of an earlier release, whose front is then compared.
"""

import json
import os
from pathlib import Path

import numpy as np

from benchmarks.common import SPLITS, command, python, scratch
from benchmarks.quality import box, front, only
from platform.fronts import pareto
from platform.store.folder import Run

ENCODERS = os.environ.get("ENCODERS", "lstm unet transformer").split()


def sweep_seconds(encoder: str, split: int, folder: Path, *methods: str) -> float:
    """Of `cicfm_pareto` from start to report; with `methods`, of those alone."""
    changes = {"methods": only("cicfm_pareto", *methods), "ablations": {}} if methods else {}
    changes |= {"*.encoder": encoder, "data.split_seed": split}  # type: ignore[dict-item]
    options = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    return command("sweep", "--space", "cicfm_pareto", "--data", "physionet2012", *options, "--out", folder).seconds


def stock_figures(file: Path, run: Run) -> str:
    """The test hypervolume of stock Tune's validation front in the box of our run, and what end-to-end trials cost."""
    trials = json.loads(file.read_text())
    val, test = (np.array([[-t[f"{split} auroc"], t[f"{split} eo_ks"]] for t in trials]) for split in ("val", "test"))
    cost, lams = run.trials["plain-0000"].mean("test", "auroc") + test[:, 0].max(), [t["config/lam"] for t in trials]
    found = box(run).volume(test[pareto.non_dominated(val)])
    return f"hypervolume {found:.3f}; no λ from {min(lams):.2f} to {max(lams):.1f} costs more than {cost:.3f} of AUROC"


def front_figures(own: Run, run: Run) -> str:
    """The test hypervolume of one run's front in the box of our run, and its lowest gaps."""
    points = pareto.costs(front(own, "cicfm"), run.info.objectives, "test")
    useful = [trial for trial in own.trials.values() if trial.method == "cicfm" and not trial.useless]
    lowest = f"{points[:, 1].min():.3f}, of any useful model {min(t.mean('test', 'eo_ks') for t in useful):.3f}"
    return f"hypervolume {box(run).volume(points):.3f}; lowest eo_ks {lowest}"


def release_run(release: str, encoder: str, split: int, folder: Path) -> Run:
    """That checkout's default sweep, without its ablations, which are on no front."""
    changes = (f"--set=*.encoder={encoder}", f"--set=data.split_seed={split}", "--set=ablations={}", f"--out={folder}")
    python("-P", "-m", "platform.sweep", "--space=cicfm_pareto", "--data=physionet2012", *changes, PYTHONPATH=release)
    return Run.open(folder)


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
                    f"{encoder}, split {split}: the default sweep {default:.1f} s, plain alone {plain:.1f} s, "
                    f"the searched trials {searched:.1f} s, stock Tune {stock:.1f} s ({stock / searched:.1f}×)\n"
                    f"  ours: {front_figures(run, run)}; no λ costs more than {largest_cost(run):.3f} of AUROC\n"
                    f"  stock: {stock_figures(folder / 'stock.json', run)}",
                    flush=True,
                )
                if release := os.environ.get("RELEASE"):
                    earlier = release_run(release, encoder, split, folder / "release")
                    print(f"  release: {front_figures(earlier, run)}", flush=True)
