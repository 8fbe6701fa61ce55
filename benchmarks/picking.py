"""How well `pick` keeps a bound on eo_max in simulated cohorts of 5,000 rows, where the true gap is known.

COHORTS sets their number (200). RELEASE names a checkout of an earlier release, to measure on the same cohorts.
"""

import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parent.parent
USEFUL = 0.5  # the share of the best possible gain in accuracy over a constant that a useful model keeps


def picks(checkout: Path, space: str, cohorts: int) -> pd.DataFrame:
    """A row for each cohort and bound. `gap` is NaN where no model was found."""
    line = [sys.executable, "-P", str(ROOT / "benchmarks/picking_cohorts.py"), space, "0", str(cohorts)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(line, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return pd.read_json(io.StringIO(done.stdout), lines=True, precise_float=True)


def summary(found: pd.DataFrame) -> pd.DataFrame:
    """By bound. The excess, the true gap and the accuracy are means over the models that were found."""
    excess = (found["gap"] - found["bound"]).clip(lower=0)
    figures = found.assign(
        found=found["gap"].notna(),
        useful=found["skill"] >= USEFUL,
        held=(excess == 0).where(excess.notna()).astype(float),
        excess=excess,
    )
    return figures.groupby(["upper_bound", "bound"])[["found", "useful", "held", "excess", "gap", "accuracy"]].mean()


def main() -> None:
    """Print each side's summary."""
    cohorts, sides = int(os.environ.get("COHORTS", "200")), [(ROOT, "cicfm_quick"), (ROOT, "decisions")]
    if release := os.environ.get("RELEASE"):
        sides.append((Path(release).resolve(), "cicfm_quick"))
    for checkout, space in sides:
        found = summary(picks(checkout, space, cohorts))
        print(f"{space} in {checkout}, {cohorts} cohorts:\n{found.round(4)}", flush=True)
