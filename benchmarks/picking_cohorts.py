"""One side of the benchmark `picking`: sweep simulated cohorts, pick under bounds, and print each model's truth.

It is run as a file, from the root of a checkout, and uses only what release 1 had too.
Its arguments are a shipped space, the first cohort's seed and the number of cohorts.
It prints a line of JSON for each pick.
"""

import contextlib
import io
import json
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from platform import pick, predict

ROWS, POPULATION = 5000, 20_000
REQUESTS = [(0.05, False), (0.1, False), (0.15, True)]  # the bound on eo_max, and whether with --upper-bound


def people(cohort: int, rows: int, draw: int) -> pd.DataFrame:
    """Each cohort has its own group share, prevalence and disparity. `risk` is each person's true probability."""
    share, intercept, effect = np.random.default_rng(cohort).uniform([0.3, -2.2, 0.8], [0.5, -0.8, 1.6])
    rng = np.random.default_rng([cohort, draw])
    group, x = rng.random(rows) < share, rng.normal(size=(rows, 6))
    x[:, :2] += group[:, None] * [1.8, 0.6]
    risk = expit(intercept + effect * group + 0.6 * x[:, 1] + 1.3 * x[:, 2] + 0.8 * np.tanh(2 * x[:, 3]) * x[:, 4])
    frame = pd.DataFrame(x.round(3), columns=list("abcdef"))
    return frame.assign(group=np.where(group, "p", "q"), y=(rng.random(rows) < risk).astype(int), risk=risk)


def truth(population: pd.DataFrame, decision: pd.Series) -> dict[str, float]:
    """The largest TPR or FPR gap and the accuracy, with each person weighed by their true risk, not by a label."""
    risk, groups = population["risk"], population["group"]
    rates = [(weight * decision).groupby(groups).sum() / weight.groupby(groups).sum() for weight in (risk, 1 - risk)]
    accuracy = (risk * decision + (1 - risk) * (1 - decision)).mean()
    constant = max(risk.mean(), 1 - risk.mean())
    best = np.maximum(risk, 1 - risk).mean()
    gap = max(rate.max() - rate.min() for rate in rates)
    return {"gap": gap, "accuracy": accuracy, "skill": (accuracy - constant) / (best - constant)}


def main(space: str, first: int, count: int) -> None:
    """The space is as this checkout ships it. Thresholds maximise accuracy, which every release can do."""
    sweep_without_ray = import_module("tests.helpers").sweep_without_ray
    for cohort in range(first, first + count):
        population = people(cohort, POPULATION, draw=1)
        with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            frame, roles = people(cohort, ROWS, draw=0).drop(columns="risk"), {"label": "y", "sensitive": ["group"]}
            run = sweep_without_ray(space, Path(folder, "run"), frame, roles, {"threshold": "accuracy"})
            lines = []
            for place, (bound, upper_bound) in enumerate(REQUESTS):
                line, model = {"cohort": cohort, "bound": bound, "upper_bound": upper_bound}, Path(folder, str(place))
                with contextlib.suppress(ValueError):  # BadInput, which says that no model complies
                    pick.run(run.path, f"eo_max<={bound}", upper_bound=upper_bound, out=model)
                if model.exists():
                    line |= truth(population, predict.run(model, population)["decision"])
                lines.append(json.dumps(line))
        print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
