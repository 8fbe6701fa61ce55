"""The default sweeps at five seeds, beside stock Ray Tune with OptunaSearch and a trial for each seed."""

from benchmarks.common import command, python, scratch
from platform.store.folder import Run

SEEDS = 5


def main() -> None:
    for space in ("cicfm_pareto", "sifair_pareto"):
        with scratch() as folder:
            same_work = ["--set", "audit=false", "--set", "ablations={}"]
            ours = command("sweep", "--space", space, "--seeds", SEEDS, *same_work, "--out", folder)
            front = ours.until(folder / "front.csv")
            trials = [trial for trial in Run.open(folder).trials.values() if trial.worker]
        stock = python("-m", "benchmarks.stock_rival", space, SEEDS).seconds
        start = min(trial.clock - trial.seconds for trial in trials)
        work = sum(trial.seconds for trial in trials) / len({trial.worker["pid"] for trial in trials})
        print(
            f"{space}: front in {front:.1f} s ({start:.1f} s before the first trial, {work:.1f} s inside trials), "
            f"stock {stock:.1f} s: {stock / front:.1f}× sooner",
            flush=True,
        )
