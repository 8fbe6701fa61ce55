"""A report under other objectives and another threshold rule, beside the sweep that it saves running again."""

import os

from benchmarks.common import command, scratch

DATA = os.environ.get("DATA", "compas")
TRIALS = int(os.environ.get("TRIALS", 100))
OBJECTIVES = ["--objectives", "balanced_accuracy,eo_max"]


def main() -> None:
    """Each report is a command of its own, so its imports are timed too."""
    with scratch() as folder:
        run = folder / "run"
        sweep = command("sweep", "--space", "cicfm_pareto", "--data", DATA, "--trials", TRIALS, "--out", run).seconds
        print(f"sweep of {TRIALS} trials on {DATA}: {sweep:.1f} s")
        for options in ([], OBJECTIVES, [*OBJECTIVES, "--threshold", "sensitivity:0.8"], ["--full"]):
            seconds = command("report", run, *options).seconds
            print(f"{' '.join(['report', *options])}: {seconds:.1f} s, {seconds / sweep:.1%} of the sweep")
