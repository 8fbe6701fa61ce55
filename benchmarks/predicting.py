"""A picked model of the space `decisions` beside a default LightGBM model: one row and 200,000, from a data frame.

Both are loaded already. Text is held as pandas categories, as LightGBM needs it.
"""

import contextlib
import io
import os
import warnings
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier

from benchmarks.common import scratch, seconds
from benchmarks.price_tables import table
from platform import pick, predict, sweep

SETS = os.environ.get("SETS", "bank credit_default acs_income").split()
REPEATS = {200_000: 3, 1: 100}


def main() -> None:
    """Print the median times, which are taken in turns."""
    for name in SETS:
        frame = table(name)
        with scratch() as folder, contextlib.redirect_stdout(io.StringIO()):
            sweep.run("decisions", frame, label="label", sensitive="group", out=folder / "run")
            pick.run(folder / "run", trial="postprocess-0004", out=folder / "model")
            model = predict.load(folder / "model")
        features = frame.drop(columns=["label", "group"])
        rival = LGBMClassifier(verbose=-1).fit(features, frame["label"])
        for rows, repeats in REPEATS.items():
            some = features.sample(rows, replace=True, random_state=0, ignore_index=True)
            sides = partial(model.predict, some), partial(rival.predict_proba, some)
            with warnings.catch_warnings(action="ignore"):
                ours, theirs = np.median([list(map(seconds, sides)) for _ in range(repeats)], 0)
            times = f"{1000 * ours:.1f} ms, and LightGBM {1000 * theirs:.1f} ms"
            print(f"{name}, {rows:,} rows: {times} ({ours / theirs:.1f} times as long)", flush=True)
