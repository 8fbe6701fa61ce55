"""SI-Fair's front against every graph baseline at the same budget, and against itself without its flow.

GRAPHS, SPLITS, METHODS, TRIALS, SEEDS and BACKBONE in the environment set its size. Finished trials are reused.
"""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import SPLITS
from benchmarks.quality import front
from platform.execute.local import run_locally
from platform.fronts import pareto
from platform.fronts.intervals import Bootstrap, estimate
from platform.search import setup
from platform.search.plan import Plan
from platform.store.folder import Run
from platform.store.writer import hold
from search_spaces.loading import load_space
from trainables.base.arrays import Array
from trainables.metrics.names import sign

FOLDER = Path(os.environ.get("FOLDER", "runs/graph_fronts"))
GRAPHS = os.environ.get("GRAPHS", "compas Amherst41 bail credit_default").split()
TRIALS, SEEDS = int(os.environ.get("TRIALS", 8)), int(os.environ.get("SEEDS", 1))
BACKBONE = os.environ.get("BACKBONE", "gat")
POINTS = 6  # of each front, chosen on validation. With more points than its rival, a front would win by luck
GAPS = ("snd", "cpd", "sakl")
PRICE = 0.025  # of validation AUROC, within which the cuts are read
PRINTED = {
    "epochs": 10,
    "transport_steps": 10,
    "eps0": {"choice": [0, 0.01, 0.1]},
    "smoothing": {"uniform": [0, 1]},
    "counterfactual_weight": {"uniform": [0, 1]},
}


def entries() -> dict[str, Any]:
    """Those of `sifair_baselines`, the printed method at a small size, and SI-Fair with parts of it changed."""
    shipped = load_space("sifair_baselines").file.methods
    own = {"method": "sifair", **(shipped["sifair"] or {})}
    every = shipped | {
        "sifair_paper": PRINTED,
        "untrained": own | {"steps": 1, "lr": 1e-12},
        "no_transport": {key: own[key] for key in ("method", "read_attribute", "parity")} | {"transport": "none"},
    }
    names = ["gat", "sifair", *(os.environ.get("METHODS", "").split() or every)]
    return {name: (every[name] or {}) | {"backbone": BACKBONE} for name in names}


def swept(graph: str, split: int) -> Run:
    """The sweep, in this process and without its report."""
    data = {"name": graph} if graph.islower() else {"name": "facebook100", "schools": [graph]}
    file = {"data": data | {"split_seed": split}, "objectives": ["auroc", *GAPS], "methods": entries()}
    space = load_space(file | {"trials": TRIALS, "seeds": SEEDS, "audit": False})
    space, (fold,) = setup.load(space, None)
    with hold(FOLDER / f"{graph}-{BACKBONE}-{split}", [fold.info], space) as writer:
        setup.begin(writer, writer.run.info, fold)
        datasets = setup.for_workers(writer, writer.run.info, fold, space)
        run_locally(Plan(space, writer, time.monotonic()), datasets, 2, lambda: False, lambda: None)
        writer.save_results()
    return Run.open(writer.path)


def volumes(run: Run, method: str, objectives: list[str]) -> Array:
    """The test hypervolume of the points that validation chose; then that on each bootstrap replicate of the nodes."""
    box = pareto.Box.between(run.trials["constant"], front(run, "gat")[0], objectives)
    trials = pareto.front(front(run, method), objectives)
    points = []
    for place in box.best_points(pareto.costs(trials, objectives), POINTS):
        test = run.split(trials[place].name, "test")
        samples = Bootstrap(test.panel, test.person).samples(test.seeds.values(), dependence=False)
        points.append([sign(name) * samples[name].mean(0) for name in objectives])
    return np.array([box.volume(costs) for costs in np.transpose(points, (2, 0, 1))])


def fairest(run: Run, method: str) -> Array:
    """The test costs of `gat`, and of the point with the largest smallest cut that PRICE buys on validation."""
    plain, points = front(run, "gat")[0], front(run, method)
    affordable = [trial for trial in points if trial.mean("val", "auroc") >= plain.mean("val", "auroc") - PRICE]
    chosen = min(affordable or points[:1], key=lambda t: max(t.mean("val", g) / plain.mean("val", g) for g in GAPS))
    return pareto.costs([plain, chosen], run.info.objectives, "test")


def main() -> None:
    """Print, for each graph and method, the means over the splits."""
    for graph in GRAPHS:
        runs = [swept(graph, split) for split in SPLITS]
        print(f"{graph}: cuts in {', '.join(GAPS)}")
        for method in entries():
            plain, chosen = np.mean([fairest(run, method) for run in runs], 0)
            cuts = np.round(100 * (1 - chosen[1:] / plain[1:]))
            print(f"  {method:22} {cuts}%, to {chosen[1:].round(3)}, for {chosen[0] - plain[0]:.3f} of AUROC")
        for objectives in (["auroc", *GAPS], ["auroc", "snd", "cpd"]):
            print(f"{graph}: hypervolume in {', '.join(objectives)}; and sifair's lead, as a share of the larger")
            found = {method: np.mean([volumes(run, method, objectives) for run in runs], 0) for method in entries()}
            for method, theirs in found.items():
                lead = estimate((found["sifair"] - theirs)[None]).interval
                value, low, high = np.array(lead) / max(theirs[0], found["sifair"][0])
                print(f"  {method:22} {theirs[0]:.3f}  {value:+.0%} ({low:+.0%} to {high:+.0%})", flush=True)


if __name__ == "__main__":
    main()
