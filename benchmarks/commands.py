"""Every command and its Python form on a small and a large table, beside LightGBM; then every method at two sizes.

The tables are made up, unless DATA names some data sets.
"""

import contextlib
import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.common import command, dataset, python, scratch, seconds
from benchmarks.inputs import ROLES, write_table
from benchmarks.price_tables import table
from platform import data, evaluate, pick, predict, report, runs, sweep
from platform.estimator import FairClassifier
from trainables.base.process import become_worker
from trainables.methods.registry import METHODS, MethodRef
from trainables.trial import Runner

DATA = os.environ.get("DATA", "20000 200000").split()
ONE_FIT = """
import sys, lightgbm, pandas
frame = pandas.read_csv(sys.argv[1]).drop(columns="sex")
frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
lightgbm.LGBMClassifier(verbose=-1).fit(frame.drop(columns="outcome"), frame["outcome"])
"""


def written(name: str, file: Path) -> Path:
    """A made-up table of so many rows, or a named data set."""
    if name.isdigit():
        return write_table(file, int(name), 15)
    frame = table(name).drop(columns="sex", errors="ignore").rename(columns={"label": "outcome", "group": "sex"})
    frame.to_csv(file, index=False)
    return file


def print_commands(file: Path) -> None:
    """Seconds as a command, also over those of one LightGBM fit; and as a call in a process that has its imports."""
    folder, roles = file.parent, {"label": "outcome", "sensitive": "sex"}
    run, model, scores = folder / "run", folder / "model", folder / "scores.csv"

    def swept(space: str, out: Path) -> tuple[list[object], Callable[[], object]]:
        call = partial(sweep.run, space, file, out=f"{out}-again", **roles)  # type: ignore[arg-type]
        return ["sweep", "--space", space, "--data", file, *ROLES, "--out", out], call

    steps: dict[str, tuple[list[object], Callable[[], object]]] = {
        "describe": (["data", "describe", file, *ROLES], lambda: data.describe(file, **roles)),
        "decisions": swept("decisions", folder / "decisions"),
        "cicfm_pareto": swept("cicfm_pareto", run),
        "resume": swept("cicfm_pareto", run),
        "runs": (["runs", folder], lambda: runs.run(folder)),
        "report": (["report", run], lambda: report.run(run)),
        "pick": (["pick", run, "--out", model], lambda: pick.run(run, out=model)),
        "predict": (["predict", model, file, "--out", scores], lambda: predict.run(model, file, scores)),
        "evaluate": (["evaluate", model, file, "--out", folder / "audit"], lambda: evaluate.run(model, file)),
    }
    peer, frame = python("-c", ONE_FIT, file).seconds, pd.read_csv(file)
    print(f"{len(frame):,} rows. One LightGBM fit: {peer:.1f} s")
    for name, (words, call) in steps.items():
        own = command(str(words[0]), *words[1:]).seconds
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            called = seconds(call)
        print(f"  {name}: {own:.1f} s ({own / peer:.1f}×); in Python {called:.1f} s", flush=True)
    x, classifier = frame.drop(columns=list(roles.values())), FairClassifier(where="eo_max<=0.05")
    calls = {
        "data.load": lambda: data.load(file, **roles),
        "FairClassifier.fit": lambda: classifier.fit(x, frame["outcome"], sensitive_features=frame["sex"]),
        "FairClassifier.predict": lambda: classifier.predict(x),
    }
    for name, call in calls.items():
        print(f"  {name}: in Python {seconds(call):.1f} s", flush=True)


def main() -> None:
    print(f"--help: {command('sweep', '--help').seconds:.2f} s")
    print(f"a refused space: {command('sweep', '--space=cicfm_pareto', '--set=cicfm.lma=1', expect=2).seconds:.2f} s")
    for name in DATA:
        with scratch() as folder:
            print_commands(written(name, folder / "table.csv"))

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
