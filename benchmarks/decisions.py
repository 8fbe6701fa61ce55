"""The space `decisions`, from process start to front.csv: beside OxonFair's own process, and on a large table.

SETS, CENSUS_ROWS and REPEATS choose the comparison, and ROWS the generated table's size; each may be empty or 0.
CENSUS_ROWS are samples of `acs_income` with two groups, by sex.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Timing, command, python, scratch
from benchmarks.price_tables import table

SETS = os.environ.get("SETS", "compas adult dutch acs_income").split()
CENSUS_ROWS = [int(rows) for rows in os.environ.get("CENSUS_ROWS", "22000 50000 230000").split()]
REPEATS = int(os.environ.get("REPEATS", 3))
ROWS = int(os.environ.get("ROWS", 1_000_000))
COLUMNS, GROUPS = 50, 8
SLOW_SECONDS = 30  # a rival that takes this long is timed once


def large_table(rows: int, groups: int = GROUPS) -> pd.DataFrame:
    """Numbers whose means differ by group, and a label that is no linear function of them."""
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.3, (groups, COLUMNS))
    group = rng.choice(groups, rows, p=np.arange(groups + 1, 1, -1) / np.arange(2, groups + 2).sum())
    x = (means[group] + rng.normal(size=(rows, COLUMNS))).round(3)
    logit = np.sin(2 * x[:, :10]) @ (2 / np.arange(2, 12)) + x[:, 10] * x[:, 11] + x[:, 12:20].sum(1) / 2 - 0.5
    frame = pd.DataFrame(x, columns=[f"x{place}" for place in range(COLUMNS)])
    return frame.assign(label=(rng.logistic(size=rows) < logit).astype(int), group=np.array(list("abcdefgh"))[group])


def sweep(file: Path) -> tuple[float, Timing]:
    """Seconds to front.csv in a new run folder, and the whole process."""
    with scratch() as out:
        roles = ("--label", "label", "--sensitive", "group")
        timing = command("sweep", "--space", "decisions", "--data", file, *roles, "--out", out / "run")
        return timing.until(out / "run" / "front.csv"), timing


def beside_oxonfair(name: str, frame: pd.DataFrame, folder: Path) -> None:
    """Print the median times of both, which take turns."""
    file, front, ours, theirs = folder / "table.csv", folder / "front.csv", [], list[float]()
    frame.to_csv(file, index=False)
    for _ in range(REPEATS):
        ours.append(sweep(file)[0])
        if not theirs or theirs[0] < SLOW_SECONDS:
            theirs.append(python("-m", "benchmarks.price_rivals", file, front).until(front))
    mine, rival = np.median(ours), np.median(theirs)
    print(f"{name}: {mine:.2f} s, and OxonFair {rival:.2f} s ({rival / mine:.2f} times as long)", flush=True)


def main() -> None:
    """Print the comparisons, and then the large table's time and memory beside those of a tenth of it."""
    with scratch() as folder:
        for name in SETS:
            beside_oxonfair(name, table(name), folder)
        for rows in CENSUS_ROWS:
            beside_oxonfair(f"{rows:,} census rows", table("acs_income", rows=rows, sensitive=["SEX"]), folder)
        if ROWS:
            beside_oxonfair(f"{ROWS:,} generated rows, 2 groups", large_table(ROWS, 2), folder)
        for rows in (ROWS // 10, ROWS) if ROWS else ():
            large_table(rows).to_parquet(folder / "large.parquet")
            seconds, timing = sweep(folder / "large.parquet")
            print(f"{rows:,} rows, {GROUPS} groups: front in {seconds:.1f} s; with the report {timing}", flush=True)
