"""Every command, its Python form and every method, at a usual size and at ten times it."""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.common import command, dataset, scratch, seconds
from benchmarks.inputs import ROLES, write_table
from platform import data, evaluate, pick, predict, report, sweep
from trainables.base.process import become_worker
from trainables.methods.registry import METHODS, MethodRef
from trainables.trial import Runner


def commands(folder: Path, rows: int) -> dict[str, tuple[float, float]]:
    """Seconds as a command, and as a call in a process that has already made its imports."""
    file, roles = write_table(folder / "table.csv", rows, 15), {"label": "outcome", "sensitive": "sex"}
    run, model, scores = folder / "run", folder / "model", folder / "scores.csv"
    line = ["--space", "cicfm_pareto", "--data", file, *ROLES, "--out", run]

    def in_python() -> object:
        return sweep.run("cicfm_pareto", file, out=folder / "again", **roles)  # type: ignore[arg-type]

    steps: dict[str, tuple[list[object], Callable[[], object]]] = {
        "describe": (["data", "describe", file, *ROLES], lambda: data.describe(file, **roles)),
        "sweep": (["sweep", *line], in_python),
        "resume": (["sweep", *line], in_python),
        "report": (["report", run], lambda: report.run(run)),
        "pick": (["pick", run, "--out", model], lambda: pick.run(run, out=model)),
        "predict": (["predict", model, file, "--out", scores], lambda: predict.run(model, file, scores)),
        "evaluate": (["evaluate", model, file, "--out", folder / "audit"], lambda: evaluate.run(model, file)),
    }
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return {
            name: (command(str(words[0]), *words[1:]).seconds, seconds(call)) for name, (words, call) in steps.items()
        }


def main() -> None:
    print(f"--help: {command('sweep', '--help').seconds:.2f} s")
    print(f"a refused space: {command('sweep', '--space=cicfm_pareto', '--set=cicfm.lma=1', expect=2).seconds:.2f} s")
    with scratch() as small, scratch() as large:
        usual, tenfold = commands(small, 20_000), commands(large, 200_000)
    for name in usual:
        print(
            f"{name}: {usual[name][0]:.1f} s, then {tenfold[name][0]:.1f} s; "
            f"in Python {usual[name][1]:.1f} s, then {tenfold[name][1]:.1f} s"
        )

    become_worker()
    tables = [dataset("simulation", trees=True, rows=rows, seed=3) for rows in (3000, 30_000)]
    graphs = [dataset("gaussian_graph", True, nodes=nodes, degree=10, seed=3) for nodes in (3000, 30_000)]
    for name, (_, settings) in METHODS.items():
        if not MethodRef(name).is_network or name.endswith("_paper"):  # these have benchmarks of their own
            continue
        sizes = graphs if settings.on_graphs else tables
        Runner(sizes[0], "cpu").train(name, steps=1)  # for its imports
        first, second = (seconds(partial(Runner(data, "cpu").train, name)) for data in sizes)  # with any parent
        print(f"{name}: {first:.2f} s, then {second:.2f} s ({second / first:.1f}×)", flush=True)
