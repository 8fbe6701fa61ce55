"""One SI-Fair seed on a generated graph of Pokec's size, beside a tenth of it. SHARE=0.1 scales both down."""

import os

from benchmarks.common import command, scratch
from platform.store.folder import Run

NODES, DEGREE = 1_600_000, 37  # the generator keeps a little over half of its draws, which gives 30 million edges
SPACE = """
data: {name: gaussian_graph, effect: 1}
objectives: [auroc, snd, cpd, sakl]
methods: {sifair: {lipschitz: 2, counterfactual_weight: 0.85, parity: 0.5}, gat: {}}
"""


def main() -> None:
    """The whole command, from generating the graph to the report, in one process."""
    share, timings = float(os.environ.get("SHARE", 1)), []
    for nodes in (round(NODES * share / 10), round(NODES * share)):
        with scratch() as folder:
            # Both sizes take the backbone that the full size gets by default.
            settings = [f"data.nodes={nodes}", f"data.degree={DEGREE}", "*.backbone=sign", "audit=false"]
            options = ["--trials", 1, "--seeds", 1, "--executor", "local", "--out", folder / "run"]
            overrides = [word for setting in settings for word in ("--set", setting)]
            space = folder / "space.yaml"
            space.write_text(SPACE)
            timings.append(command("sweep", "--space", space, *options, *overrides))
            run = Run.open(folder / "run")
            print(f"{nodes:,} nodes and {run.info.shape.edges:,} edges: {timings[-1]}")
            for trial in run.trials.values():
                assert trial.status == "ok", trial.error
                figures = ", ".join(f"{name} {trial.mean('val', name):.3f}" for name in ("auroc", "snd", "cpd"))
                print(f"  {trial.name}: {trial.seconds:.0f} s; on validation, {figures}", flush=True)
    print(f"Ten times the size takes {timings[1].seconds / timings[0].seconds:.1f} times as long")
