"""The default sweeps at five seeds, beside stock Ray Tune with OptunaSearch and a trial for each seed."""

from benchmarks.common import command, python, scratch

SEEDS = 5


def main() -> None:
    for space in ("cicfm_pareto", "sifair_pareto"):
        with scratch() as folder:
            same_work = ["--set", "audit=false", "--set", "ablations={}"]
            ours = command("sweep", "--space", space, "--seeds", SEEDS, *same_work, "--out", folder)
            front = (folder / "front.csv").stat().st_mtime - ours.began
        stock = python("-m", "benchmarks.stock_rival", space, SEEDS).seconds
        print(f"{space}: front in {front:.1f} s, stock {stock:.1f} s: {stock / front:.1f}× sooner", flush=True)
