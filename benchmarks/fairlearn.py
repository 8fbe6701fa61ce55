"""Accuracy against eo_max, from process start to finished front, beside fairlearn over boosted trees."""

from pathlib import Path

import numpy as np

from benchmarks import quality
from benchmarks.common import SPLITS, command, dataset, python, scratch
from platform.fronts import pareto
from platform.store.folder import Run
from trainables.base.arrays import Array
from trainables.metrics.panel import Scores
from trainables.scoring.scorer import Scorer

SPACES = {"cicfm": "cicfm_quick", "thresholds": str(Path(__file__).with_name("thresholds.yaml"))}


def rival_costs(decisions: Array, scorer: Scorer, split: str) -> Array:
    found = [scorer.panels[split].measure(Scores(d[:, None], d), False) for d in decisions[:, scorer.index[split]]]
    return np.array([[-values["accuracy"][0], values["eo_max"][0]] for values in found])


def one_split(name: str, split: int, folder: Path) -> dict[str, tuple[float, float, float]]:
    """For each contender: seconds to its front, seconds to exit, and test hypervolume."""
    found, runs = {}, list[Run]()
    for method, space in SPACES.items():
        timing = command(
            "sweep", "--space", space, "--data", name, "--set", f"data.split_seed={split}", "--out", folder / method
        )
        runs.append(Run.open(folder / method))
        volume = quality.volume(runs[-1], method, box_run=runs[0])
        found[method] = (timing.until(folder / method / "front.csv"), timing.seconds, volume)
    box = quality.box(runs[0])
    scorer = Scorer(dataset(name, split_seed=split))
    for method in ("exponentiated", "grid"):
        timing = python("-m", "benchmarks.fairlearn_rival", method, name, split, folder / "rival.npy")
        val, test = (rival_costs(np.load(folder / "rival.npy"), scorer, part) for part in ("val", "test"))
        found[method] = (timing.seconds, timing.seconds, box.volume(test[pareto.non_dominated(val)]))
    return found


def main() -> None:
    for name in ("adult", "compas"):
        each = []
        for split in SPLITS:
            with scratch() as folder:
                each.append(one_split(name, split, folder))
        means = {method: np.mean([found[method] for found in each], 0) for method in each[0]}
        rival = means["exponentiated"]
        for method, (front, end, volume) in means.items():
            print(
                f"{name} {method}: front in {front:.1f} s ({rival[0] / front:.1f}× sooner), exit at {end:.1f} s; "
                f"hypervolume {volume:.4f} ({volume / rival[2]:.0%})",
                [round(found[method][2], 4) for found in each],
                flush=True,
            )
