"""Three data sets in five folds as one study, beside the fifteen separate sweeps that do the same work."""

import os

import yaml

from benchmarks.common import command, scratch
from platform.store.folder import Run

DATA = os.environ.get("DATA", "compas credit_default bank").split()
FOLDS, LAM = 5, {"log": [0.1, 30]}
SPACE = {"trials": 12, "methods": {"cicfm": {"lam": LAM}, "mmd": {"lam": LAM}, "plain": {}}}


def main() -> None:
    """One separate sweep is timed for each data set, and counted five times."""
    with scratch() as folder:
        space = folder / "space.yaml"
        space.write_text(yaml.safe_dump(SPACE, sort_keys=False))
        every = [word for name in DATA for word in ("--data", name)]
        study = command("sweep", "--space", space, *every, "--folds", FOLDS, "--out", folder / "study")
        trials = [trial for trial in Run.open(folder / "study").trials.values() if trial.worker]
        start, end = min(trial.clock - trial.seconds for trial in trials), max(trial.clock for trial in trials)
        busy = sum(trial.seconds for trial in trials) / (end - start) / len({t.worker["pid"] for t in trials})
        print(f"study: {study}; {len(trials)} trials from {start:.0f} s to {end:.0f} s, with slots {busy:.1%} busy")
        alone = [command("sweep", "--space", space, "--data", name, "--out", folder / name).seconds for name in DATA]
        print(f"separate sweeps: {FOLDS * sum(alone):.0f} s, {FOLDS * sum(alone) / study.seconds:.2f}× as long")
