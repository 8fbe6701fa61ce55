"""Writes two made-up cohorts for the tutorial into the current folder: cohort.csv and new.csv."""

import numpy as np
import pandas as pd


def cohort(rows: int, seed: int) -> pd.DataFrame:
    """Men die more often here, and height tells a model who is a man."""
    rng = np.random.default_rng(seed)
    male, age, lactate = rng.random(rows) < 0.5, rng.integers(18, 95, rows), rng.lognormal(0.5, 0.5, rows)
    risk = -6 + 0.03 * age + 1.2 * lactate + 1.2 * male
    died = rng.logistic(size=rows) < risk
    columns = {
        "patient_id": 100_000 * seed + np.arange(rows),
        "sex": np.where(male, "Male", "Female"),
        "age": age,
        "height": rng.normal(163 + 14 * male, 6).round(),
        "lactate": np.where(rng.random(rows) < 0.1, np.nan, lactate.round(1)),
        "unit": rng.choice(["medical", "surgical", "cardiac"], rows),
        "discharged_to": np.where(died, "deceased", rng.choice(["home", "nursing home"], rows)),
        "died": np.where(died, "yes", "no"),
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    cohort(8000, 1).to_csv("cohort.csv", index=False)
    cohort(2000, 2).to_csv("new.csv", index=False)
