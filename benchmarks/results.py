"""CI-CFM's knee against `plain` on PhysioNet 2012: the default sweep's test figures, on five splits."""

from benchmarks.common import scratch
from benchmarks.quality import front
from platform import sweep
from platform.fronts import pareto
from platform.store.folder import Run

SPLIT_SEEDS = range(5)


def main() -> None:
    for split in SPLIT_SEEDS:
        with scratch() as folder:
            sweep.run("cicfm_pareto", "physionet2012", set={"ablations": {}}, out=folder, split_seed=split)
            run = Run.open(folder)
            knee, plain = pareto.knee(front(run, "cicfm"), run.info.objectives), front(run, "plain")[0]
            assert knee is not None
            changes = [f"{n} {plain.mean('test', n):.3f} to {knee.mean('test', n):.3f}" for n in run.info.objectives]
            print(f"Split seed {split}:", ", ".join(changes))


if __name__ == "__main__":
    main()
